"""Models share a fingerprint, and with it caches and sweeps, only if they are the same model."""

import copy
import cProfile
import os
import subprocess
import sys
from functools import cache, partial
from types import SimpleNamespace

import cloudpickle
import numpy as np
import pytest
import torch
from torch import nn

import perturber
from perturber.nets.fingerprints import _installed
from perturber.nets.onnx.graphs import identity_of
from tests import torchscript


class Net(nn.Module):
    def __init__(self, **attributes):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.head = nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.ReLU()), nn.Linear(4, 2)
        vars(self).update(attributes)

    def forward(self, images):
        return self.head(self.body(images).mean((2, 3)))


class Keeping(Net):
    def forward(self, images):
        self.seen.append(len(images))
        self.last = super().forward(images)
        return self.last


def wrapped(network):
    return perturber.wrap(network, mean=0, std=1, labels=["a", "b"])


def from_notebook(code, **names):
    """A class with no source file."""
    scope = {"Base": Net, "__name__": "__main__", **names}
    exec(f"class Net(Base):\n def forward(self, x): return super().forward(x) {code}", scope)
    return scope["Net"]()


def hooked(n):
    network = Net()
    network.head.register_forward_hook(lambda _module, _inputs, output: output * n)
    return network


def with_buffer(n):
    network = Net()
    network.register_buffer("gain", torch.tensor(n), persistent=False)
    return network


def scripted(n):
    return torchscript.script(nn.Sequential(Net(), nn.LeakyReLU(n / 10)))


DIFFERENCES = {
    "flag": lambda n: Net(flip=n == 1),
    "list": lambda n: Net(order=[0, [n]]),
    "set": lambda n: Net(modes={"a", "b", f"c{n}"}),
    "config": lambda n: Net(config=SimpleNamespace(inner=SimpleNamespace(gain=n))),
    "tensor": lambda n: Net(gain=torch.tensor([n])),
    "array": lambda n: Net(gain=np.array([n])),
    "function": lambda n: Net(activation=[torch.relu, torch.tanh][n - 1]),
    "closure": lambda n: Net(finish=lambda x: x * n),
    "default": lambda n: Net(finish=lambda x, gain=n: x * gain),
    "partial": lambda n: Net(finish=partial(torch.mul, other=n)),
    "constant in forward": lambda n: from_notebook(f"* {n}"),
    "operator in forward": lambda n: from_notebook(f"{'+-'[n - 1]} 1"),
    "global": lambda n: from_notebook("* GAIN", GAIN=n),
    "helper": lambda n: from_notebook("* gain()", gain=torch.no_grad()(lambda: n)),
    "cached helper": lambda n: from_notebook("* gain()", gain=cache(lambda: n)),
    "beside an unreadable value": lambda n: Net(gain=n, empty=torch.empty(1, device="meta")),
    "hook": hooked,
    "buffer": with_buffer,
    **({"script": scripted} if torchscript.HAS_TORCHSCRIPT else {}),
}


def fingerprints():
    return [wrapped(make(1)).fingerprint() for make in DIFFERENCES.values()]


@pytest.mark.parametrize("make", DIFFERENCES.values(), ids=DIFFERENCES)
def test_equal_weights_with_other_code_or_settings_share_nothing(make):
    one, again, other = (wrapped(make(n)) for n in (1, 1, 2))
    assert one.fingerprint() == again.fingerprint() != other.fingerprint()
    assert identity_of(one) == identity_of(again) != identity_of(other)


def test_another_process_finds_the_same_fingerprints():
    code = f"import runpy; print(*runpy.run_path({__file__!r}, run_name='x')['fingerprints']())"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    said = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert said.split() == fingerprints()


@pytest.mark.parametrize("runner", [cProfile, pytest], ids=["standard library", "package"])
def test_a_script_that_an_installed_program_runs_keeps_its_fingerprints(runner, monkeypatch):
    expected = fingerprints()
    monkeypatch.setitem(sys.modules, "__main__", runner)
    _installed.cache_clear()
    assert fingerprints() == expected


def test_running_copying_and_renaming_change_nothing_but_a_later_edit_does():
    model = wrapped(Keeping(seen=[], flip=False))
    first = model.fingerprint()
    with torch.no_grad(), model.watching(model.taps, lambda *_: None):
        model(torch.rand(3, 3, 224, 224))
        assert model.fingerprint() == first
    model.name = "other"
    assert cloudpickle.loads(cloudpickle.dumps(model)).fingerprint() == first
    model.network.flip = True
    assert model.fingerprint() != first


def test_a_global_that_only_shares_an_attributes_name_does_not_count():
    one, other = (wrapped(from_notebook(".float()", float=n)) for n in (1, 2))
    assert one.fingerprint() == other.fingerprint()


def test_new_weights_change_the_fingerprint_but_need_no_new_export():
    one, other = wrapped(Net()), wrapped(Net())
    other.network.head.bias.data += 1
    assert one.fingerprint() != other.fingerprint()
    assert identity_of(one) == identity_of(other)


def test_a_built_in_model_goes_by_its_digest_until_it_is_edited(resnet):
    model = copy.deepcopy(resnet)
    assert model.fingerprint() == model.digest()
    model.network.register_forward_hook(lambda _module, _inputs, output: -output)
    assert model.fingerprint() != model.digest() == resnet.digest()
