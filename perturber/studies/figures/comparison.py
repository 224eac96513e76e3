"""The page's comparison as one figure: the frame, and each model's neurons and answer."""

import re
import textwrap
from collections.abc import Collection, Sequence
from itertools import cycle
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from perturber.disk import store
from perturber.explain.depiction import DEPICTED, Depiction
from perturber.explain.depiction.headings import heading_of, rule_of
from perturber.explain.depiction.neighbours import Neighbour
from perturber.explain.features import Style, check_neuron
from perturber.explain.gallery import picture_of
from perturber.export.frames import SavedFrame
from perturber.nets.classifier import Classifier
from perturber.nets.runner import respond_eagerly
from perturber.sources import source_of
from perturber.sources.effects import without_effect
from perturber.state import DEFAULT, SUBJECT_FACTORS, State
from perturber.studies.figures.colours import MODEL_COLOURS, QUIET, RESPONSE_COLOURS, RULE, TRACK
from perturber.studies.figures.depictions import KEY, PICTURE, draw_picture, draw_readings
from perturber.studies.figures.drawing import drawing, encoded
from perturber.studies.figures.placing import image, place, shortened, write
from perturber.tasks import Answer, Task

# In inches. At 224 dots an inch, each of the frame's pixels is a whole number of dots.
_MARGIN, _GAP, _ROW, _CELL, _TOP_FIVE, _FRAME, _CAPTION = 0.15, 0.25, 1.5, 0.62, 2.1, 3.0, 0.45
_PER_LINE = 4
_LONE_MAP, _PROMPTS = 0.95, 3.0  # The widths of a neuron without a picture, and of prompts.
_LEGEND, _LEAST_WIDTH = 0.42, 3.3
_LOGIT_AXIS = (-10, 20)  # As on the page.
_RESPONSES = LinearSegmentedColormap.from_list("responses", RESPONSE_COLOURS).with_extremes(
    bad=RULE
)


class Neuron(NamedTuple):
    name: str
    picture: np.ndarray | None
    response: np.ndarray  # Its map.
    scale: float  # The response that is drawn in full red.
    is_rectified: bool = True


class Side(NamedTuple):
    """What the figure shows of one model."""

    model: str
    neurons: list[Neuron]
    answer: Answer
    task: Task
    depiction: Depiction | None = None
    neighbours: Sequence[Neighbour] = ()


def side_of(
    model: Classifier,
    frame: np.ndarray,
    layer: str,
    channels: Sequence[int],
    scales: np.ndarray,
    style: Style,
) -> Side:
    answer, maps = respond_eagerly(model, frame, [layer])
    # As in the page's row. For the other tasks' networks they would take minutes.
    has_pictures, neurons = model.task.kind not in (*DEPICTED, "prompts"), []
    for channel in channels:
        check_neuron(model, layer, channel)
        picture = picture_of(model, layer, channel, style).pixels if has_pictures else None
        name, response = f"{layer}:{channel}", maps[layer][channel]
        neurons.append(Neuron(name, picture, response, scales[channel], model.is_rectified(layer)))
    return Side(model.name, neurons, answer, model.task)


def draw_comparison(
    frame: SavedFrame,
    sides: Sequence[Side],
    kind: str,
    scores: Literal["probability", "logit"] = "probability",
    hidden: Collection[str] = (),
    pinned: State | None = None,
) -> bytes:
    """`hidden` may name the page's panels "scene" and "predictions"."""
    cells = max(len(side.neurons) for side in sides)
    per_line, lines = min(cells, _PER_LINE), max(-(-cells // _PER_LINE), 1)
    answers = "predictions" not in hidden
    depicted = answers and any(side.depiction for side in sides)
    # The other tasks' answers have a heading, and a picture or a rule.
    room = 0.22 + PICTURE + KEY if depicted else _ROW + 0.45 * any(rule_of(s.task) for s in sides)
    row = max(_ROW + (lines - 1) * (_CELL + 0.22), room)
    scene = 0 if "scene" in hidden else _FRAME
    neurons_left = _MARGIN + (scene and scene + _GAP)
    cell = 2 * _CELL if any(n.picture is not None for s in sides for n in s.neurons) else _LONE_MAP
    top_left = neurons_left + per_line * (cell + 0.12) + (0.12 if cells else 0)
    top_five = (_PROMPTS if any(s.task.kind == "prompts" for s in sides) else _TOP_FIVE) * answers
    body = max(scene, row * len(sides)) + (_LEGEND if cells else 0)
    right = top_left + top_five + (_GAP + PICTURE) * depicted
    width = max(right, neurons_left + _LEAST_WIDTH * bool(cells)) + _MARGIN
    with drawing(max(width, _LEAST_WIDTH), body + _CAPTION + 2 * _MARGIN) as figure:
        if scene:
            image(figure, frame.pixels, _MARGIN, _MARGIN, scene)
        for number, (side, colour) in enumerate(zip(sides, cycle(MODEL_COLOURS))):
            top = _MARGIN + number * row
            write(figure, side.model, neurons_left, top, size=11, weight="bold", color=colour)
            if not all(_fits(neuron, cell) for neuron in side.neurons):
                layer = side.neurons[0].name.rpartition(":")[0]
                write(figure, layer, neurons_left, top + 0.24, size=7, color=QUIET)
            for at, neuron in enumerate(side.neurons):
                left = neurons_left + at % per_line * (cell + 0.12)
                _neuron(figure, neuron, left, top + 0.42 + at // per_line * (_CELL + 0.22), cell)
            if answers:
                _answer(figure, side, (top_left, top + 0.22), top_five, scores == "logit", colour)
            if answers and side.depiction:
                draw_picture(figure, frame.pixels, side.depiction, right - PICTURE, top + 0.22)
        bottom = _MARGIN + body
        if cells:
            rectified = all(neuron.is_rectified for side in sides for neuron in side.neurons)
            _legend(figure, neurons_left, bottom - _LEGEND + 0.04, rectified)
        caption = f"{_described(frame.state)}."
        if pinned and answers and any(side.task.kind == "embedding" for side in sides):
            caption += f" Pinned: {_described(pinned)}."
        if answers and not all(side.depiction for side in sides):
            caption += f" {'Bars of classes' if depicted else 'Bars'} show the {scores}."
        caption = textwrap.fill(caption, int(figure.get_figwidth() * 16), max_lines=3)
        write(figure, caption, _MARGIN, bottom + 0.08, size=8, color=QUIET)
        return encoded(figure, kind, dpi=224)


def _answer(
    figure: Figure,
    side: Side,
    corner: tuple[float, float],
    width: float,
    as_logits: bool,
    colour: str,
) -> None:
    left, top = corner
    if side.task.kind != "classes":
        write(figure, heading_of(side.task).upper(), left, top, size=7, color=QUIET)
        top += 0.12
    if side.depiction:
        draw_readings(figure, side.depiction, side.neighbours, (left, top), width, colour)
        return
    axes = place(figure, left, top, width, 1.2)
    _top_five(axes, side.answer, as_logits, colour, round(24 * width / _TOP_FIVE))
    # Its first sentence says how to read the bars. The others are about truths.
    rule = textwrap.fill(re.split(r"(?<=\.) ", rule_of(side.task))[0], int(width * 19))
    write(figure, rule, left, top + 1.24, size=7, color=QUIET)


def _neuron(figure: Figure, neuron: Neuron, left: float, top: float, width: float) -> None:
    middle, limits = left + width / 2, (-neuron.scale, neuron.scale)
    if neuron.picture is not None:
        image(figure, neuron.picture, left, top, _CELL)
    start = middle - _CELL / 2 * (neuron.picture is None)
    image(figure, neuron.response, start, top, _CELL, cmap=_RESPONSES, clim=limits)
    scale = f"±{neuron.scale:.3g}" if np.isfinite(neuron.response).all() else "not a number"
    name = neuron.name if _fits(neuron, width) else neuron.name.rpartition(":")[2]
    write(figure, f"{name}  {scale}", middle, top + _CELL + 0.04, size=7, ha="center")


def _fits(neuron: Neuron, width: float) -> bool:
    """A layer of transformers may have a name of fifty characters, which then goes above."""
    return len(neuron.name.rpartition(":")[0]) <= width * 20 - 12


def _legend(figure: Figure, left: float, top: float, rectified: bool) -> None:
    ramp = np.linspace(0, 1, 255)[None]
    place(figure, left + 0.14, top + 0.02, 1.0, 0.09).imshow(ramp, _RESPONSES, aspect="auto")
    for sign, across in (("−", left), ("+", left + 1.18)):
        write(figure, sign, across, top, size=8)
    about = f"Response{' before the ReLU' * rectified}. Full colour is the ± under each map."
    write(figure, about, left, top + 0.17, size=7, color=QUIET)


def _top_five(axes: Axes, answer: Answer, as_logits: bool, colour: str, room: int) -> None:
    low, high = _LOGIT_AXIS if as_logits else (0, 1)
    axes.set(xlim=(low, high), ylim=(5, 0))
    if not answer.is_number:
        axes.text(low, 0.6, "Its answer is not a number.", size=8.5)
        return
    for rank, (_, label, probability, logit) in enumerate(answer.top()):
        look: dict[str, Any] = {"size": 8.5, "weight": "normal" if rank else "bold"}
        value = f"{logit:.2f}".replace("-", "−") if as_logits else f"{probability:.1%}"
        axes.text(low, rank + 0.6, shortened(label, room), **look)
        axes.text(high, rank + 0.6, value, ha="right", **look)
        widths = [high - low, logit if as_logits else probability]
        axes.barh([rank + 0.84] * 2, widths, 0.16, [low, 0], color=[TRACK, colour])


def _described(state: State) -> str:
    """The source, and the factors that differ from their defaults and act on it."""
    unsaid = {*SUBJECT_FACTORS, "stimulus_seed", "background", *without_effect(state)}
    parts = [source_of(state).caption]
    for name, value in state:
        if name not in unsaid and value != getattr(DEFAULT, name, None):
            if name == "attack":
                parts.append("under attack")
            elif isinstance(value, str):
                parts.append(f"{name} {store.readable(value)}")
            else:
                parts.append(f"{name} {value:g}")
    return ", ".join(parts)
