"""A data set as the page uses it: its photos by number, each read in place."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any

from perturber.datasets import USUAL_FIT, DataSet, Item, LoadedItem
from perturber.datasets.file_names import valid_text
from perturber.disk import store
from perturber.errors import PerturberError
from perturber.pipeline import frame_of
from perturber.placement import annotate
from perturber.sources import Source, source_of
from perturber.state import DEFAULT, FACTORS, State
from perturber.tasks import Placement
from perturber.ui.messages.photos import PhotoPlace, SetInfo, Unit

GIVEN = "given"  # The key of the set that the server was started with.
# Each photo has its own, and an attack's overlay fits only one.
NOT_SHARED = ("photo", "stimulus", "object", "truth", "attack", "attack_strength")


def loose_notes(count: int) -> list[str]:
    return [f"Left out, since only the others have a label: {count:,} of the files."] * bool(count)


class PhotoSet:
    """`sample_of` is the number of photos that these were drawn from, if they are not all."""

    def __init__(
        self, key: str, dataset: DataSet, fit: str = USUAL_FIT, sample_of: int | None = None
    ) -> None:
        self.key, self.dataset, self.fit, self.sample_of = key, dataset, fit, sample_of
        self.title = "Sample of " * bool(sample_of) + valid_text(dataset.path.absolute().name)
        self.notices = loose_notes(len(dataset.loose))

    def __len__(self) -> int:
        return len(self.dataset)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {valid_text(item.name): number for number, item in enumerate(self.dataset.items)}

    @cached_property
    def unit(self) -> Unit:
        if self.dataset.items[0].stimulus:
            return "image"
        are_views = {bool(kind.items[0].view) for kind in self.kinds}
        return "picture" if len(are_views) > 1 else "view" if True in are_views else "photo"

    @cached_property
    def kinds(self) -> list[DataSet]:
        """A set of one item for each kind of source: the photos, and each mesh."""
        sound = [item for item in self.dataset.items if not item.problem] or self.dataset.items
        items = {dict(item.view).get("object"): item for item in sound}
        return [replace(self.dataset, items=(item,)) for item in items.values()]

    def sources(self, shared: State) -> list[Source]:
        """One of each kind. No file is read."""
        items = (kind.items[0] for kind in self.kinds)
        return [
            source_of(LoadedItem(its, b"" if its.path else None).state(shared)) for its in items
        ]

    @cached_property
    def ignored(self) -> list[str]:
        each = [
            {*source.ignored_factors(), *dict(kind.items[0].view)}
            for kind, source in zip(self.kinds, self.sources(DEFAULT), strict=True)
        ]
        return [*NOT_SHARED, *(name for name in FACTORS if all(name in its for its in each))]

    @contextmanager
    def reading(self, number: int, digest: str = "") -> Iterator[LoadedItem]:
        """An error in the block calls the photo by its name in the set, and not by its path."""
        if number >= len(self):
            raise PerturberError(f"There are only {len(self):,} photos.")
        item = self.dataset.items[number]
        try:
            loaded = item.load()
            if digest and digest != loaded.digest():
                raise PerturberError(f"{item.name} has changed since it was scored.")
            yield loaded
        except PerturberError as error:
            message = str(error).replace(str(item.path or item.name), item.name)
            if item.name not in message:  # The store knows only the file's own name.
                message = message.replace(item.name.rpartition("/")[2], item.name, 1)
            raise PerturberError(valid_text(message)) from None

    def show(self, number: int, shared: State, digest: str = "") -> tuple[State, PhotoPlace]:
        """The state that shows this photo. The store reads it in place, and takes no copy."""
        with self.reading(number, digest) as loaded:
            state = loaded.state(shared)
            if state.photo and loaded.item.path:
                store.lend(state.photo, loaded.item.path)
            if state.photo and loaded.item.annotation:
                loaded.frame(state)  # Refuses an annotation that does not suit the photo.
                clean = partial(_clean_placement, loaded.item, state.photo)
                annotate(state.photo, valid_text(state.truth), clean)
            frame_of(state)  # Damage shows only now. The tab's next frame finds it in the cache.
        item = loaded.item
        own: dict[str, Any] = {"photo": state.photo}
        own |= {"stimulus": state.stimulus, **dict(item.view)} if item.view else {}
        name, truth = valid_text(item.name), valid_text(state.truth)
        place = PhotoPlace(
            number=number, name=name, truth=truth, own=own, seed_offset=item.own_seed(0)
        )
        return state.model_copy(update={"truth": truth}), place

    def find(self, state: State) -> PhotoPlace | None:
        """The photo that the state shows. Once it is found, the store can read it."""
        items = self.dataset.items
        numbers = [number for number, item in enumerate(items) if _may_show(state, item)]
        # Only the seed tells two copies of a file apart.
        for number in sorted(numbers, key=lambda n: items[n].own_seed(0) != state.seed):
            with suppress(PerturberError), self.reading(number) as loaded:
                if loaded.state(DEFAULT).photo == state.photo:
                    return self.show(number, DEFAULT)[1]
        return None

    def info(self, state: State) -> SetInfo:
        return SetInfo(
            key=self.key,
            title=self.title,
            count=len(self),
            unit=self.unit,
            is_labelled=self.dataset.is_labelled,
            fit=self.fit,
            ignored=self.ignored,
            notices=self.notices,
            shown=self.find(state),
        )


@lru_cache(maxsize=4)
def _clean_placement(item: Item, photo: str, fit: str) -> Placement:
    return LoadedItem(item, store.get(photo)).placement(DEFAULT.replace(fit=fit))


def _may_show(state: State, item: Item) -> bool:
    if not state.photo:
        own = {"stimulus": "none", **dict(item.view)}
        return bool(item.view) and all(getattr(state, name) == own[name] for name in own)
    return item.name.endswith(store.describe(state.photo))
