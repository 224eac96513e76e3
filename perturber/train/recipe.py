"""Every choice that a fine-tune makes."""

import math
from dataclasses import dataclass, replace
from typing import Any

# Version 2 of run.json has none of these.
LATER_FIELDS = ("mirrors", "perturbations", "perturbed_share", "probe_share")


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
    # Where the matched layers lie, as shares of the network's depth.
    feature_depths: tuple[float, ...] = (2 / 3, 1.0)
    hold_one_in: int = 20
    mirrors: bool = True

    # Adversarial: L∞ bounds in grey levels, and the share of batches attacked on the base.
    eps: float = 1.25
    transfer_share: float = 0.25
    transfer_eps: float = 4.0
    # The share of the run over which the bound rises from a fifth of `eps`.
    ramp: float = 0.0
    # With more than one replay, a round shows `pool` batches in turn, `replays` times over. The
    # gradient of each showing also moves that batch's attack on (Shafahi et al. 2019).
    replays: int = 1
    pool: int = 1

    # Stylized: the texture's contrast, and the share of styles taken from the photos themselves.
    restyled_share: float = 0.75
    strength: float = 1.0
    photo_share: float = 0.5

    # Robust: for each perturbation its name, and the factors of each of its strengths.
    perturbations: tuple[tuple[str, tuple[dict[str, Any], ...]], ...] = ()
    perturbed_share: float = 0.8

    # Labels: the share of the fitted last layer's logits that training starts from.
    probe_share: float = 1.0

    def for_stimuli(self) -> "Recipe":
        """Smaller crops would fade thin lines, and a last layer that is fitted to the features of
        photos is far too sure of itself.
        """
        whole = replace(self, sizes=((0.0, 224),))
        if self.kind != "labels":
            return whole
        return replace(whole, batch=32, rate=0.005, probe_share=0.2)

    def size_at(self, step: int) -> int:
        return next(size for start, size in reversed(self.sizes) if step >= start * self.steps)

    def eps_at(self, step: int, on_base: bool = False) -> float:
        if on_base:
            return self.transfer_eps
        risen = step / (self.ramp * self.steps) if self.ramp else 1
        return self.eps * min(0.2 + 0.8 * risen, 1)

    def replay_at(self, step: int) -> int:
        """How often this step's batch has been shown before."""
        return step // self.pool % self.replays

    def starts_round(self, step: int) -> bool:
        return step % (self.pool * self.replays) == 0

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
    "labels": Recipe(
        "labels",
        steps=200,
        rate=0.003,
        vector_rate=0.0005,
        sizes=((0.0, 160), (0.8, 224)),
        label_weight=1.0,
        feature_weight=0.0,
        feature_depths=(),
        hold_one_in=10,
    ),
    "robust": Recipe(
        "robust",
        steps=200,
        rate=0.01,
        vector_rate=0.003,
        taper=0.6,
        sizes=((0.0, 160), (0.8, 224)),
        label_weight=0.5,
        feature_weight=2.0,
        feature_depths=(1.0,),
        hold_one_in=10,
    ),
}

LONG_RECIPES = {
    "adversarial": Recipe(
        "adversarial",
        steps=8192,
        batch=32,
        rank=56,
        rate=0.003,
        vector_rate=0.0006,
        taper=0.6,
        sizes=((0.0, 128), (0.65, 160), (0.925, 224)),
        label_weight=0.4,
        feature_weight=0.5,
        feature_depths=(1.0,),
        hold_one_in=10,
        eps=2.5,
        transfer_share=0.0,
        ramp=0.2,
        replays=4,
        pool=8,
    ),
    "stylized": Recipe(
        "stylized",
        steps=6144,
        batch=32,
        rank=56,
        rate=0.004,
        vector_rate=0.0008,
        taper=0.6,
        sizes=((0.0, 128), (0.65, 160), (0.925, 224)),
        label_weight=0.4,
        feature_weight=0.5,
        feature_depths=(1.0,),
        hold_one_in=10,
        restyled_share=0.875,
        strength=1.1,
        photo_share=0.75,
    ),
    "labels": replace(RECIPES["labels"], steps=2000, batch=32, rank=56, sizes=((0.0, 224),)),
    "robust": replace(
        RECIPES["robust"],
        steps=3000,
        batch=32,
        rank=56,
        rate=0.004,
        vector_rate=0.001,
        sizes=((0.0, 224),),
    ),
}
