"""The installed playground gives the checkout's page, frames and predictions."""

import json
import math
import re
import struct
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

import httpx
import torch
from websockets.sync.client import ClientConnection, connect

from perturber import State, load_model, render
from perturber.state import BACKGROUNDS, OBJECTS
from tools.wheel_check import ROOT
from tools.wheel_check.contents import tracked
from tools.wheel_check.environment import Environment

_PATIENCE = 600  # Seconds. A first frame compiles the renderer, on a machine that may be busy.


def check_playground(environment: Environment) -> None:
    with _serving(environment) as address:
        _check_page(address)
        url = f"{address.replace('http', 'ws', 1)}/_perturber/live"
        with connect(url, proxy=None, ping_interval=None, max_size=None) as socket:
            backgrounds = cycle(BACKGROUNDS)
            for run in tracked("models/*/run.json"):
                names = json.loads((ROOT / run).read_bytes())["base"], Path(run).parent.name
                models = {name: load_model(name) for name in names}
                _wait_for_exports(socket, models)
                for name in OBJECTS:
                    _check_frame(socket, State(object=name, background=next(backgrounds)), models)
                print(f"It shows every object to {' and '.join(models)}.")


@contextmanager
def _serving(environment: Environment) -> Iterator[str]:
    with environment.start("perturber", "--port", "0", stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            address = re.search(r"http://[\d.:]+", server.stdout.readline())
            assert address, "`perturber` does not start."
            yield address[0]
        finally:
            server.kill()


def _check_page(address: str) -> None:
    with httpx.Client(base_url=address, trust_env=False, timeout=_PATIENCE) as client:
        page = client.get("/").raise_for_status().text
        for path in re.findall(r'(?:src|href)="(/[^"]*)"', page):
            client.get(path).raise_for_status()
        assert '"frame"' in client.get("/_dash-layout").text, "The page has no scene."
        for name in tracked("assets"):
            assert client.get(name).content == (ROOT / name).read_bytes(), f"{name} differs."
    print("It serves the page, with its scripts and styles.")


def _ask_for_frame(socket: ClientConnection, state: State, models: Iterable[str]) -> str | bytes:
    view = {"rows": [{"model": name} for name in models]}
    socket.send(json.dumps({"type": "frame", "state": state.model_dump(), "view": view}))
    return socket.recv(_PATIENCE)


def _wait_for_exports(socket: ClientConnection, models: Iterable[str]) -> None:
    """Until then the models answer on torch, and are not yet called slower."""
    _ask_for_frame(socket, State(), models)
    socket.send(json.dumps({"type": "status"}))
    with suppress(TimeoutError):  # An idle server says nothing.
        is_busy = False
        while True:
            is_busy = bool(json.loads(socket.recv(_PATIENCE if is_busy else 2))["text"])
    socket.send(json.dumps({"type": "cancel", "of": "status"}))


def _check_frame(
    socket: ClientConnection, state: State, models: Mapping[str, torch.nn.Module]
) -> None:
    reply = _ask_for_frame(socket, state, models)
    scene = f"The {state.object} on {state.background}"
    assert isinstance(reply, bytes), f"{scene} gives {reply!r}."
    end = 4 + struct.unpack_from("<I", reply)[0]
    pixels = render(state)
    assert reply[end:].startswith(pixels.tobytes()), f"{scene} looks different."
    batch = torch.tensor(pixels).permute(2, 0, 1)[None] / 255
    for (name, model), row in zip(models.items(), json.loads(reply[4:end])["rows"], strict=True):
        # Without its exporter the playground would still run, and hide the fault.
        assert not row["slower"], f"{name} does not run in ONNX Runtime."
        logits = model(batch.to(next(model.parameters()).device))[0].tolist()
        same = (
            math.isclose(top["logit"], logits[top["index"]], abs_tol=0.01) for top in row["top"]
        )
        assert all(same), f"{scene} gets other logits from {name}."
