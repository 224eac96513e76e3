"""What the handlers of a tab's requests share."""

import asyncio
import base64
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from perturber.factors import Backdrop, Number, Subject
from perturber.images import as_png
from perturber.placement import placement_of
from perturber.sources.effects import no_effect_notes, without_effect
from perturber.state import FACTORS, State
from perturber.studies.sweep.axes import Axis, axis_of, evenly
from perturber.tasks import Task
from perturber.tasks.regions import RegionTask
from perturber.truth import NO_TRUTH
from perturber.ui.messages.live import Range

Result = TypeVar("Result")


async def run_in(pool: Executor | None, work: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.get_running_loop().run_in_executor(pool, work, *arguments)


def other_notes(notes: list[str], state: State) -> list[str]:
    """Without the caveat, which has its own field, and what the page's controls show anyway."""
    shown = [NO_TRUTH, *no_effect_notes(state, without_effect(state))]
    return [note for note in notes if note not in shown]


def with_usable_truth(state: State, tasks: Iterable[Task]) -> State:
    """Without a photo's label, if it is of use to none of these. Their rows pass over it too."""
    return state if can_use_truth(state, tasks) else state.model_copy(update={"truth": ""})


def can_use_truth(state: State, tasks: Iterable[Task]) -> bool:
    placement = placement_of(state)

    def can_use(task: Task) -> bool:
        if isinstance(task, RegionTask):
            return task.knows_place(placement)
        return task.kind != "embedding"

    return any(map(can_use, tasks))


def axis_along(factor: Range, points: int) -> Axis:
    """At most that many points of a number's range, or else all of the factor's options."""
    name = factor.name
    declared = FACTORS.get(name)
    if not isinstance(declared, Number):
        return axis_of(name)
    low, high = axis_of(name, f"{factor.low}:{factor.high}").span or (0, 0)
    if declared.whole:
        step = -(-int(high - low) // (points - 1))
        return axis_of(name, range(int(low), int(high) + 1, step))
    return evenly(name, low, high, points)


def with_own_value(axis: Axis, state: State) -> Axis:
    """The user's mesh, image or colour is among no factor's options, but it is in the menu."""
    own = getattr(state, axis.name)
    if not isinstance(FACTORS[axis.name], Subject | Backdrop) or own in axis.values:
        return axis
    return Axis(axis.name, (*axis.values, own))


def as_url(pixels: np.ndarray) -> str:
    return f"data:image/png;base64,{base64.b64encode(as_png(Image.fromarray(pixels))).decode()}"
