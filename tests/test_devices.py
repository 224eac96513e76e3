"""Choosing the GPU, and its precision, with mocks in its place."""

import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import distributed

from perturber import PerturberError, State, devices, torch_modes
from perturber.attacks import robustness
from perturber.attacks.frame_attack import Attack, Goal
from perturber.explain.attribution import scores
from perturber.explain.attribution.methods import METHODS
from perturber.export import models
from perturber.nets.classifier import best_device
from perturber.nets.onnx.subprocesses import run_subprocess
from perturber.nets.runner import respond_eagerly
from perturber.scene import raster
from perturber.torch_modes import in_default_modes, without_tf32
from perturber.train.team import joined
from perturber.ui.handlers import opening
from tests.fake_gpu import NO_KERNEL, FakeGpu
from tests.tiny_models import colour_model

ROOT = Path(__file__).parent.parent
PHOTO = np.full((224, 224, 3), (102, 100, 98), np.uint8)
backends = torch.backends


@pytest.fixture
def seen(monkeypatch):
    """Torch says that there is a GPU."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", lambda _: None)
    monkeypatch.setattr(opening, "has_pytorch3d", lambda: True)
    caches = devices._computes, raster.pytorch3d_device
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()


def install_pytorch3d(monkeypatch, with_cuda):
    """Gives the list of devices that it has drawn on."""
    used = []

    def rasterise(vertices, faces, size, layers, focal, near, device):
        if device == "cuda" and not with_cuda:
            raise RuntimeError("Not compiled with GPU support.")
        used.append(device)
        return None, None, None

    module = SimpleNamespace(rasterise=rasterise)
    monkeypatch.setitem(sys.modules, "perturber.scene.raster_pytorch3d", module)
    return used


def chosen(drawn_on):
    """By the models, by training, by PyTorch3D and by the page."""
    raster.rasterise("pytorch3d", np.zeros((3, 3)), np.zeros((1, 3)), 8)
    with joined() as team:
        return best_device().type, team.device.type, drawn_on[-1], opening.default_state().renderer


def test_a_gpu_that_works_is_taken_everywhere(seen, monkeypatch, caplog):
    with FakeGpu():
        assert chosen(install_pytorch3d(monkeypatch, True)) == ("cuda", "cuda", "cuda", "pytorch3d")
    assert not caplog.messages


@pytest.mark.parametrize("kernel", ["ones", "conv2d", "matmul", "item"])
def test_a_gpu_that_does_not_is_taken_nowhere(seen, monkeypatch, caplog, kernel):
    with FakeGpu(lacks=kernel):
        assert chosen(install_pytorch3d(monkeypatch, True)) == ("cpu", "cpu", "cpu", "builtin")
    (said,) = caplog.messages
    assert said.endswith(f"{NO_KERNEL}. The CPU takes its place.")


def test_a_pytorch3d_without_cuda_leaves_the_gpu_to_the_models(seen, monkeypatch, caplog):
    with FakeGpu():
        assert chosen(install_pytorch3d(monkeypatch, False)) == ("cuda", "cuda", "cpu", "builtin")
    (said,) = caplog.messages
    assert "PyTorch3D cannot use the GPU: Not compiled" in said


def test_the_page_does_not_start_on_a_pytorch3d_that_does_not_load(seen, monkeypatch):
    monkeypatch.setitem(sys.modules, "perturber.scene.raster_pytorch3d", None)
    with FakeGpu():
        assert opening.default_state().renderer == "builtin"


def test_one_place_asks_torch():
    files = ROOT.glob("perturber/**/*.py")
    assert [p.name for p in files if b"cuda.is_available" in p.read_bytes()] == ["devices.py"]


def test_a_subprocess_sees_no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    program = "import os; print(os.environ['CUDA_VISIBLE_DEVICES'])"
    assert run_subprocess([sys.executable, "-c", program]).stdout.split() == [b"-1"]


@pytest.fixture
def torchrun(seen, monkeypatch):
    """Gives the list of backends that were started."""
    started = []
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "test")
    monkeypatch.setattr(distributed, "init_process_group", started.append)
    for name in ("get_rank", "get_world_size", "destroy_process_group"):
        monkeypatch.setattr(distributed, name, int)
    return started


def test_a_process_without_its_gpu_does_not_keep_the_others_waiting(torchrun, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    with FakeGpu(), pytest.raises(PerturberError, match="GPU 1 is missing"), joined():
        pass
    assert not torchrun


@pytest.mark.parametrize("backend", ["nccl", "gloo"])
def test_gpus_train_together_by_what_torch_has(torchrun, monkeypatch, backend):
    monkeypatch.setattr(distributed, "is_nccl_available", lambda: backend == "nccl")
    with FakeGpu(), joined():
        assert torchrun == [backend]


def test_a_model_on_a_gpu_is_exported_from_a_copy_on_the_cpu(monkeypatch, tmp_path):
    def graph_of(model, *_):
        raise ValueError("the original" if model is on_gpu else "a copy")

    on_gpu = colour_model()
    monkeypatch.setattr(type(on_gpu), "device", torch.device("cuda"))
    monkeypatch.setattr(models, "graph_of", graph_of)
    with pytest.raises(PerturberError, match="a copy"):
        models.export_model(on_gpu, tmp_path / "model.onnx")


def precisions():
    switches = backends.cudnn.conv, backends.cudnn.rnn, backends.cuda.matmul
    return {switch.fp32_precision for switch in switches}


@pytest.fixture
def on_gpu(monkeypatch):
    monkeypatch.setattr(torch_modes, "has_gpu", lambda: True)


IMAGES = torch.from_numpy(PHOTO).permute(2, 0, 1)[None] / 255
# But for the first, the page, the commands and a cluster's workers call these directly.
EXACT = {
    "the library": in_default_modes(lambda m: m(IMAGES)),
    "inference": lambda m: respond_eagerly(m, PHOTO),
    "attack": lambda m: Attack(m, State(photo=PHOTO), Goal(None, "linf", 8)).after_step(),
    "survival": lambda m: robustness.survival(m, IMAGES, [m.labels.one(0)], "linf", [0.1], 1),
    "transfer": lambda m: robustness.attacked(m, IMAGES, [m.labels.one(0)], 0.1),
    "attribution": lambda m: scores.attribute(m, PHOTO, METHODS["gradient"], scores.Target()),
}


@pytest.mark.parametrize("name", EXACT)
def test_exact_work_runs_without_tf32_both_ways(on_gpu, without_export, name):
    def record(means):
        found.update(precisions())
        if means.requires_grad:
            means.register_hook(lambda _: found.update(precisions()))
        return 20 * means

    found, before = set(), precisions()
    model = colour_model(then=record).requires_grad_(False)
    found.clear()
    EXACT[name](model)
    assert found == {"ieee"}
    assert precisions() == before and "tf32" in before


def test_tf32_stays_off_until_the_last_thread_is_done(on_gpu):
    entered, leave = threading.Event(), threading.Event()

    @without_tf32()
    def work():
        entered.set()
        leave.wait(30)

    with pytest.raises(KeyError), without_tf32():
        (other := threading.Thread(target=work)).start()
        entered.wait(30)
        raise KeyError
    meanwhile = precisions()
    leave.set()
    other.join()
    assert meanwhile == {"ieee"} and "tf32" in precisions()


# In a process of its own, since torch has no way back to its first settings.
CALLERS = """
import torch
from perturber import torch_modes
torch_modes.has_gpu, b = lambda: True, torch.backends
NEWER = b.cudnn.conv, b.cudnn.rnn, b.cuda.matmul, b.mkldnn.matmul, b.cudnn, b
OLDER = "b.cudnn.allow_tf32", "b.cuda.matmul.allow_tf32", "torch.get_float32_matmul_precision()"

def settings():
    found = [its.fp32_precision for its in NEWER]
    for older in OLDER:
        try:
            found.append(eval(older))
        except RuntimeError:
            found.append("mixed")
    return found

for change in (
    "", "b.cuda.matmul.allow_tf32 = True", "torch.set_float32_matmul_precision('medium')",
    "torch.set_float32_matmul_precision('highest')", "b.cudnn.allow_tf32 = False",
    "b.fp32_precision = 'tf32'", "b.cudnn.conv.fp32_precision = 'ieee'",
    "b.cuda.matmul.fp32_precision = 'tf32'",
):
    exec(change)
    before = settings()
    with torch_modes.without_tf32():
        inside = settings()
    assert inside[:3] == ["ieee"] * 3 and "mixed" not in inside, (change, inside)
    assert settings() == before, (change, before, settings())
"""


def test_a_callers_precision_comes_back_however_it_was_set():
    subprocess.run([sys.executable, "-c", CALLERS], check=True, cwd=ROOT)
