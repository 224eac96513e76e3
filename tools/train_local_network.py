"""Trains `local-contours` from random weights, on generated contours and their labels alone."""

from pathlib import Path

import numpy as np
import torch
import typer
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from perturber.datasets.stimuli import TRAINING_SEEDS
from perturber.nets.architectures.local import untrained
from perturber.stimuli import contours
from perturber.train.optimiser import Muon
from perturber.train.photos import as_images
from perturber.train.team import Team

PAIRS = 12
# A few of the 784 patches decide, so their logits must be far larger than the image's.
GAIN = 100


class _Gained(nn.Module):
    def forward(self, weight: Tensor) -> Tensor:
        return GAIN * weight


class _AsRows(nn.Module):
    """Muon takes matrices, so a kernel is trained as one."""

    def __init__(self, shape: torch.Size) -> None:
        super().__init__()
        self.shape = shape

    def forward(self, rows: Tensor) -> Tensor:
        return rows.view(self.shape).contiguous(memory_format=torch.channels_last)

    def right_inverse(self, kernel: Tensor) -> Tensor:
        return kernel.flatten(1)


def twins(step: int) -> Tensor:
    """Open, closed, open and so on. Twins share their flankers, whose gradients then cancel."""
    seeds = range(TRAINING_SEEDS + step * PAIRS, TRAINING_SEEDS + (step + 1) * PAIRS)
    drawn = [
        contours.draw(seed, is_closed, contours.sampled(seed, "standard"))
        for seed in seeds
        for is_closed in (0, 1)
    ]
    return as_images(torch.from_numpy(np.stack(drawn)))


def main(output: Path, steps: int = 4000) -> None:
    torch.manual_seed(0)
    model = untrained("local-contours").train()
    *hidden, last = (layer for layer in model.modules() if isinstance(layer, nn.Conv2d))
    nn.init.zeros_(last.weight)
    for layer in hidden:
        parametrize.register_parametrization(layer, "weight", _AsRows(layer.weight.shape))
    parametrize.register_parametrization(last, "weight", _Gained())
    optimisers = [
        Muon([its for its in model.parameters() if its.ndim == 2], 0.02),
        torch.optim.Adam([its for its in model.parameters() if its.ndim != 2], 0.002),
    ]
    labels, right = torch.arange(2 * PAIRS) % 2, []
    for step in range(steps):
        with Team(0, 1, torch.device("cpu")).mixed_precision():
            logits = model(twins(step)).float()
        model.zero_grad()
        functional.cross_entropy(logits, labels).backward()
        for optimiser in optimisers:
            share = min((step + 1) / 20, 1) * (1 - step / steps)
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * share
            optimiser.step()
        right.append(float((logits.argmax(1) == labels).float().mean()))
        if (step + 1) % 100 == 0:
            print(f"Step {step + 1} of {steps}: {np.mean(right[-100:]):.1%} right", flush=True)
    for layer in (*hidden, last):
        parametrize.remove_parametrizations(layer, "weight")
    save_file({name: its.contiguous() for name, its in model.network.state_dict().items()}, output)


if __name__ == "__main__":
    typer.run(main)
