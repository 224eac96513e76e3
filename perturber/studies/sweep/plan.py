"""The states of a sweep. Each follows from its number alone, so any of them can be made first."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from perturber.disk import store
from perturber.errors import PerturberError
from perturber.factors import Number
from perturber.perturb.plugins.fingerprints import full_records
from perturber.state import (
    BUILT_IN,
    DEFAULT,
    OBJECTS,
    SUBJECT_FACTORS,
    State,
    factor_of,
    plugin_amounts,
    subject_of,
)
from perturber.studies.sweep.axes import MOST_STATES, Axis, too_many


@dataclass(frozen=True)
class Plan:
    """A grid, in which the last axis changes fastest, or else that many random `samples`."""

    base: State
    axes: tuple[Axis, ...]
    samples: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_distinct(self.axes)
        if self.samples is not None and self.samples < 1:
            raise PerturberError("Take at least one sample.")
        if not 0 <= self.seed < 2**32:
            raise PerturberError(f"The seed must be from 0 to {2**32 - 1}.")
        for axis in self.axes:
            if axis.span and self.samples is None:
                low, high = axis.span
                raise PerturberError(
                    f"A grid needs a count for {axis.name}, as in {axis.name}={low:g}:{high:g}:9. "
                    "Only random samples go without."
                )
        if self.size > MOST_STATES:
            raise too_many(self.size)

    @property
    def size(self) -> int:
        return self.samples or math.prod(len(axis.values) for axis in self.axes)

    @property
    def plugins(self) -> list[str]:
        """The names of the user's own perturbations that its states use."""
        return sorted({*plugin_amounts(self.base), *(a.name for a in self.axes)} - {*BUILT_IN})

    def changes(self, number: int) -> dict[str, Any]:
        if self.samples:
            # NumPy has frozen RandomState's numbers, so a seed keeps its samples.
            random = np.random.RandomState([self.seed, number])
            return {axis.name: _drawn(axis, random) for axis in self.axes}
        places = np.unravel_index(number, [len(axis.values) for axis in self.axes])
        return {axis.name: axis.values[at] for axis, at in zip(self.axes, places, strict=True)}

    def state(self, number: int) -> State:
        values = self.base.model_dump() | self.changes(number)
        return self._for_its_subject(State.from_references(values, self.plugins))

    def subjects(self) -> dict[str, State]:
        """Each photo or object that its states show, with the base state as it would show it."""
        return {key: self._for_its_subject(state) for key, state in self._subjects.items()}

    def _for_its_subject(self, state: State) -> State:
        if self._rights_built_in_objects and state.object in OBJECTS:
            state = state.model_copy(update={"up_axis": DEFAULT.up_axis})
        return self._with_own_truth(state)

    @cached_property
    def _rights_built_in_objects(self) -> bool:
        """The up axis of the user's mesh is about that mesh, and would tip the others over."""
        varied = {axis.name: axis.values for axis in self.axes}
        is_turned = store.is_reference(self.base.object) and self.base.up_axis != DEFAULT.up_axis
        has_built_in = any(value in OBJECTS for value in varied.get("object", ()))
        return is_turned and has_built_in and "up_axis" not in varied

    def _with_own_truth(self, state: State) -> State:
        """A truth is about the base's subject, unless that is a default that no state shows."""
        own = subject_of(self.base)
        is_for_all = own in OBJECTS and own not in self._subjects
        keeps_it = is_for_all or subject_of(state) == own
        return state if keeps_it else state.model_copy(update={"truth": ""})

    @cached_property
    def _subjects(self) -> dict[str, State]:
        axes = {axis.name: axis.probes() for axis in self.axes if axis.name in SUBJECT_FACTORS}
        changes = (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))
        states = (self.base.model_copy(update=change) for change in changes)
        return {subject_of(state): state for state in states}

    def record(self) -> dict[str, Any]:
        record: dict[str, Any] = {
            "state": self.base.model_dump(),
            "vary": [asdict(axis) for axis in self.axes],
            "samples": self.samples,
            "seed": self.seed,
        }
        if self._rights_built_in_objects:  # So that a folder with tipped ones is not resumed.
            record["built_in_up_axis"] = DEFAULT.up_axis
        return record | ({"plugins": full_records(self.plugins)} if self.plugins else {})

    def references(self) -> list[str]:
        """The stored files that its states need."""
        values = [*dict(self.base).values(), *(v for axis in self.axes for v in axis.values)]
        return list(dict.fromkeys(filter(store.is_reference, values)))


def check_distinct(axes: Sequence[Axis]) -> None:
    names = [axis.name for axis in axes]
    if not names:
        raise PerturberError("Vary at least one factor, such as yaw=-70:70:7.")
    for name in names:
        if names.count(name) > 1:
            raise PerturberError(f"{name} is varied more than once.")


def _drawn(axis: Axis, random: np.random.RandomState) -> Any:
    factor = factor_of(axis.name)
    if not axis.span:
        return axis.values[random.randint(len(axis.values))]
    if isinstance(factor, Number) and factor.whole:
        return int(random.randint(int(axis.span[0]), int(axis.span[1]) + 1))
    return float(random.uniform(*axis.span))
