"""The labelled photos of a fine-tune, and the crops taken from them."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from perturber.datasets import DataSet, Item, read_dataset
from perturber.datasets.truths import Truths
from perturber.errors import PerturberError
from perturber.images import decode_file
from perturber.images.fitting import resized
from perturber.labels import ClassGroup, Labels
from perturber.state import DEFAULT
from perturber.tasks import Classification, Task
from perturber.tasks.multi_label import LabelSet

SIZE = 224
_MOST_BAD_IN_A_ROW = 100
Truth = ClassGroup | LabelSet


@dataclass(frozen=True)
class Photos:
    """A label is a class. Where some mean more than one, each is a place in `truths` instead."""

    items: list[Item]
    labels: list[int]
    truths: tuple[Truth, ...] = ()
    outputs: int = 0  # The model's, if there are `truths`.

    def __len__(self) -> int:
        return len(self.items)

    @property
    def paths(self) -> list[Path]:
        return [*map(path_of, self.items)]

    def at(self, places: Iterable[int]) -> "Photos":
        chosen = list(places)
        items, labels = [self.items[i] for i in chosen], [self.labels[i] for i in chosen]
        return replace(self, items=items, labels=labels)

    def truth(self, place: int) -> Truth:
        label = self.labels[place]
        return self.truths[label] if self.truths else ClassGroup("", (label,))

    def encoded(self, place: int) -> np.ndarray:
        """Its class, or else a number for each output.

        Outputs of which one must be found share a number from 1. Those that must not be found have
        -1, and those that are not judged have 0.
        """
        if not self.truths:
            return np.array(self.labels[place])
        truth = self.truth(place)
        groups = truth.groups if isinstance(truth, LabelSet) else [truth.classes]
        is_exact = truth.is_exact if isinstance(truth, LabelSet) else True
        row = np.full(self.outputs, -is_exact)
        for number, group in enumerate(groups, 1):
            row[list(group)] = number
        return row

    def readable(self) -> "Photos":
        return self.at(n for n, item in enumerate(self.items) if pixels_or_none(item) is not None)


def path_of(item: Item) -> Path:
    return item.path or Path(item.name)


def read_from(items: Sequence[Item], first: int) -> tuple[int, np.ndarray]:
    """That image or the next readable one, and its place, so that a bad file ends no long run."""
    for step in range(min(len(items), _MOST_BAD_IN_A_ROW)):
        place = (first + step) % len(items)
        if (image := pixels_or_none(items[place])) is not None:
            return place, image
    raise PerturberError(f"Neither {items[first].shown} nor the images after it can be read.")


def pixels_or_none(item: Item) -> np.ndarray | None:
    if item.stimulus:
        return item.load().frame(DEFAULT).pixels.copy()
    try:
        return decode_file(item.load().data or b"", path_of(item))
    except PerturberError as error:
        report_once(str(error))
        return None


def digest_or_none(item: Item) -> str | None:
    """The SHA-256 of its file, as a scan keeps it. Training reports an unreadable one."""
    try:
        return item.load().digest()
    except PerturberError:
        return None


@cache
def report_once(problem: str) -> None:
    logging.getLogger(__name__).warning("Passed over: %s", problem)


def evenly_spaced(total: int, count: int) -> list[int]:
    """At most `count` places out of `total`. Photos are sorted by class, so these span them all."""
    count = min(count, total)
    return [place * total // count for place in range(count)]


def photos_in(dataset: DataSet) -> list[Item]:
    sound = (item for item in dataset.items if item.label and not item.problem)
    if found := [item for item in sound if item.stimulus or not item.view]:
        return found
    raise PerturberError(
        f"{dataset.path} has no class folders with images, such as n02099601/photo.jpg."
    )


def as_dataset(images: Path | DataSet) -> DataSet:
    return (
        images
        if isinstance(images, DataSet)
        else read_dataset(images, mixed_folders=False, for_training=True)
    )


def labelled(images: Path | DataSet, model_labels: Labels) -> Photos:
    return with_truths([as_dataset(images)], Classification("The model", model_labels))


def with_truths(datasets: Sequence[DataSet], task: Task) -> Photos:
    """Labels are read as a scan reads them, so `dog` may mean any breed."""
    items: list[Item] = []
    truths: list[Truth] = []
    for dataset in datasets:
        items += (own := photos_in(dataset))
        known = _truths_of(replace(dataset, items=tuple(own)), task)
        truths += [known[item.label] for item in own]
    classes = [its.classes for its in truths if isinstance(its, ClassGroup)]
    if classes and all(len(its) == 1 for its in classes):
        return Photos(items, [its[0] for its in classes])
    places = {truth: place for place, truth in enumerate(dict.fromkeys(truths))}
    outputs = len(getattr(task, "labels", ()))
    return Photos(items, [places[truth] for truth in truths], tuple(places), outputs)


def _truths_of(dataset: DataSet, task: Task) -> dict[str, Any]:
    if dataset.labels_are_indices:
        return dict(Truths.by_class(dataset, task, "The model").classes)
    known, folder = {}, dataset.path
    for label in dict.fromkeys(item.label for item in dataset.items):
        try:
            known[label] = task.target(label, partly=False)
        except PerturberError as error:
            place = f"{folder / label} is not named for a class."
            raise PerturberError(
                f"{place if folder.is_dir() else f'In {folder}:'} {error} "
                "`finetune labels` teaches a model new classes."
            ) from None
    return known


def random_crop(
    image: np.ndarray,
    size: int,
    shares: tuple[float, float],
    random: np.random.Generator,
    may_mirror: bool = True,
) -> np.ndarray:
    """A square whose side is a share, in the given range, of the shorter side; mirrored or not."""
    height, width = image.shape[:2]
    side = max(round(min(height, width) * np.exp(random.uniform(*np.log(shares)))), 1)
    # Triangular offsets favour the middle, where the object usually is.
    top, left = (
        round((length - side) * random.triangular(0, 0.5, 1)) for length in (height, width)
    )
    crop = resized(image[top : top + side, left : left + side], size)
    return cv2.flip(crop, 1) if random.random() < 0.5 and may_mirror else crop


def as_images(pixels: Tensor) -> Tensor:
    """N x H x W x 3 bytes as a model's input, laid out channels-last, which is quickest."""
    return pixels.permute(0, 3, 1, 2).to(torch.float32) / 255
