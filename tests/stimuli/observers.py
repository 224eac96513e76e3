"""Models whose answers to stimuli are known."""

from collections import OrderedDict

import numpy as np
import torch
from scipy import ndimage
from torch import nn

import perturber
from tests.tiny_models import MeanColour


class LoopFinder(MeanColour):
    """Its second logit leads if dark lines shut in a region. It has a gradient, of no meaning."""

    def __init__(self):
        super().__init__(lambda means: 0.01 * means[:, :2])

    def forward(self, images):
        inks = (images.detach().mean(1) < 0.35).numpy()
        found = [ndimage.binary_fill_holes(ink).sum() - ink.sum() > 60 for ink in inks]
        return super().forward(images) + 8 * torch.eye(2)[np.array(found, int)]


def loop_finder(labels=("open", "closed")):
    return perturber.wrap(LoopFinder(), mean=0, std=1, labels=list(labels))


def untrained(labels):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        features = nn.Sequential(nn.Conv2d(3, 4, 5, 4), nn.ReLU(), nn.AdaptiveAvgPool2d(1))
        head = nn.Linear(4, len(labels))
        network = nn.Sequential(OrderedDict(features=features, flat=nn.Flatten(), head=head))
    return perturber.wrap(network, mean=0.5, std=0.25, labels=list(labels))
