"""Layers of networks that Perturber has never seen, against plain hooks and slow formulas."""

import threading

import numpy as np
import pytest
import timm
import torch
import torchvision
from torch import nn
from torch.nn import functional

from perturber import State, render, wrap
from perturber.explain.features import Ascent, Style
from perturber.nets.runner import Runner, respond_eagerly
from tests import torchscript

IMAGES = torch.rand(1, 3, 224, 224, generator=torch.Generator().manual_seed(1))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def wrapped(network, classes=1000, **options):
    return wrap(network.eval(), mean=0, std=1, labels=range(classes), **options)


def maps_of(model):
    with torch.no_grad():
        return model.with_maps(IMAGES, model.taps)[1]


def outputs_of(network, paths, images=IMAGES):
    found = {}
    for path in paths:
        hook = lambda _, __, output, path=path: found.update({path: output.clone()})  # noqa: E731
        network.get_submodule(path).register_forward_hook(hook)
    with torch.no_grad():
        network(images)
    return found


@pytest.mark.parametrize(
    ("name", "size", "layer", "shape", "after"),
    [
        ("resnet50", 224, "layer3", (1024, 14, 14), torch.relu),
        ("convnext_tiny", 224, "features.5", (384, 14, 14), torch.clone),
        ("efficientnet_b0", 224, "features.8", (1280, 7, 7), functional.silu),
        ("densenet121", 224, "features.denseblock3", (1024, 14, 14), torch.clone),
        ("swin_t", 224, "features.5", (384, 14, 14), lambda maps: maps.permute(0, 2, 3, 1)),
        ("inception_v3", 299, "Mixed_6e", (768, 17, 17), torch.relu),
    ],
)
def test_a_block_is_read_before_its_activation(name, size, layer, shape, after):
    options = {"init_weights": False} if name == "inception_v3" else {}
    network = torchvision.models.get_model(name, **options)
    model = wrapped(network, size=size)
    maps = maps_of(model)
    assert 8 <= len(maps) <= 24 and maps[layer].shape[1:] == shape and maps[layer].min() < 0
    resized = functional.interpolate(IMAGES, size, mode="bilinear", antialias=True)
    expected = outputs_of(network, [layer], resized)[layer]
    assert torch.allclose(after(maps[layer]), expected, atol=1e-4 * expected.abs().max())
    assert torch.equal(model.up_to(IMAGES, layer), maps[layer])


def test_timms_resnet_has_the_built_in_ones_layers_and_maps(resnet):
    network = timm.create_model("resnet18")
    network.load_state_dict(resnet.network.state_dict())
    model = wrap(network, mean=resnet.mean, std=resnet.std, labels="imagenet")
    ours, theirs = maps_of(resnet), maps_of(model)
    assert list(ours) == list(theirs)
    assert all(torch.allclose(ours[layer], theirs[layer], atol=1e-4) for layer in ours)


class Awkward(nn.Module):
    """One ReLU for everything, in place; a block that runs twice and gives a tuple; and `view`."""

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = nn.Conv2d(4, 4, 3, 2)

        def forward(self, x):
            return self.conv(x).relu_(), "extra"

    def __init__(self):
        super().__init__()
        self.stem, self.relu, self.block = (
            nn.Conv2d(3, 4, 8, 8),
            nn.ReLU(inplace=True),
            self.Block(),
        )
        self.head = nn.Linear(4 * 6 * 6, 2)

    def forward(self, x):
        x = self.block(self.block(self.relu(self.stem(x)))[0])[0]
        return {"logits": self.head(x.view(len(x), -1)), "features": x}


def test_in_place_relus_repeated_calls_and_tuples():
    network = Awkward()
    stem = network.stem(IMAGES)
    once = network.block.conv(stem.relu())
    expected = {"stem": stem, "block": once, "block~2": network.block.conv(once.relu())}
    maps = maps_of(wrapped(network, 2))
    assert list(maps) == list(expected)
    assert all(torch.allclose(maps[layer], expected[layer], atol=1e-6) for layer in maps)


def test_a_class_from_a_test_or_notebook_exports_with_its_resizing_and_maps():
    model = wrapped(Awkward(), 2, size=230)
    runner, frame = Runner(model, list(model.taps), batched=True), render(State())
    assert not runner.on_torch
    fast, slow = (
        runner.each(np.stack([frame] * 3))[2],
        respond_eagerly(model, frame, list(model.taps)),
    )
    assert all(np.allclose(fast.maps[name], slow.maps[name], atol=1e-4) for name in model.taps)


def test_threads_do_not_see_each_others_maps():
    model, others = wrapped(Awkward(), 2), []
    expected = maps_of(model)

    def interrupt(*_):
        if threading.current_thread() is threading.main_thread():
            thread = threading.Thread(
                target=lambda: others.append(model.up_to(1 - IMAGES, "block~2"))
            )
            thread.start()
            thread.join()

    model.network.block.conv.register_forward_hook(interrupt)
    assert all(torch.equal(maps, expected[layer]) for layer, maps in maps_of(model).items())
    assert not torch.equal(others[0], expected["block~2"])


@pytest.mark.parametrize(
    ("before", "after", "batch_first"), [(1, 0, True), (5, 0, True), (1, 4, False)]
)
def test_tokens_are_laid_on_their_grid_without_the_extra_ones(before, after, batch_first):
    class Tokens(nn.Module):
        def __init__(self):
            super().__init__()
            self.patches, self.mix, self.head = (
                nn.Conv2d(3, 6, 32, 32),
                nn.Linear(6, 6),
                nn.Linear(6, 2),
            )

        def forward(self, x):
            tokens = functional.pad(self.patches(x).flatten(2), (before, after)).transpose(1, 2)
            tokens = self.mix(tokens) if batch_first else self.mix(tokens.transpose(0, 1))
            return self.head(tokens.mean(int(batch_first)))

    network = Tokens()
    expected = network.mix(network.patches(IMAGES).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
    model = wrapped(network, 2)
    assert torch.allclose(maps_of(model)["mix"], expected, atol=1e-6)
    assert not model.is_rectified("mix")


def test_a_network_of_one_fixed_size_still_gets_pictures():
    ascent = Ascent(wrapped(Awkward(), 2).requires_grad_(False), "block", [1], Style())
    first = ascent.pictures()[0].pixels
    ascent.step()
    assert not np.array_equal(ascent.pictures()[0].pixels, first)


@pytest.mark.parametrize("prepare", [lambda network: network, torchscript.script])
def test_a_network_without_spatial_layers_shows_its_output(prepare):
    network = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(12, 3))
    maps = maps_of(wrapped(prepare(network), 3))
    assert torch.allclose(maps["output"].flatten(1), network(IMAGES))
