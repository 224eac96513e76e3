"""The untargeted attacks that a model is measured under."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from perturber.attacks import pgd
from perturber.nets.classifier import Classifier
from perturber.tasks import Answer, Target
from perturber.torch_modes import without_tf32

STEPS = 20
TRANSFER_STEPS = 10


class Survival(NamedTuple):
    """A row for each image."""

    survived: np.ndarray  # With a column for each ε.
    stalled: np.ndarray  # It survived because its gradient showed no way to go.
    not_a_number: np.ndarray  # It was lost to an answer that is not a number.


@without_tf32()
def survival(
    model: Classifier,
    images: Tensor,
    targets: Sequence[Target],
    norm: pgd.Norm,
    ladder: Sequence[float],
    steps: int = STEPS,
) -> Survival:
    """Which images keep a right answer under PGD, at each ε of a rising ladder.

    ε is on the scale 0 to 1. An image leaves at its first wrong answer, which holds for every
    larger ε too, and each rung starts from the perturbation that the one below ended on.
    """
    count = len(images)
    found = Survival(np.zeros((count, len(ladder)), bool), *np.zeros((2, count), bool))
    delta, left = torch.zeros_like(images), np.arange(count)
    for rung, eps in enumerate(ladder):
        for step in range(steps + 1):
            if not len(left):
                break
            probe, aims = (images + delta).requires_grad_(), [targets[n] for n in left.tolist()]
            outputs = model(probe)
            answers = answers_in(model, outputs)
            found.not_a_number[left] = [not answer.is_number for answer in answers]
            right = [a.is_number and a.is_right(t) for a, t in zip(answers, aims, strict=True)]
            if step < steps and any(right):
                gradient = pgd.gradient_of(model.task.loss(outputs, aims), probe)
                found.stalled[left] = pgd.is_stalled(gradient).cpu().numpy()
                delta = _ascend(delta, images, gradient, norm, eps, step / steps)
            images, delta, left = images[right], delta[right], left[right]
        found.survived[left, rung] = True
    return found._replace(stalled=found.stalled & found.survived.all(axis=1))


def survivors(
    model: Classifier,
    images: Tensor,
    labels: Tensor,
    norm: pgd.Norm,
    ladder: Sequence[float],
    steps: int = STEPS,
) -> list[int]:
    """How many images survive each ε, where each has one class."""
    targets = [*map(model.labels.one, labels.tolist())]
    return survival(model, images, targets, norm, ladder, steps).survived.sum(axis=0).tolist()


@without_tf32()
def attacked(model: Classifier, images: Tensor, targets: Sequence[Target], eps: float) -> Tensor:
    """The images after L∞ PGD. It goes on past the first wrong answer, so as to transfer."""
    delta = torch.zeros_like(images)
    for step in range(TRANSFER_STEPS):
        probe = (images + delta).requires_grad_()
        gradient = pgd.gradient_of(model.task.loss(model(probe), [*targets]), probe)
        delta = _ascend(delta, images, gradient, "linf", eps, step / TRANSFER_STEPS)
    return images + delta


def answers_in(model: Classifier, outputs: Tensor) -> list[Answer]:
    """An attack's images lie between grey levels, so they are not frames for a ModelSet."""
    return [*map(model.task.answer, outputs.detach().cpu().numpy())]


def _ascend(
    delta: Tensor, images: Tensor, gradient: Tensor, norm: pgd.Norm, eps: float, done: float
) -> Tensor:
    """Long steps first, to reach the bound, and short ones last, to settle on it."""
    moved = pgd.step(delta, gradient, norm, eps * (0.6 - 0.5 * done))
    return pgd.project(moved, images, norm, eps)
