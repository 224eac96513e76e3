"""Ctrl-C, in real processes. It goes to the command alone, which must end its own children."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from PIL import Image
from websockets.sync.client import connect

from perturber import State
from perturber.disk.files import cache_dir

VIEW = {"rows": [{"model": "inception-v1"}, {"model": "resnet18"}]}


@contextmanager
def interrupted(*arguments, status=130, program=("-m", "perturber"), **environment):
    """Interrupts the command when the block ends, and checks that nothing of it is left."""
    with psutil.Popen(
        [sys.executable, *program, *map(str, arguments)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as command:
        try:
            yield command
            children = command.children(recursive=True)
            command.send_signal(signal.SIGINT)
            errors = command.communicate(timeout=60)[1]
        except BaseException:
            command.kill()
            raise
    assert "Traceback" not in errors and "runs on torch" not in errors
    assert command.wait() in (status, 130)
    for child in children:
        wait_until(lambda child=child: has_ended(child))


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def freeze_the_exporter(command):
    """It then never ends by itself."""

    def exporters():
        return [c for c in command.children() if not has_ended(c) and "-P" in c.cmdline()]

    wait_until(exporters)
    exporters()[0].suspend()


def live_socket(server):
    url = server.stdout.readline().split()[3]
    return connect(f"ws{url[4:]}/_perturber/live", proxy=None, max_size=None)


def test_a_thread_that_never_ends_and_its_child_are_cut_off():
    program = """if True:
        import subprocess, sys, threading
        from perturber.cli.interrupts import ending_promptly
        with ending_promptly():
            child = subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"])
            threading.Thread(target=child.wait).start()
            try:
                print(flush=True)
                threading.Event().wait()
            except KeyboardInterrupt:
                pass
    """
    with interrupted(program=["-c", program]) as command:
        command.stdout.readline()


def test_serve_ends_in_its_first_export(inception, tmp_path):
    with interrupted("--port", 0, status=0, PERTURBER_CACHE=str(tmp_path)) as server:
        freeze_the_exporter(server)
    # The colour scales, which torch has measured meanwhile, may be there.
    assert {path.suffix for path in tmp_path.glob("graphs/*")} <= {".prepared"}


def test_serve_ends_in_an_attack_a_sweep_and_an_export(inception, resnet, tmp_path):
    # An earlier test's graphs make the start quick. They go before another model needs one.
    shutil.copytree(cache_dir(), tmp_path, dirs_exist_ok=True)
    asked = {"state": State().model_dump(), "track": "", "place": 0, "measure": "top"}
    asked["factors"] = [{"name": name, "low": 0, "high": 60} for name in ("yaw", "pitch")]
    serving = interrupted("--port", 0, status=0, PERTURBER_CACHE=str(tmp_path))
    with ExitStack() as after_the_server, serving as server:
        tab = after_the_server.enter_context(live_socket(server))
        rows = [{"model": "inception-v1"}] * 2
        tab.send(json.dumps(asked | {"type": "sweep", "view": {"rows": rows}}))
        assert json.loads(tab.recv())["done"]
        shutil.rmtree(tmp_path / "graphs")
        attack = {"model": "inception-v1", "target": "toaster", "norm": "linf", "eps": 1}
        tab.send(json.dumps(asked | attack | {"type": "attack", "until_success": True}))
        while not json.loads(tab.recv()).get("running"):
            pass
        tab.send(json.dumps(asked | {"type": "frame", "view": VIEW}))
        freeze_the_exporter(server)
    assert not list(tmp_path.glob("graphs/*"))


def test_a_sweep_ends_with_whole_rows(resnet, tmp_path):
    results = tmp_path / "results.csv"
    with interrupted("sweep", "--vary", "yaw=0:90:9000", "--model", "resnet18", "-o", tmp_path):
        wait_until(lambda: results.exists() and results.read_bytes().count(b"\n") > 4)
    assert results.read_bytes().endswith(b"\n")
    assert not list(tmp_path.rglob("*.part"))


@pytest.fixture
def photos(tmp_path):
    for label in ("tabby", "toaster"):
        (tmp_path / "photos" / label).mkdir(parents=True)
        Image.effect_noise((64, 64), 50).save(tmp_path / "photos" / label / "0.png")
    return tmp_path / "photos"


def test_a_fine_tune_ends(resnet, photos, tmp_path):
    options = ["--model", "resnet18", "--images", photos, "--batch", 2, "--steps", 100_000]
    with interrupted("finetune", "adversarial", *options, "-o", tmp_path / "run"):
        wait_until((tmp_path / "run" / "step-0.safetensors").exists)
    assert not list(tmp_path.rglob("*.part"))
