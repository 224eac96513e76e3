"""One entry of a data set, and its frames."""

import hashlib
import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from perturber.datasets.annotations import Annotation, Regions
from perturber.disk import store
from perturber.disk.files import read_file
from perturber.errors import PerturberError
from perturber.images import decode_file
from perturber.pipeline import frame_of, perturbed
from perturber.placement import placement_of, placement_on_photo
from perturber.scene import Frame
from perturber.sources import source_of
from perturber.sources.photo import photo_frame
from perturber.sources.stimulus import contour_of
from perturber.state import State
from perturber.stimuli.settings import Contour
from perturber.tasks import Placement

SEEDS = 100_000


@dataclass(frozen=True, slots=True)
class Item:
    """A photo at `path`, or else a `view` as factors: of a mesh, an object or a stimulus."""

    name: str  # Unique in its set, and the same on every machine, such as "dog/rex.jpg".
    label: str = ""  # As the user wrote it. Empty if it is unknown, or is the built-in object.
    path: Path | None = None
    view: tuple[tuple[str, Any], ...] = ()
    problem: str = ""  # Why the mesh at `path` cannot be read. It then has no views.
    annotation: Annotation | None = None  # Where a photo's true object lies.
    # Gives the photo of a torch Dataset as a file's bytes. Its `path` then only names it.
    read: Callable[[], bytes] | None = field(default=None, compare=False, repr=False)

    @property
    def shown(self) -> str:
        """For a message, from which the user must find the file."""
        return str(self.path or self.name)

    @property
    def stimulus(self) -> str:
        """The generated stimulus that it is, or nothing."""
        return dict(self.view).get("stimulus", "")

    def listing(self, digest: str | None) -> bytes:
        """Its part of its set's digest, given that of its content."""
        drawn = [self.annotation.digest()] if self.annotation else []
        return json.dumps([self.name, self.label, digest, *drawn]).encode()

    def own_seed(self, seed: int) -> int:
        """It follows from the name, so that a photo keeps its noise in any part of its set."""
        return (seed + self._offset()) % SEEDS

    def load(self) -> "LoadedItem":
        """Raises PerturberError if the file cannot be read. Damage shows only in `frame`."""
        if self.problem:
            raise PerturberError(self.problem)
        if self.read:  # Without it, or each job for a cluster would carry the whole Dataset.
            return LoadedItem(replace(self, read=None), self.read())
        return LoadedItem(self, read_file(self.path) if self.path else None)

    def _offset(self) -> int:
        return zlib.crc32(self.name.encode(errors="replace"))


@dataclass
class LoadedItem:
    """An item with its file's bytes, so that a cluster's worker needs no access to the file.

    In each method, `base` holds the factors that all items share.
    """

    item: Item
    data: bytes | None
    _by_fit: dict[str, Frame] = field(default_factory=dict, repr=False)
    _regions: dict[str, Regions] = field(default_factory=dict, repr=False)

    def state(self, base: State) -> State:
        """Renders as `frame` does, but for a photo only after `keep`."""
        photo = None if self.data is None else store.reference_to(self.data, self._file_name)
        return self._without_photo(base).model_copy(update={"photo": photo})

    def frame(self, base: State) -> Frame:
        state = self._without_photo(base)
        if self.data is None:
            return frame_of(state)
        self._fit(state.fit)
        return perturbed(self._by_fit[state.fit], state)

    def placement(self, base: State) -> Placement:
        """Where the true object lies in `frame`: by the renderer's mask, or the annotation."""
        state, annotation = self._without_photo(base), self.item.annotation
        if self.data is None:
            return placement_of(state)
        if not annotation:
            return placement_on_photo(state)

        def instance() -> np.ndarray:
            return self._regions_for(state.fit).instance

        def of_class() -> np.ndarray:
            return self._regions_for(state.fit).of_class

        return placement_on_photo(state, instance, of_class if annotation.has_masks else None)

    def why_no_class(self, base: State) -> str:
        """Why `base` leaves a stimulus in neither class, or nothing. No set's own settings do."""
        if not self.item.stimulus or contour_of(base) == Contour():
            return ""
        return source_of(self._without_photo(base)).why_no_class()

    def shows_object(self, fit: str) -> bool:
        """False if it has an annotation, and the fit crops the true object away."""
        return not self.item.annotation or self._regions_for(fit).is_in_view

    def digest(self) -> str:
        """Of a photo's file, or of a view's factors, among which is its mesh's digest."""
        data = repr(self.item.view).encode() if self.data is None else self.data
        return hashlib.sha256(data).hexdigest()

    def keep(self) -> None:
        """Copies a photo into the store."""
        if self.data is not None:
            store.put(self.data, self._file_name)

    def _fit(self, fit: str) -> None:
        """An annotation that does not suit the photo shows here, as damage to the photo does."""
        if fit not in self._by_fit:
            assert self.data is not None
            pixels = decode_file(self.data, self.item.path or Path(self.item.name))
            if drawn := self.item.annotation:
                size = pixels.shape[0], pixels.shape[1]
                self._regions[fit] = drawn.regions(self.data, self.item.shown, size, fit)
            self._by_fit[fit] = photo_frame(pixels, fit)

    def _regions_for(self, fit: str) -> Regions:
        self._fit(fit)
        return self._regions[fit]

    def _without_photo(self, base: State) -> State:
        item = self.item
        truth = "" if item.stimulus else item.label  # A stimulus knows its class, and may lose it.
        own = {"photo": None, "truth": truth, "seed": item.own_seed(base.seed)}
        return base.model_copy(update={"stimulus": "none"} | dict(item.view) | own)

    @property
    def _file_name(self) -> str:
        return self.item.name.rpartition("/")[2]
