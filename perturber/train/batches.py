"""The samples of each step. They depend only on the seed and the step, so a run can resume."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from perturber.datasets import Item
from perturber.datasets.items import SEEDS
from perturber.perturb.plugins.sending import LoadedPlugins
from perturber.pipeline import perturbed
from perturber.sources.photo import photo_frame
from perturber.state import DEFAULT
from perturber.train.photos import SIZE, Photos, random_crop, read_from
from perturber.train.recipe import Recipe
from perturber.train.restyle import restyle


class Batch(NamedTuple):
    """The base sees `clean`. The student sees `shown`, or an attack that starts from there.

    `on_base` says that this batch's attack is made on the base.
    """

    clean: Tensor
    shown: Tensor
    labels: Tensor
    on_base: bool

    def to(self, device: torch.device) -> "Batch":
        return Batch(
            self.clean.to(device), self.shown.to(device), self.labels.to(device), self.on_base
        )


class Batches(Dataset[Batch]):
    """One process's part of each step's batch: every `processes`-th sample from `process` on."""

    def __init__(
        self, photos: Photos, styles: list[Item], recipe: Recipe, process: int, processes: int
    ) -> None:
        self.photos, self.styles, self.recipe = photos, styles, recipe
        self.places = range(process, recipe.batch, processes)
        self._epoch, self._order = -1, np.empty(0, int)
        self._plugins = LoadedPlugins()  # For a loader's workers.

    def __getitem__(self, step: int) -> Batch:
        step -= self.recipe.replay_at(step) * self.recipe.pool
        samples = [self._sample(step, place) for place in self.places]
        clean, shown, labels = (torch.from_numpy(np.stack(p)) for p in zip(*samples, strict=True))
        return Batch(clean, shown, labels, _evenly(step, self.recipe.transfer_share))

    def first_crops(self, count: int) -> Tensor:
        return torch.from_numpy(np.stack([self._sample(0, place)[0] for place in range(count)]))

    def _sample(self, step: int, place: int) -> tuple[np.ndarray, ...]:
        recipe, photos = self.recipe, self.photos
        earlier_batches = step // (recipe.pool * recipe.replays) * recipe.pool + step % recipe.pool
        number, size = earlier_batches * recipe.batch + place, recipe.size_at(step)
        epoch, turn = divmod(number, len(photos))
        if epoch != self._epoch:
            self._epoch = epoch
            self._order = np.random.default_rng([recipe.seed, 0, epoch]).permutation(len(photos))
        index, photo = read_from(photos.items, self._order[turn])
        random = np.random.default_rng([recipe.seed, 1, number])
        label = photos.encoded(index)
        item = photos.items[index]
        if recipe.kind == "robust":
            return *self._perturbed(item, photo, number, size, random), label
        clean = self._crop(item, photo, size, min(size / SIZE, 0.85), random)
        shown = clean.astype(np.float32)
        if recipe.kind == "adversarial":
            eps = recipe.eps_at(step, _evenly(step, recipe.transfer_share))
            shown += eps * (2 * random.random(clean.shape, np.float32) - 1)
        elif recipe.kind == "stylized" and _evenly(number, recipe.restyled_share):
            sources = photos.items if random.random() < recipe.photo_share else self.styles
            _, style = read_from(sources, int(random.integers(len(sources))))
            shown = restyle(clean, style, random, recipe.strength)
        return clean, shown.clip(0, 255), label

    def _crop(
        self, item: Item, photo: np.ndarray, size: int, least: float, random: np.random.Generator
    ) -> np.ndarray:
        """A stimulus stays whole: cut by the edge, a closed contour would be an open one."""
        shares = (1 if item.stimulus else least, 1)
        return random_crop(photo, size, shares, random, self.recipe.mirrors)

    def _perturbed(
        self, item: Item, photo: np.ndarray, number: int, size: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Strengths are defined on a whole frame, so a smaller crop is cut from it afterwards."""
        recipe = self.recipe
        clean = shown = self._crop(item, photo, SIZE, 0.75, random)
        if _evenly(number, recipe.perturbed_share):
            _, strengths = recipe.perturbations[random.integers(len(recipe.perturbations))]
            factors = strengths[random.integers(len(strengths))]
            state = DEFAULT.model_copy(update={**factors, "seed": int(random.integers(SEEDS))})
            if item.stimulus:  # Its own factors may be among them, so it is drawn again.
                clean, shown = photo, item.load().frame(state).pixels
            else:
                frame = photo_frame(photo if "fit" in factors else clean, state.fit)
                shown = perturbed(frame, state).pixels
        top, left = (round((SIZE - size) * random.triangular(0, 0.5, 1)) for _ in range(2))
        window = np.s_[top : top + size, left : left + size]
        return clean[window], shown[window].astype(np.float32)


def _evenly(number: int, share: float) -> bool:
    """True for that share of the numbers, evenly spaced."""
    return int((number + 1) * share) > int(number * share)
