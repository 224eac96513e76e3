import json
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from perturber import State, load_frame, render
from perturber.export.frames import SavedFrame, write_frame
from perturber.nets.classifier import as_batch

CAT = State(object="cat", yaw=-20.5, background="#204060")


@pytest.fixture(autouse=True)
def in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_render_takes_a_state_file_and_then_settings(run, samples):
    settings = ["--set", "yaw=10", "--set", "shader=color = color.bgr;"]
    assert run("render", "--state", samples / "state-v1.json", *settings, "-o", "a/b.png")[0] == 0
    expected = CAT.replace(yaw=10, shader="color = color.bgr;")
    assert load_frame("a/b.png").state == expected
    assert np.array_equal(Image.open("a/b.png"), render(expected))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_state_file_is_read_as_editors_save_it(run, samples, encoding):
    text = (samples / "state-v1.json").read_text()
    Path("state.json").write_text(text, encoding, newline="\r\n")
    run("render", "--state", "state.json", "-o", "frame.png")
    assert load_frame("frame.png").state == CAT


def test_an_image_in_a_state_file_is_found_beside_it(run):
    Path("talk").mkdir()
    Image.new("RGB", (8, 8), "red").save("talk/my photo.png")
    Path("talk/state.json").write_text('{"photo": "my photo.png"}')
    run("render", "--state", "talk/state.json", "-o", "frame.png")
    assert (load_frame("frame.png").pixels == (255, 0, 0)).all()


def test_predict_gives_what_the_model_gives_in_python(run, inception, resnet):
    status, output, _ = run("predict", "--model", "inception-v1", "--model", "resnet18", "--json")
    assert status == 0
    for model, (name, rows) in zip([inception, resnet], json.loads(output).items(), strict=True):
        logits = model(torch.from_numpy(as_batch(render(State()))))[0].detach()
        assert name == model.name
        assert rows == [
            {
                "index": index,
                "label": model.labels[index],
                "probability": pytest.approx(float(logits.softmax(0)[index]), abs=1e-5),
                "logit": pytest.approx(float(logits[index]), abs=1e-4),
            }
            for index in logits.topk(5).indices.tolist()
        ]


def test_a_saved_frames_pixels_outrank_its_state(run, resnet):
    write_frame(SavedFrame(State(), render(State(object="firetruck"))), Path("old.png"))
    _, output, note = run("predict", "--model", "resnet18", "--state", "old.png", "--top", 1)
    assert "fire engine" in output
    assert "Using the saved pixels" in note


def test_an_attacked_frame_fools_the_model_again(run, resnet):
    options = ["--model", "resnet18", "--target", "badger", "--eps", 6, "--steps", 15]
    assert run("attack", *options, "-o", "frame.png")[1].startswith("Worked after 15 steps: badger")
    assert np.abs(load_frame("frame.png").pixels.astype(int) - render(State())).max() == 6
    _, output, note = run("predict", "--model", "resnet18", "--state", "frame.png", "--top", 1)
    assert "badger" in output
    assert not note


def test_models_lists_the_bases(run, inception, resnet):
    lines = [line.split()[:2] for line in run("models")[1].splitlines()]
    assert ["inception-v1", "ready"] in lines
    assert ["resnet18", "ready"] in lines


def test_bench_reports_its_figures(run, inception, resnet):
    figures = json.loads(run("bench", "--frames", 1, "--json")[1])
    assert min(figures[name] for name in ("frame_ms", "floor_ms", "eager_ms")) > 0
    assert 0 < sum(figures["stages_ms"].values()) <= figures["frame_ms"] + 0.1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("render -o f.png --set yawn=3", "no factor 'yawn'. Did you mean 'yaw'?"),
        ("render -o f.png --set yaw=181", "from -180 to 180"),
        ("render -o f.png --set alpha=nan", "alpha must be a number from 0 to 1"),
        ("render -o f.png --set yaw", "NAME=VALUE"),
        ("render -o f.png --set photo=notes.jpg", "notes.jpg is not an image"),
        ("render -o f.png --set photo=gone.jpg", "Cannot read gone.jpg"),
        ("render -o f.png --set shader=color=", "line 1"),
        ("render -o f.png --state notes.jpg", "neither a saved frame nor valid JSON"),
        ("render -o f.jpg", "must end in .png"),
        ("render -o notes.jpg/f.png", "Cannot write"),
        ("render", "Missing option"),
        ("rendre", "No such command"),
        ("predict --model resnet81", "Did you mean 'resnet18'?"),
        ("attack -o f.png --model resnet18 --target terrier", "matches"),
        ("attack -o f.png --model resnet18 --eps 0.03", "in grey levels"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(run, resnet, arguments, message):
    Path("notes.jpg").write_text("Some notes")
    status, output, errors = run(*arguments.split())
    assert status != 0
    assert (output, errors.count("\n")) == ("", 1)
    assert message in errors
    assert list(Path().iterdir()) == [Path("notes.jpg")]


@pytest.mark.parametrize("program", [["-m", "perturber"], [Path(__file__).parents[2] / "app.py"]])
def test_a_busy_port_gets_one_line(program):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [sys.executable, *program, "--port", str(port)]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert ended.stderr == f"Error: Port {port} is busy. Choose another with --port.\n"
