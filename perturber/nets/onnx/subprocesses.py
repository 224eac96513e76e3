"""Programs that run in a process of their own, and end when the server stops."""

import os
import subprocess
from asyncio import CancelledError
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import psutil

_TURN = 0.1  # Seconds.
_ENVIRONMENT = {
    "PYTHONIOENCODING": "utf-8:backslashreplace",  # Torch prints signs that Windows' pipes lack.
    "CUDA_VISIBLE_DEVICES": "-1",  # The exporter would start a GPU, even one that does not work.
}
_running: set[subprocess.Popen[bytes]] = set()


def run_subprocess(
    command: Sequence[str | os.PathLike[str]],
    given: bytes = b"",
    wait_for_turn: Callable[[], None] | None = None,
    env: Mapping[str, str] = os.environ,
    **options: Any,
) -> subprocess.CompletedProcess[bytes]:
    """The child stands still for as long as `wait_for_turn` blocks. Such a child gets no input."""
    options["env"] = {**env, **_ENVIRONMENT}
    options |= dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    # In its own group, since one that Ctrl-C reached would seem to have failed at its job.
    options["creationflags"] = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # On Windows.
    with subprocess.Popen(command, process_group=0, **options) as child:
        _running.add(child)
        try:
            printed = _in_turns(child, wait_for_turn) if wait_for_turn else child.communicate(given)
            if child not in _running:
                raise CancelledError
        finally:
            _running.discard(child)
            child.kill()
            child.wait()
    return subprocess.CompletedProcess(command, child.returncode, *printed)


def _in_turns(child: subprocess.Popen[bytes], wait: Callable[[], None]) -> tuple[bytes, bytes]:
    while True:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=_TURN)
        with suppress(psutil.NoSuchProcess), ExitStack() as resuming:
            # On Windows, a virtual environment's Python only launches the one that does the work.
            launcher = psutil.Process(child.pid)
            for process in (launcher, *launcher.children(recursive=True)):
                process.suspend()
                resuming.callback(process.resume)
            wait()


def end_subprocesses() -> None:
    """The threads that wait for them get CancelledError, which no fallback catches."""
    for child in list(_running):
        _running.discard(child)
        child.kill()
