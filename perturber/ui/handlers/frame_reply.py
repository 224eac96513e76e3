"""From a state and a view to the one binary message that repaints the page.

The message is a little-endian uint32 length, that much JSON of a FrameReply, the frame's RGB
bytes, and then each row's maps as int8, where ±127 is the neuron's scale and -128 is not a number.
The scene alone has the JSON of a SceneReply, and no maps.
"""

import math
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from perturber.disk import store
from perturber.errors import PerturberError
from perturber.explain.depiction import DEPICTED, Depiction, depict
from perturber.explain.depiction.headings import heading_of, rule_of
from perturber.explain.ranking import strongest
from perturber.export.frames import SavedFrame, decode_frame
from perturber.export.links import encode_link
from perturber.model_set import ModelSet
from perturber.nets.runner import ModelOutput
from perturber.pipeline import frame_of, occluder_width
from perturber.sources import source_of
from perturber.sources.effects import without_effect
from perturber.sources.stimulus import StimulusSource
from perturber.state import State
from perturber.studies.search.failures import usual_factors
from perturber.tasks import Answer, Target
from perturber.truth import known_reference
from perturber.ui.handlers.helpers import as_url, with_usable_truth
from perturber.ui.messages import tasks
from perturber.ui.messages.live import FrameReply, FrameSpec, RowAnswer, SceneReply, ShownStimulus
from perturber.ui.models.displayed import DisplayedModel
from perturber.ui.view import Row, View

_NOT_A_NUMBER = -128


def shown_frame(state: State, saved: str | None) -> tuple[SavedFrame, str | None]:
    """The frame on the page and, if that is an opened frame's own pixels, the reason."""
    if saved:
        frame = _opened(saved)
        if frame.state.model_copy(update={"truth": state.truth}) == state:
            return replace(frame, state=state), frame.difference()
    return SavedFrame(state, frame_of(state).pixels), None


def pinned_frame(pinned: FrameSpec | None) -> SavedFrame | None:
    """None too if its files have gone. A row names its reference, so it will not mislead."""
    with suppress(PerturberError):
        return shown_frame(pinned.state, pinned.saved)[0] if pinned else None
    return None


@lru_cache(maxsize=4)
def _opened(reference: str) -> SavedFrame:
    return decode_frame(store.get(reference), store.describe(reference))


def scene_reply(state: State, view: View) -> bytes:
    frame, difference = shown_frame(state, view.saved)
    return _message(SceneReply(**_of_the_scene(state, view, difference)), frame)


def reply_to(
    shown: tuple[SavedFrame, str | None],
    view: View,
    displayed: Sequence[DisplayedModel],
    models: ModelSet,
    finished: Callable[[str], None] = lambda stage: None,
    pinned: FrameSpec | None = None,
) -> bytes:
    """`shown` is what `shown_frame` gives. `finished` hears of each stage, to time it."""
    frame, difference = shown
    state = frame.state
    outputs = models(frame.pixels)
    pin = pinned_frame(pinned) if any(task.kind == "embedding" for task in models.tasks) else None
    depictions = [depict(model.run, frame, pin) for model in displayed]  # It has just seen it.
    finished("models")

    truths, truth_problem = _truths(state, models)
    channels_of: dict[str, tuple[int, ...]] = {}
    rows, answers, maps = [], [], []
    each = zip(view.rows, displayed, outputs, truths, depictions, strict=True)
    for row, model, output, truth, depiction in each:
        if model.base not in channels_of:
            channels_of[model.base] = _channels(row, model, output)
        channels = list(channels_of[model.base])
        chosen, scales = output.maps[model.layer][channels], model.scales[channels]
        levels = np.rint(chosen * (127 / scales[:, None, None])).clip(-127, 127)
        maps.append(np.where(np.isfinite(chosen), levels, _NOT_A_NUMBER).astype(np.int8).tobytes())
        rows.append(
            Row(model=row.model, layer=model.layer, channels=tuple(channels), prompts=model.prompts)
        )
        answers.append(_row_answer(model, output.answer, truth, depiction, chosen, scales))
    view = view.model_copy(
        update={"rows": tuple(rows), "saved": view.saved if difference else None}
    )
    reply = FrameReply(
        **_of_the_scene(state, view, difference),
        view=view,
        related=displayed[0].base == displayed[1].base,
        approximate=[a is not b.run for a, b in zip(models.runners, displayed, strict=True)],
        rows=answers,
        truth_problem=truth_problem,
    )
    message = _message(reply, frame, *maps)
    finished("encode")
    return message


def _of_the_scene(state: State, view: View, difference: str | None) -> dict[str, Any]:
    return {
        "link": encode_link(state, view.link_fields()),
        "difference": difference,
        "stimulus": _stimulus(state),
        "without_effect": without_effect(state),
        "ignored": list(source_of(state).ignored_factors()),
        "searched": usual_factors(state),
        # An opened frame may show a mesh that is not here.
        "occluder_width": state.occluder_size if difference else occluder_width(state),
    }


def _message(reply: SceneReply, frame: SavedFrame, *maps: bytes) -> bytes:
    text = reply.model_dump_json().encode()
    return b"".join([struct.pack("<I", len(text)), text, frame.pixels.tobytes(), *maps])


def _truths(state: State, models: ModelSet) -> tuple[Sequence[Target | None], str]:
    """A truth that no model knows does not refuse the frame, since the next model may know it."""
    try:
        return known_reference(state, models).targets, ""
    except PerturberError as error:
        problem = str(error) if with_usable_truth(state, models.tasks).truth else ""
        return [None] * len(models.names), problem


def _stimulus(state: State) -> ShownStimulus | None:
    if not isinstance(source := source_of(state), StimulusSource):
        return None
    return ShownStimulus(classes=[*source.classes], truth=source.known_class, rule=source.rule)


def _channels(row: Row, model: DisplayedModel, output: ModelOutput) -> tuple[int, ...]:
    count = len(model.scales)
    if beyond := [channel for channel in row.channels if channel >= count]:
        raise PerturberError(f"{model.layer} has channels 0 to {count - 1}, not {beyond[0]}.")
    return row.channels or strongest(output.maps[model.layer])


def _row_answer(
    model: DisplayedModel,
    answer: Answer,
    truth: Target | None,
    depiction: Depiction | None,
    maps: np.ndarray,
    scales: np.ndarray,
) -> RowAnswer:
    peaks = np.where(np.isfinite(maps), maps, np.nan).max(axis=(1, 2)).tolist()
    task = model.run.task
    if task.kind in DEPICTED:
        right = depiction.right if depiction else None
    else:
        right = answer.is_right(truth) if truth and answer.is_number else None
    return RowAnswer(
        kind=task.kind,
        measures=task.measures,
        heading=heading_of(task),
        rule=rule_of(task),
        is_number=answer.is_number,
        depiction=_as_message(depiction) if depiction else None,
        share_seen=model.run.share_seen,
        top=answer.top() if answer.is_number else [],
        truth=truth.name if truth else None,
        right=right,
        layers=model.layers,
        slower=model.run.is_slower,
        size=maps.shape[1:],
        peaks=[None if math.isnan(peak) else peak for peak in peaks],
        scales=scales.tolist(),
    )


def _as_message(depiction: Depiction) -> tasks.Depiction:
    overlay = "" if depiction.overlay is None else as_url(depiction.overlay)
    return tasks.Depiction.model_validate(vars(depiction) | {"overlay": overlay})
