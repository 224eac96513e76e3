"""A list of items, and what can be asked of all of them."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from perturber.datasets.items import Item, LoadedItem
from perturber.disk import store
from perturber.sources.effects import without_effect_in_all
from perturber.state import BUILT_IN, DEFAULT, State
from perturber.stimuli.settings import CONTOUR_FACTORS

USUAL_FIT = "imagenet"
_EACH_ITEM = "each item of a data set has its own"


@dataclass(frozen=True)
class DataSet:
    """Either every item has a truth, or none has. No photo is read until it is needed."""

    path: Path  # The folder or list that the user named.
    items: tuple[Item, ...]
    is_labelled: bool
    loose: tuple[Path, ...] = ()  # Files that are left out, since only the others have a label.
    notes: tuple[str, ...] = ()  # What every result must say of it.
    # Of a torch Dataset:
    classes: tuple[str, ...] = ()  # In its own order.
    labels_are_indices: bool = False  # They are bare numbers, which count a model's outputs.
    side: int | None = None  # That of its images, if they are squares of one size.

    def __len__(self) -> int:
        return len(self.items)

    def without_effect(self, states: Sequence[State]) -> dict[str, str]:
        """The factors that cannot act on some item in any of these states, each with the reason."""
        reasons: dict[str, str] = {}
        kinds = {dict(item.view).get("object"): item for item in self.items if not item.problem}
        for item in kinds.values():
            stand_in = LoadedItem(item, b"" if item.path else None)
            reasons |= {name: _why_own(item, name) for name, _ in item.view}
            # The gap acts on a pair of twins, though only on the open one.
            opened = {"stimulus_class": 0}
            shown = (stand_in.state(state).model_copy(update=opened) for state in states)
            reasons |= without_effect_in_all(shown)
        return reasons | dict.fromkeys(("photo", "stimulus", "object", "truth"), _EACH_ITEM)

    def why_no_class(self, state: State) -> str:
        """Why some stimulus has no class in this state, to follow "since", or nothing."""
        stimuli = (item for item in self.items if self.is_labelled and item.stimulus)
        return next(filter(None, (item.load().why_no_class(state) for item in stimuli)), "")

    def sample(self, count: int, seed: int = 0) -> "DataSet":
        """At most that many items, with each class in proportion, and in their present order."""
        if count >= len(self):
            return self
        by_class = defaultdict(list)
        for item in self.items:
            by_class[class_of(item)].append(item)
        shuffled = [
            item
            for name in sorted(by_class, key=lambda name: _lot(name, seed))
            for item in sorted(by_class[name], key=lambda item: _lot(item.name, seed))
        ]
        chosen = {shuffled[(2 * n + 1) * len(self) // (2 * count)].name for n in range(count)}
        return self.only(chosen)

    def only(self, names: Iterable[str]) -> "DataSet":
        wanted = set(names)
        return replace(self, items=tuple(item for item in self.items if item.name in wanted))

    def references(self) -> list[str]:
        """The stored meshes that its views show."""
        values = (value for item in self.items for _, value in item.view)
        return list(dict.fromkeys(filter(store.is_reference, values)))


def with_fit(state: State, fit: str | None = None) -> State:
    """`state` with the fit that is asked for, or else its own, or else the usual one.

    The default of a state counts as its own only where it was given, as in State(fit="square").
    """
    given = state.model_fields_set
    if fit is None and state.fit == DEFAULT.fit and ("fit" not in given or given >= {*BUILT_IN}):
        fit = USUAL_FIT
    return state if fit is None else state.replace(fit=fit)


def class_of(item: Item) -> str:
    """Its label, or else the built-in object that it shows, or else nothing."""
    shown = dict(item.view).get("object", "")
    return item.label or ("" if store.is_reference(shown) else shown)


def _why_own(item: Item, factor: str) -> str:
    if not item.stimulus:
        return "each view of a mesh has its own"
    if factor in CONTOUR_FACTORS:
        return "this set gives each pair its own, unlike the set contour-fixed"
    return _EACH_ITEM


def _lot(name: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest()
