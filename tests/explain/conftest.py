from collections import OrderedDict

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from perturber.nets.classifier import Classifier

RED, UPRIGHT, LEVEL, SILENT, SUNK = range(5)


@pytest.fixture
def toy():
    """A network whose neurons are known: redness, two kinds of edge, and two dead ones."""
    first, second = nn.Conv2d(3, 5, 3, padding=1, padding_mode="circular"), nn.Conv2d(5, 5, 1)
    edge = torch.tensor([[1.0, 0, -1]] * 3)
    with torch.no_grad():
        first.weight.zero_()
        first.weight[[RED, SUNK], :, 1, 1] = torch.tensor([2.0, -1, -1])
        first.weight[UPRIGHT], first.weight[LEVEL] = edge, edge.T
        first.bias.copy_(torch.tensor([0, 0, 0, 0.5, -9]))
        second.weight.copy_(torch.eye(5)[..., None, None])
        second.bias.zero_()
    layers = OrderedDict(first=first, act1=nn.ReLU(), second=second, act2=nn.ReLU(inplace=True))
    layers.update(average=nn.AdaptiveAvgPool2d(1), flatten=nn.Flatten())
    taps = {"first": "act1", "second": "act2"}
    return Classifier("toy", nn.Sequential(layers), [0] * 3, [1] * 3, taps).requires_grad_(False)


@pytest.fixture
def reds(tmp_path):
    """Twenty flat photos in two folders, redder by their number."""
    for number in range(20):
        path = tmp_path / "reds" / ("odd" if number % 2 else "") / f"{number}.png"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(np.full((60, 80, 3), (10 * number, 0, 0), np.uint8)).save(path)
    return tmp_path / "reds"
