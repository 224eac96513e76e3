import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

from perturber import State, render
from perturber.attacks.frame_attack import Attack, Goal
from perturber.disk.files import cache_dir
from perturber.nets.classifier import Classifier
from perturber.nets.onnx import graphs
from perturber.nets.onnx.cache import prepared
from perturber.nets.onnx.sessions import session_options
from perturber.nets.runner import Runner, respond_eagerly
from perturber.nets.threads import confine_this_thread

FRAME = render(State(object="cat", noise=0.05))


def assert_same(got, expected, tolerance=2e-5):
    assert got.maps.keys() == expected.maps.keys()
    for ours, theirs in [(got.answer.logits, expected.answer.logits)] + [
        (got.maps[layer], expected.maps[layer]) for layer in got.maps
    ]:
        assert np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max()


def tiny():
    network = nn.Sequential(nn.Conv2d(3, 4, 224), nn.ReLU(), nn.Flatten())
    return Classifier("tiny", network, [0] * 3, [1] * 3, {"only": "1"})


def test_the_fast_path_gives_torchs_logits_and_every_layer(model):
    runner = Runner(model, list(model.taps))
    assert not runner.on_torch
    assert_same(runner(FRAME), respond_eagerly(model, FRAME, list(model.taps)))


def test_other_weights_need_no_new_export(resnet, monkeypatch):
    first = Runner(resnet)(FRAME)
    monkeypatch.setattr(graphs, "_export", None)
    changed = copy.deepcopy(resnet)
    changed.network.bn1.running_var *= 2
    changed.network.conv1.weight.data *= -1
    runner = Runner(changed, ["layer2"])
    assert not runner.on_torch
    assert np.abs(runner(FRAME).answer.logits - first.answer.logits).max() > 1
    assert_same(runner(FRAME), respond_eagerly(changed, FRAME, ["layer2"]))


def test_a_damaged_cache_is_exported_again(monkeypatch, tmp_path):
    monkeypatch.setenv("PERTURBER_CACHE", str(tmp_path))
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # As on Windows. Torch prints an emoji.
    model = tiny()
    path = cache_dir() / "graphs" / f"{graphs.identity_of(model)}.onnx"
    path.parent.mkdir()
    path.write_bytes(b"\x08\x0a\x12half a fi")
    assert not Runner(model).on_torch


def test_a_model_that_cannot_be_exported_runs_on_torch_and_says_so(caplog):
    model = tiny()
    model.network.register_forward_hook(lambda _, __, out: torch.from_numpy(out.numpy()))
    runner = Runner(model, ["only"])
    assert runner.on_torch
    assert "tiny runs on torch" in caplog.text
    assert_same(runner(FRAME), respond_eagerly(model, FRAME, ["only"]))


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA device")
def test_a_gpu_responds_and_attacks_as_the_cpu_does(resnet):
    on_gpu = copy.deepcopy(resnet).cuda()
    assert_same(Runner(on_gpu, ["layer3"])(FRAME), Runner(resnet, ["layer3"])(FRAME), 1e-4)
    attack = Attack(on_gpu, State(), Goal(None, "linf", 8))
    assert attack.after_step().after_step().after_step().succeeded


def test_batch_normalisation_is_folded_away(resnet, tmp_path):
    options = session_options(threads=1)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "folded.onnx")
    onnxruntime.InferenceSession(graphs.graph_of(resnet, ["layer3"]), options)
    steps = [node.op_type for node in onnx.load(tmp_path / "folded.onnx").graph.node]
    assert (steps.count("Conv"), steps.count("BatchNormalization")) == (20, 0)


def test_what_is_prepared_is_kept_for_those_weights_while_it_is_whole(monkeypatch, tmp_path):
    monkeypatch.setenv("PERTURBER_CACHE", str(tmp_path))
    model, made = tiny(), iter([b"first", b"second", b"third", b"fourth"]).__next__
    assert prepared(model, "a", made) == prepared(model, "a", made) == b"first"
    (path,) = tmp_path.rglob("*.prepared")
    path.write_bytes(path.read_bytes()[:-1])
    assert prepared(model, "a", made) == b"second"
    assert prepared(model, "b", made) == b"third"
    model.network[0].bias.data += 1
    assert prepared(model, "a", made) == b"fourth"


def test_confining_one_thread_leaves_the_others_their_cores():
    usual = torch.get_num_threads()
    with ThreadPoolExecutor(1, "", confine_this_thread, (usual + 1,)) as pool:
        assert pool.submit(torch.get_num_threads).result() == usual + 1
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == torch.get_num_threads() == usual
