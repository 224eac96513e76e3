"""One neuron's references and queries, from the photo index and its feature visualisations."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np

from perturber.datasets import read_dataset
from perturber.datasets.file_names import valid_text
from perturber.errors import PerturberError, note
from perturber.explain.features import Direction, Style
from perturber.explain.gallery import picture_of
from perturber.explain.index import Index
from perturber.explain.photo_folder import PhotoFolder, read_photo
from perturber.explain.portrait import portrait_of
from perturber.nets.classifier import Classifier
from perturber.nets.runner import respond_eagerly
from perturber.people.balancing import Thing, shuffled
from perturber.people.pictures import decoded, id_of, lossy
from perturber.people.settings import Materials

_ALL = 10**9
_PHOTOS_FOR_AN_EXTREME = 4  # So the strong ones come from about the top quarter, at worst.


class Neuron(NamedTuple):
    layer: str
    channel: int

    def __str__(self) -> str:
        return f"{self.layer}:{self.channel}"


class Photo(NamedTuple):
    name: str
    data: bytes  # As the page has it.


class Unusable(PerturberError):
    """A neuron for which the question has no answer."""


class NeuronPictures:
    """The photos are split at random, so that no query is a reference of any neuron."""

    def __init__(
        self, model: Classifier, images: Path, references: int, queries: int, materials: Materials
    ) -> None:
        """Each neuron needs that many `references` and `queries` at each extreme."""
        dataset = read_dataset(images, labels=False, mixed_folders=False)
        paths = [item.path for item in dataset.items if item.path]
        self._needed = _PHOTOS_FOR_AN_EXTREME * (references + queries)
        self._check_count(len(paths), images)
        folder = PhotoFolder(images, () if dataset.path.is_dir() else paths)
        self._model, self._folder, self._index = model, folder.folder, Index(folder, model)
        task = materials.bar.add_task("Indexing photos", total=None)
        for done, total, problems in self._index.build(model):
            materials.bar.update(task, completed=done, total=total or None)
            for problem in problems:
                note(f"Passed over: {problem}")
        self.count = done
        self._check_count(done, images)
        self._references, self._queries = references, queries
        everything = shuffled(sorted(folder.files(lambda _: None)), materials.random)
        self._for_queries = set(everything[: len(everything) * queries // (references + queries)])
        self._owners: dict[str, Path] = {}

    def _check_count(self, count: int, images: Path) -> None:
        if count < self._needed:
            raise PerturberError(
                f"This needs {self._needed:,} photos, and {images} has {count:,} that can be "
                "used. Give more, or take fewer participants, trials or references."
            )

    def references(self, neuron: Neuron, direction: Direction) -> list[Photo]:
        """The most extreme first."""
        photos = self._ranked(neuron, direction, for_queries=False)
        return _enough(neuron, photos, self._references)

    def visualisations(self, neuron: Neuron, direction: Direction, count: int) -> list[Photo]:
        """Each from its own seed, and repeated to the scale of the photos."""
        made = []
        for seed in range(count):
            picture = picture_of(self._model, *neuron, Style("fourier", direction, seed))
            if picture.dead:
                raise Unusable(f"{neuron} is dead, so it has no feature visualisations.")
            made.append(Photo(f"visualisation {seed}", lossy(picture.as_frame())))
        return made

    def photo_pairs(self, neuron: Neuron, random: Random) -> list[tuple[Photo, Photo]]:
        """A strong photo and a weak one, in random order of rank."""
        ranked = (self._ranked(neuron, end, for_queries=True) for end in ("max", "min"))
        pairs = (pair for pair in zip(*ranked, strict=False) if self._is_ordered(neuron, *pair))
        return shuffled(_enough(neuron, pairs, self._queries), random)

    def occlusion_pairs(self, neuron: Neuron, random: Random) -> list[tuple[Photo, Photo]]:
        """A strong photo, occluded where that leaves the highest response and the lowest."""
        photos = self._ranked(neuron, "max", for_queries=True)
        pairs = (self.occlusions(neuron, photo) for photo in photos)
        ordered = (pair for pair in pairs if self._is_ordered(neuron, *pair))
        return shuffled(_enough(neuron, ordered, self._queries), random)

    def occlusions(self, neuron: Neuron, photo: Photo) -> tuple[Photo, Photo]:
        portrait = portrait_of(self._model, *neuron, decoded(photo.data), None)
        return (
            Photo(photo.name, lossy(portrait.highest.pixels)),
            Photo(photo.name, lossy(portrait.lowest.pixels)),
        )

    def _ranked(self, neuron: Neuron, direction: Direction, for_queries: bool) -> Iterator[Photo]:
        most, least, responses = self._index.extremes(*neuron, _ALL)
        if np.ptp(responses) <= 1e-5 * abs(responses).max():
            raise Unusable(f"{neuron} responds alike to all the photos.")
        for path in most if direction == "max" else least:
            if (path in self._for_queries) == for_queries:
                with suppress(PerturberError):  # It has gone since it was indexed.
                    data = lossy(read_photo(path))
                    # Of a photo's copies, only the first to be met is ever used.
                    if self._owners.setdefault(id_of(data), path) == path:
                        yield Photo(valid_text(path.relative_to(self._folder).as_posix()), data)

    def _is_ordered(self, neuron: Neuron, higher: Photo, lower: Photo) -> bool:
        """On the pixels that participants see, which JPEG has changed a little."""
        high, low = (
            respond_eagerly(self._model, decoded(photo.data), [neuron.layer])
            .maps[neuron.layer][neuron.channel]
            .mean()
            for photo in (higher, lower)
        )
        return bool(high - low > 1e-5 * max(abs(high), abs(low)))


def _enough(neuron: Neuron, things: Iterator[Thing], count: int) -> list[Thing]:
    if len(found := list(islice(things, count))) < count:
        raise Unusable(f"Too few different photos tell the responses of {neuron} apart.")
    return found
