"""A program that exports the model pickled on its input, with all its layers, to the path given."""

import pickle
import sys

import torch
from torch import Tensor, nn

from perturber.images import FRAME_SIZE
from perturber.nets.classifier import Classifier

INPUT = "images"
BATCH = "batch"


class _Tapped(nn.Module):
    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        logits, maps = self.model.with_maps(images, self.model.taps)
        return logits, *(maps[layer] for layer in self.model.taps)


if __name__ == "__main__":
    torch.onnx.export(
        _Tapped(pickle.load(sys.stdin.buffer)).eval(),
        (torch.zeros(2, 3, FRAME_SIZE, FRAME_SIZE),),
        sys.argv[1],
        input_names=[INPUT],
        dynamic_shapes=({0: BATCH},),
        external_data=False,
        # Optimising would fold the weights into nameless constants. The runtime does that later.
        optimize=False,
    )
