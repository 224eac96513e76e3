"""What Windows does otherwise, simulated."""

import ast
import io
import mimetypes
import re
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import typer
from dash import html
from fastapi import APIRouter
from starlette.testclient import TestClient

from perturber import PerturberError, cli
from perturber.disk.files import SHIPPED
from perturber.nets.onnx import quantise
from perturber.nets.onnx.subprocesses import run_subprocess
from perturber.ui.server import playground
from perturber.ui.server.access import Access
from perturber.ui.server.listening import listen

ROOT = Path(__file__).parent.parent


def piped(monkeypatch, *arguments):
    """The status, and what reaches two pipes in Windows' usual code page."""
    pipes = [io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2)]
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as end:
        patch.setattr(sys, "stdout", pipes[0])
        patch.setattr(sys, "stderr", pipes[1])
        cli.main([*arguments])
    return end.value.code, *(pipe.buffer.getvalue().decode() for pipe in pipes)


def test_every_commands_help_reaches_a_pipe(monkeypatch):
    names = typer.main.get_command(cli.app).commands
    pages = {name: piped(monkeypatch, name, "--help") for name in names}
    assert {status for status, _, _ in pages.values()} == {0}
    assert "ε" in pages["attack"][1] and "L∞" in pages["finetune"][1]


def test_any_text_that_a_command_prints_reaches_a_pipe(monkeypatch):
    def command(*_, **__):
        print("ε 犬 \udcff")  # The last is from a file's name that is no text.
        raise PerturberError("ε 犬 \udcff")

    monkeypatch.setattr(cli, "app", command)
    assert piped(monkeypatch, "any") == (1, "ε 犬 \\udcff\n", "Error: ε 犬 \\udcff\n")


@pytest.mark.parametrize("options", [{}, {"env": {"PYTHONIOENCODING": "cp1252"}}])
def test_a_subprocess_may_print_anything(monkeypatch, options):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    program = r"import sys; print('\u2705'); sys.exit('\u03b5')"
    ended = run_subprocess([sys.executable, "-c", program], **options)
    assert (ended.stdout.decode(), ended.stderr.decode()) == ("✅\n", "ε\n")


def takes_the_locales_encoding(call):
    keywords = {keyword.arg for keyword in call.keywords}
    name = getattr(call.func, "attr", None)
    if "encoding" in keywords:
        return False
    if name in ("read_text", "write_text"):
        return len(call.args) < (1 if name == "read_text" else 2)
    if name == "open" or getattr(call.func, "id", None) == "open":
        mode = call.args[0 if name else 1 :][:1]
        return not mode or bool(re.fullmatch("'[rwaxt+]+'", ast.unparse(mode[0])))
    return bool(keywords & {"text", "universal_newlines"}) and name in {*subprocess.__all__}


def test_no_text_is_read_or_written_in_the_locales_encoding():
    assert not [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in ROOT.glob("perturber/**/*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and takes_the_locales_encoding(node)
    ]


def test_a_subprocess_is_kept_from_ctrl_c(monkeypatch):
    def refuse(_, **options):
        raise LookupError(options.get("creationflags"))

    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 512, raising=False)
    monkeypatch.setattr(subprocess, "Popen", refuse)
    with pytest.raises(LookupError, match="512"):
        run_subprocess([sys.executable])


def test_the_python_behind_a_launcher_waits_for_its_turn(tmp_path):
    number, stopped = tmp_path / "pid", tmp_path / "stopped"
    work = (
        f"import os, time; open({str(number)!r}, 'w').write(str(os.getpid()))\n"
        f"for _ in range(3000):\n if not os.path.exists({str(stopped)!r}): time.sleep(0.01)"
    )
    launcher = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {work!r}])"

    def wait_for_turn():
        time.sleep(0.02)
        known = not stopped.exists() and number.exists() and number.read_text()
        if known and psutil.Process(int(known)).status() == psutil.STATUS_STOPPED:
            stopped.touch()

    run_subprocess([sys.executable, "-c", launcher], wait_for_turn=wait_for_turn)
    assert stopped.exists()


def test_a_trial_shorter_than_the_clocks_tick_can_be_divided_by(monkeypatch):
    monkeypatch.setattr(time, "thread_time", lambda: 0.015625)
    monkeypatch.setattr(quantise, "open_session", lambda *_, **__: SimpleNamespace(run=slice))
    assert quantise._trial(Path(__file__), [0])[0] > 0


def test_a_port_that_is_refused_gives_the_systems_own_reason(monkeypatch):
    def refuse(*_):
        raise OSError(10013, "Access is forbidden")  # A Winsock code, unknown to os.strerror.

    monkeypatch.setattr(socket.socket, "bind", refuse)
    with pytest.raises(PerturberError, match=r"127.0.0.1:0: Access is forbidden\.$"):
        listen("127.0.0.1", 0)


@pytest.mark.parametrize("base", ["", "/under"])
def test_the_pages_files_keep_their_types_whatever_the_registry_says(monkeypatch, base):
    def install(dash, *_):
        dash.layout = html.Div()

    mimetypes.guess_type("")  # It reads the system's types on first use.
    for suffix in [*mimetypes.types_map]:
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    monkeypatch.setattr(playground.page, "install", install)
    monkeypatch.setattr(playground, "routes", lambda *_: APIRouter())
    listener = SimpleNamespace(getsockname=lambda: ("127.0.0.1", 8050))
    app = playground.create_app(None, None, Access.of(listener, "127.0.0.1", (), base))
    client = TestClient(app, "http://localhost:8050")
    linked = re.findall(r'(?:src|href)="([^"]+\.(?:js|css))', client.get(f"{base}/").text)
    assert any("_dash-component-suites" in path for path in linked)
    own = [f"{base}/{path.relative_to(SHIPPED)}" for path in SHIPPED.glob("assets/**/*.js")]
    for path in linked + own:
        wanted = "javascript" if path.endswith(".js") else "text/css"
        assert wanted in client.get(path).headers["content-type"], path
    assert "javascript" not in client.get(f"{base}/assets/none.js").headers["content-type"]
