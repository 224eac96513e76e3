"""Every choice that a fine-tune makes."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    kind: str
    steps: int
    # The learning rates of the low-rank factors, and of the gains and biases.
    rate: float
    vector_rate: float
    # The share of the run at which each side of the crops starts, and that side.
    sizes: tuple[tuple[float, int], ...]
    batch: int = 16
    seed: int = 0
    rank: int = 44
    # A layer learns (16 / its stride) ** taper times as fast.
    taper: float = 0.0
    # The label's share of the target, beside the base's prediction on the clean crop.
    label_weight: float = 0.2
    feature_weight: float = 4.0

    # Adversarial: L∞ bounds in grey levels, and the share of batches attacked on the base.
    eps: float = 1.25
    transfer_share: float = 0.25
    transfer_eps: float = 4.0

    # Stylized: the texture's contrast, and the share of styles taken from the photos themselves.
    restyled_share: float = 0.75
    strength: float = 1.0
    photo_share: float = 0.5

    def size_at(self, step: int) -> int:
        return next(size for start, size in reversed(self.sizes) if step >= start * self.steps)

    def eps_for(self, on_base: bool) -> float:
        return self.transfer_eps if on_base else self.eps

    def checkpoints(self) -> list[int]:
        """The steps saved after step 0. They are closer early on, when the most changes."""
        return sorted({math.ceil(self.steps * share) for share in (1 / 32, 1 / 8, 1 / 2, 1)})

    def rate_at(self, step: int) -> float:
        """The share of the full learning rate: a short warm-up, then a straight line to zero."""
        return min((step + 1) / min(20, self.steps), 1) * (1 - step / self.steps)


RECIPES = {
    "adversarial": Recipe(
        "adversarial",
        steps=1280,
        rate=0.006,
        vector_rate=0.001,
        taper=0.6,
        sizes=((0.0, 128), (0.45, 160), (0.9, 208)),
    ),
    "stylized": Recipe(
        "stylized",
        steps=1120,
        rate=0.008,
        vector_rate=0.0015,
        taper=0.6,
        sizes=((0.0, 128), (0.45, 160), (0.9, 208)),
        feature_weight=1.5,
        strength=0.6,
    ),
}
