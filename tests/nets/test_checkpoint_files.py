"""Files as training loops leave them: what is found in them, and what is said of the others."""

import argparse
import collections
import datetime
import enum
import gzip
import io
import pickle
from pathlib import Path, PureWindowsPath

import numpy as np
import onnx
import pytest
import safetensors.torch
import torch
from torch import nn

from perturber import PerturberError
from perturber.nets.loading.checkpoints import read_checkpoint
from tests import torchscript


def network(seed=0):
    torch.manual_seed(seed)
    net = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Linear(4, 2, bias=False))
    net.register_buffer("unsaved", torch.ones(1), persistent=False)
    return net


WEIGHTS, AVERAGED = network().state_dict(), network(1).state_dict()


class Config(dict):
    """As Lightning's hyperparameters and OmegaConf's configs are. It must never be made."""

    def __setstate__(self, state):
        raise AssertionError


class Stage(enum.Enum):
    FIT = 1


def extras():
    config = Config(lr=0.1, stage=Stage.FIT)
    config.frozen = True
    optimiser = torch.optim.Adam(network().parameters())
    return {
        "args": argparse.Namespace(output=Path("runs"), data=PureWindowsPath("C:/data")),
        "hyper_parameters": config,
        "history": collections.defaultdict(list, loss=[np.float32(0.5)]),
        "recent": collections.deque([1, 2]),
        "confusion": np.eye(3),
        "counts": torch.eye(3),
        "metrics": {"loss": torch.tensor(0.5), "confusion": torch.eye(3)},
        "classes": {"cat", "dog"},
        "date": datetime.datetime(2020, 1, 1),
        "rng": (np.random.RandomState(0).get_state(), np.random.default_rng(0)),
        "optimizer": optimiser.state_dict(),
        "scheduler": torch.optim.lr_scheduler.StepLR(optimiser, 1),
        "criterion": nn.CrossEntropyLoss(torch.ones(2)),
    }


def as_bytes(contents, **how):
    torch.save(contents, file := io.BytesIO(), **how)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def reading(contents, key="", name="net.pt"):
        (tmp_path / name).write_bytes(
            contents if isinstance(contents, bytes) else as_bytes(contents)
        )
        return read_checkpoint(tmp_path / name, key)

    return reading


def same(found, expected):
    torch.testing.assert_close(found, dict(expected), rtol=0, atol=0)
    return True


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("zipped", [True, False])
def test_what_is_kept_beside_the_weights_is_passed_over(read, protocol, zipped):
    grid, how = torch.rand(6, 4), {"_use_new_zipfile_serialization": zipped}
    odd = {"turned": grid.T, "part": grid[2::2, 1:], "half": grid.half(), "mask": grid > 0.5}
    odd |= {"brain": grid.bfloat16(), "empty": grid[:0], "parameter": nn.Parameter(grid)}
    odd["tagged"] = grid.clone()
    odd["tagged"].tag = 1
    found = read(as_bytes({"model": WEIGHTS | odd, **extras()}, pickle_protocol=protocol, **how))
    assert same(found.weights, WEIGHTS | odd) and not found.unused
    whole = as_bytes(nn.DataParallel(network()), pickle_protocol=protocol, **how)
    assert same(read(whole).weights, WEIGHTS)


def test_nothing_that_a_file_names_is_called(read, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    assert same(read({"model": WEIGHTS, "trap": Trap()}).weights, WEIGHTS)
    assert not (tmp_path / "sprung").exists()


def behind(prefix, weights):
    return {f"{prefix}.{name}": tensor for name, tensor in weights.items()}


@pytest.mark.parametrize(
    ("contents", "key"),
    [
        ({"state_dict": WEIGHTS, "state_dict_ema": AVERAGED}, "state_dict_ema"),
        ({"model_ema": behind("module", AVERAGED), "model": WEIGHTS}, "model_ema"),
        ({"weights": WEIGHTS, "swa": {"model": AVERAGED, "decay": 0.9}}, "swa.model"),
        ({"state_dict": {**WEIGHTS, **behind("ema.module", AVERAGED)}}, "state_dict.ema"),
        ({"model": network(), "ema": network(1)}, "ema"),
    ],
)
def test_averaged_weights_are_named_and_can_be_chosen(read, contents, key):
    usual, chosen = read(contents), read(contents, key)
    assert same(usual.weights, WEIGHTS) and usual.unused == [f'"{key}"']
    assert same(chosen.weights, AVERAGED) and not chosen.unused
    with pytest.raises(PerturberError, match=f"no weights under 'best'.*{key}"):
        read(contents, "best")


def test_of_several_networks_none_is_guessed_and_no_part_is_dropped_in_silence(read):
    with pytest.raises(PerturberError, match='may be "teacher" or "student"'):
        read({"teacher": WEIGHTS, "student": AVERAGED})
    head = {"fc.weight": torch.eye(2)}
    assert read({"body": WEIGHTS, "head": head}, "body").unused == ['"head"']
    assert read(behind("body", WEIGHTS) | head, "body").unused == ["fc.weight"]


def test_the_suffix_does_not_decide_the_format(read):
    assert same(read(safetensors.torch.save(WEIGHTS), name="net.bin").weights, WEIGHTS)
    assert same(read(WEIGHTS, name="net.safetensors").weights, WEIGHTS)


def test_torchscript_is_called_what_it_is(read):
    traced = torchscript.trace(nn.Linear(1, 1), torch.ones(1))
    with pytest.raises(PerturberError, match="is TorchScript"):
        read(traced.save_to_buffer())


def test_an_intact_file_of_another_kind_is_called_what_it_is(read):
    np.savez(arrays := io.BytesIO(), weight=np.eye(2))
    graph = onnx.helper.make_model(onnx.helper.make_graph([], "net", [], []))
    files = {
        "is empty": b"",
        "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
        "web page": b"\n<!DOCTYPE html>",
        "HDF5": b"\x89HDF\r\n",
        "gzip": gzip.compress(as_bytes(WEIGHTS)),
        "zip archive that": arrays.getvalue(),
        "ONNX": graph.SerializeToString(),
        "pickle that": pickle.dumps(WEIGHTS),
        "no state dict": as_bytes([torch.eye(2)]),
        "sparse": as_bytes({"model": {"a.weight": torch.eye(2).to_sparse()}, "at": Path()}),
        "is no checkpoint": b"wren\nrobin\n",
    }
    for kind, data in files.items():
        with pytest.raises(PerturberError, match=kind):
            read(data, name="net.onnx")


def test_a_file_that_is_cut_off_anywhere_is_called_so(read):
    contents = {"model": WEIGHTS, "at": Path()}
    old = as_bytes(contents, _use_new_zipfile_serialization=False)
    for data in (as_bytes(contents), old, safetensors.torch.save(WEIGHTS)):
        for length in (*range(10, len(data), 37), len(data) - 1):
            with pytest.raises(PerturberError, match="cut off"):
                read(data[:length])


@pytest.mark.parametrize(
    ("beside", "key"),
    [
        ({"head": torch.nn.Linear(2, 3).state_dict()}, "head"),
        ({"classifier": torch.nn.Linear(2, 3)}, "classifier"),
        ({"ema": {"decay": 0.9, "shadow_params": [*WEIGHTS.values()]}}, "ema.shadow_params"),
        ({"folds": [WEIGHTS, WEIGHTS]}, "folds"),
        ({"temperature": torch.ones(1)}, "temperature"),
    ],
)
def test_weights_beside_the_network_are_named(read, beside, key):
    found = read({"model": WEIGHTS, "losses": [torch.ones(())], **beside})
    assert same(found.weights, WEIGHTS) and found.unused == [f'"{key}"']
