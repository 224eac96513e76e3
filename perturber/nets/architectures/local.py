"""A network that judges patches of 33 px one by one, and averages their logits.

It follows BagNet-33 (Brendel and Bethge 2019) in that, and is far smaller.
"""

from collections import OrderedDict
from collections.abc import Mapping

from torch import Tensor, nn

from perturber.nets.classifier import Classifier
from perturber.stimuli.settings import CONTOUR_CLASSES

PATCHES = "patches"  # The layer whose two maps are each patch's logits.
# The width, kernel and stride of each layer. The first four reach 5, 9, 17 and 33 px.
_LAYERS = ((16, 5, 2), (32, 3, 2), (64, 3, 2), (128, 3, 1), (128, 1, 1), (128, 1, 1))


class LocalClassifier(Classifier):
    def is_rectified(self, layer: str) -> bool:
        return layer != PATCHES


def untrained(name: str) -> Classifier:
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    inputs, taps = 3, {}
    for number, (width, kernel, stride) in enumerate(_LAYERS, 1):
        layers[f"conv{number}"] = nn.Conv2d(inputs, width, kernel, stride, kernel // 2, bias=False)
        layers[f"bn{number}"] = nn.BatchNorm2d(width)
        layers[f"act{number}"] = nn.ReLU(inplace=True)
        inputs, taps[f"layer{number}"] = width, f"act{number}"
    layers.update(
        logits=nn.Conv2d(inputs, len(CONTOUR_CLASSES), 1),
        patches=nn.Identity(),
        average=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
    )
    taps[PATCHES] = "patches"
    model = LocalClassifier(name, nn.Sequential(layers), [118 / 255] * 3, [0.25] * 3, taps)
    model.labels = CONTOUR_CLASSES
    return model


def build(name: str, weights: Mapping[str, Tensor]) -> Classifier:
    model = untrained(name)
    model.network.load_state_dict(weights)
    return model
