"""ResNet-18 (He et al. 2016), as timm defines it."""

from collections.abc import Mapping

import timm
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor

from perturber.nets.classifier import Classifier


def build(name: str, weights: Mapping[str, Tensor]) -> Classifier:
    network = timm.create_model("resnet18")
    network.load_state_dict(weights)
    taps = {"bn1": "act1"}
    for stage in ("layer1", "layer2", "layer3", "layer4"):
        taps[f"{stage}.0"] = f"{stage}.0.act2"
        taps[stage] = f"{stage}.1.act2"
    return Classifier(name, network, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD, taps)
