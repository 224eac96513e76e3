"""Making sure that what a sweep or a search varies can change its frames."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product

import numpy as np

from perturber.datasets import DataSet
from perturber.errors import PerturberError
from perturber.pipeline import frame_of
from perturber.scene import Frame
from perturber.sources import source_of
from perturber.sources.effects import no_effect_notes, without_effect, without_effect_in_all
from perturber.state import State
from perturber.stimuli.settings import CONTOUR_FACTORS
from perturber.studies.sweep.axes import Axis

_ITEMS_IN_A_TRIAL = 3
_MOST_VALUES = 101


def check_effects(base: State, axes: Sequence[Axis]) -> list[str]:
    """Refuses an axis that cannot act anywhere along the others. Gives notes on lesser doubts."""
    states = _probe_states(base, axes)
    reasons = without_effect_in_all(states)
    _refuse_idle(axes, reasons, "would change nothing")
    notes = no_effect_notes(base, reasons) + idle_notes(base, axes)
    return notes + _trial_notes(axes, states, without_effect, [frame_of])


def check_effects_on(dataset: DataSet, base: State, axes: Sequence[Axis]) -> list[str]:
    """As `check_effects`, but each axis must be able to act on every item."""
    states = _probe_states(base, axes)
    reasons = dataset.without_effect(states)
    _refuse_idle(axes, reasons, "would not act on every item")
    if any(item.path for item in dataset.items):
        reasons.pop("fit", None)  # It acts on the photos, if not on the meshes beside them.
    sources = []
    for item in dataset.sample(_ITEMS_IN_A_TRIAL).items:
        with suppress(PerturberError):  # The survey names it.
            (loaded := item.load()).frame(base)
            sources.append(loaded.frame)
    trial = _trial_notes(axes, states, lambda state: dataset.without_effect([state]), sources)
    return no_effect_notes(base, reasons) + (trial if sources else [])


def _refuse_idle(axes: Sequence[Axis], reasons: dict[str, str], fault: str) -> None:
    if idle := next((axis.name for axis in axes if axis.name in reasons), None):
        raise PerturberError(f"Varying {idle} {fault}, since {reasons[idle]}.")


def _trial_notes(
    axes: Sequence[Axis],
    states: Sequence[State],
    idle_in: Callable[[State], dict[str, str]],
    sources: Sequence[Callable[[State], Frame]],
) -> list[str]:
    """Some cases, such as the hue of a grey photo, show only in the pixels."""
    notes, idle = [], [*map(idle_in, states)]
    for axis in [axis for axis in axes if len(axis.probes()) > 1]:
        starts = [state for state, its in zip(states, idle, strict=True) if axis.name not in its]
        trials = product(sources, starts[:1] + starts[-1:])
        if all(_all_alike(map(source, _along(axis, start))) for source, start in trials):
            notes.append(
                f"Varying {axis.name} changed no pixel in a trial, so a flat result says nothing "
                "about a model."
            )
    return notes


def idle_notes(base: State, axes: Sequence[Axis]) -> list[str]:
    """On axes that some of the sources ignore, or that act nowhere, as release 0.1 allowed."""
    states = _probe_states(base, axes)
    reasons = without_effect_in_all(states)
    for state in states:
        reasons |= source_of(state).ignored_factors()
    idle = [axis.name for axis in axes if axis.name in reasons]
    return [f"Varying {name} changes nothing where {reasons[name]}." for name in idle]


def truth_doubts(base: State, axes: Sequence[Axis]) -> list[str]:
    """Why the source's own truth may not hold all along the axes."""
    states = _probe_states(base, axes)
    for axis in (axis for axis in axes if axis.name in CONTOUR_FACTORS):  # Grey lies midway.
        states += [base.model_copy(update={axis.name: its}) for its in axis.values[:_MOST_VALUES]]
    states = [state for state in states if not state.truth]
    return list(dict.fromkeys(doubt for state in states for doubt in source_of(state).doubts()))


def _probe_states(base: State, axes: Sequence[Axis]) -> list[State]:
    """Along each axis, from where all the others are lowest and from where they are highest."""
    corners = [base.model_copy(update={a.name: a.probes()[end] for a in axes}) for end in (0, -1)]
    return [state for axis in axes for corner in corners for state in _along(axis, corner)]


def _along(axis: Axis, state: State) -> list[State]:
    return [state.model_copy(update={axis.name: value}) for value in axis.probes()]


def _all_alike(frames: Iterator[Frame]) -> bool:
    first = next(frames).pixels
    return all(np.array_equal(frame.pixels, first) for frame in frames)
