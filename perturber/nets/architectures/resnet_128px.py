"""ResNet-18 on a frame shrunk to 128 px, which is SVRT's own size. It trains faster so."""

from collections.abc import Mapping

from torch import Tensor

from perturber.nets.architectures import resnet
from perturber.nets.classifier import Classifier
from perturber.nets.wrapped.inputs import Input

_SIDE = 128


class Shrinking(Classifier):
    takes_any_size = False
    resizer: Tensor

    def __init__(self, whole: Classifier) -> None:
        mean, std = whole.mean.flatten().tolist(), whole.std.flatten().tolist()
        super().__init__(whole.name, whole.network, mean, std, whole.taps)
        fed = Input(mean=(0, 0, 0), std=(1, 1, 1), size=_SIDE, interpolation="bicubic")
        self.register_buffer("resizer", fed.resizers()[0], persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        small = self.resizer @ ((images - self.mean) / self.std) @ self.resizer.T
        return self.network(small.contiguous(memory_format=self.layout))


def build(name: str, weights: Mapping[str, Tensor]) -> Classifier:
    return Shrinking(resnet.build(name, weights))
