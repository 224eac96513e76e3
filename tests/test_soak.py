"""The soak passes a real server, and each of its verdicts fails a stand-in that has that fault."""

import asyncio
import json
import socket
import struct
import threading
from contextlib import contextmanager

import psutil
import pytest
import uvicorn
from fastapi import FastAPI, Request, WebSocket

from perturber import State, render
from perturber.disk import store
from perturber.export.links import encode_link
from perturber.soak import running, visitor
from perturber.soak.records import Record, TabRecord
from perturber.soak.verdicts import report_of

VIEW = {"rows": [{"model": "any"}] * 2}
TOP = {"index": 0, "label": "any", "probability": 1, "logit": 0}
ROW = {"top": [TOP], "truth": None, "right": None, "layers": [], "slower": False}
ROW |= {"size": [0, 0], "peaks": [], "scales": [], "kind": "classes", "measures": []}
ROW |= {"heading": "", "rule": "", "is_number": True, "depiction": None, "share_seen": 1}


def frame_message(state, drawn):
    header = {"link": encode_link(state, {}), "view": VIEW, "rows": [ROW], "difference": None}
    header |= {"related": True, "approximate": [], "truth_problem": "", "without_effect": {}}
    header |= {"ignored": [], "searched": [], "occluder_width": 0, "stimulus": None}
    text = json.dumps(header).encode()
    return struct.pack("<I", len(text)) + text + render(drawn).tobytes()


def stand_in(fault):
    app = FastAPI()
    app.post("/_perturber/link")(lambda: {"state": {}, "view": VIEW, "notices": []})
    app.post("/_perturber/mesh")(lambda: {"reference": "cat"})

    @app.post("/_perturber/image")
    async def image(request: Request):
        reference = store.put(await request.body())
        return {"error": "No room."} if fault == "refused upload" else {"reference": reference}

    @app.websocket("/_perturber/live")
    async def live(tab: WebSocket):
        await tab.accept()
        async for request in tab.iter_json():
            kind, state = request["type"], State.from_references(request.get("state", {}))
            other = state.replace(yaw=0, seed=99)
            answer = {"type": kind, "id": request["id"], "done": 1, "total": 1}
            answer |= {"overlay": None, "outcome": "", "remark": ""}
            if fault == f"no {kind}":
                continue
            if fault == "hanging up" and kind == "sweep":
                return await tab.close()
            if kind == "frame":
                named = other if fault == "another's state" else state
                drawn = other if fault == "another's pixels" else state
                await tab.send_bytes(frame_message(named, drawn))
            elif fault == "another's answer":
                await tab.send_json(answer | {"id": 7 * 10**9})
                await tab.send_json(answer)
            else:
                await tab.send_json(answer | ({"error": "Oh."} if fault == "error" else {}))

    return app


@contextmanager
def served(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def failed(record):
    report = report_of(record)
    names = [name for name, verdict in report["verdicts"].items() if verdict["passed"] is False]
    assert report["passed"] == (not names)
    return names


@pytest.mark.parametrize(
    ("fault", "verdicts"),
    [
        ("none", []),
        ("another's state", ["own_frames"]),
        ("another's pixels", ["own_frames"]),
        ("another's answer", ["own_frames"]),
        ("no frame", ["none_starves"]),
        ("no attack", ["none_starves"]),
        ("no sweep", ["none_starves"]),
        ("error", ["no_errors"]),
        ("refused upload", ["no_errors"]),
        ("hanging up", ["no_errors"]),
    ],
)
def test_a_faulty_server_fails_that_verdict(fault, verdicts, monkeypatch):
    patience = dict.fromkeys(visitor.PATIENCE, 600) | {fault.removeprefix("no "): 0}
    monkeypatch.setattr(visitor, "PATIENCE", patience)
    with served(stand_in(fault)) as url:
        record = asyncio.run(running.drive(url, psutil.Process(), 1, 0, lambda _: None))
    running.redraw(record)
    assert failed(record) == verdicts


@pytest.mark.parametrize(
    ("frames", "megabytes", "logged", "verdicts"),
    [
        ([90, 100], [600, 900, 1000, 1000, 1400, 1000, 1000, 1010, 1010], [], []),
        ([20, 100], [1000] * 9, [], ["none_starves"]),
        ([90, 100], range(1000, 1200), [], ["memory_levels_off"]),
        ([90, 100], [1000] * 9, ["logged a traceback"], ["no_errors"]),
    ],
)
def test_an_unfair_growing_or_complaining_server_fails(frames, megabytes, logged, verdicts):
    tabs = [TabRecord(waits=[0.1] * count) for count in frames]
    assert failed(Record(tabs, 600, list(megabytes), logged)) == verdicts


def test_a_failed_soak_says_why_and_exits_with_1(run, monkeypatch):
    record = Record([TabRecord(errors=["Oh."] * 2)], 1, [1000])
    monkeypatch.setattr(running, "soak", lambda *_: record)
    status, printed, _ = run("soak")
    assert (status, "FAIL  No errors          Tab 1 met an error: Oh" in printed) == (1, True)


def test_a_real_server_passes_and_leaves_nothing(run, inception, resnet, monkeypatch, tmp_path):
    monkeypatch.setattr(visitor, "PATIENCE", dict.fromkeys(visitor.PATIENCE, 300))
    monkeypatch.setenv("PERTURBER_DATA", str(tmp_path))
    before = psutil.Process().children()
    status, printed, _ = run("soak", "--tabs", 3, "--minutes", 0.001, "--json")
    report = json.loads(printed)
    assert (status, report["finished"]) == (0, {"attack": 1, "upload": 1, "sweep": 1}), printed
    assert min(report["frames"]) > 1
    assert report["verdicts"]["memory_levels_off"]["passed"] is None
    assert (list(tmp_path.iterdir()), psutil.Process().children()) == ([], before)
