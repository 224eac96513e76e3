"""What a sweep measures, and its rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from perturber.disk import store
from perturber.errors import PerturberError, note
from perturber.explain.features import check_neuron, parse_neuron
from perturber.export.frames import SavedFrame, encode_frame
from perturber.model_set import BATCH, ModelSet, Outputs
from perturber.nets.classifier import Classifier
from perturber.pipeline import frame_of
from perturber.placement import placement_of
from perturber.sources import source_of
from perturber.state import subject_of
from perturber.studies.scoring import Scoring, rule_sentences, tasks_record
from perturber.studies.sweep.effects import check_effects, truth_doubts
from perturber.studies.sweep.plan import Plan
from perturber.studies.sweep.scores import COLUMN_OF, score_columns, scores_of, title_of
from perturber.tasks import Task
from perturber.tasks.embedding import CLEAN_FRAME
from perturber.tasks.regions import RegionTask
from perturber.truth import (
    FIRST_ANSWERS,
    Basis,
    Reference,
    has_lost_class,
    known_reference,
    reference_for,
    with_embeddings,
)

BASIS = "tracked_basis"
Row = list[Any]


class Batch(NamedTuple):
    """Some states' rows, and their saved frames by their paths."""

    rows: list[Row]
    frames: dict[str, bytes]


@dataclass(frozen=True, eq=False)
class Sweep:
    """`references` has what answers are scored against, for each photo or object of the plan."""

    plan: Plan
    models: Sequence[str]
    tasks: Sequence[Task]
    references: dict[str, Reference]
    track: str | None = None
    neurons: tuple[tuple[str, int], ...] = ()

    @classmethod
    def of(cls, plan: Plan, models: ModelSet, track: str | None = None) -> Self:
        subjects = plan.subjects()
        found = {
            key: known_reference(state, models, track, for_any_settings=True)
            for key, state in subjects.items()
        }
        # Right answers and unchanged ones must not meet in one mean, so one truth leaves no guess.
        if any(any(reference.targets) for reference in found.values()):
            found = {key: with_embeddings(found[key], subjects[key], models) for key in found}
        else:
            for name, task in zip(models.names, models.tasks, strict=True):
                check_one_fit(plan, name, task)
            found = {key: reference_for(state, models) for key, state in subjects.items()}
        return cls(plan, models.names, models.tasks, found, track)

    @classmethod
    def checked(
        cls, plan: Plan, models: Sequence[Classifier], track: str | None, neurons: Sequence[str]
    ) -> Self:
        """For a command or Python, whose users get its doubts as notes."""
        doubts = check_effects(plan.base, plan.axes)
        found = neurons_of(neurons, models)
        sweep = replace(cls.of(plan, ModelSet.on_torch(models), track or None), neurons=found)
        for message in [*doubts, *sweep.notes()]:
            note(message)
        return sweep

    @property
    def size(self) -> int:
        """How many frames the models see."""
        return self.plan.size

    @property
    def basis(self) -> Basis:
        return next(iter(self.references.values())).basis

    @property
    def subject(self) -> str:
        """What its scores are about."""
        names = {reference.name for reference in self.references.values()} - {""}
        names = names - {CLEAN_FRAME} or names
        if len(names) == 1:
            return names.pop()
        if self.basis == "change of answer":
            return FIRST_ANSWERS
        has_stimuli = any(source_of(state).classes for state in self.plan.subjects().values())
        return "the true class" if has_stimuli else "the object"

    @cached_property
    def scorings(self) -> dict[str, Scoring]:
        return dict(zip(self.models, map(Scoring.of, self.tasks), strict=True))

    @property
    def plotted(self) -> dict[str, str]:
        """For each model, the column of the measure that a plot shows of it."""
        return {name: COLUMN_OF[its.measures[0]] for name, its in self.scorings.items()}

    def title_of(self, column: str) -> str:
        return title_of(column, self.subject)

    @property
    def columns(self) -> list[str]:
        neurons = (f"{layer}:{channel}" for layer, channel in self.neurons)
        varied = (axis.name for axis in self.plan.axes)
        return [
            *varied,
            "model",
            "frame",
            *score_columns(self.scorings),
            *neurons,
            *self._warning(),
        ]

    def notes(self) -> list[str]:
        """Why some cells will be empty, and what the others mean."""
        lines = truth_doubts(self.plan.base, self.plan.axes) if self.basis == "truth" else []
        for key, reference in self.references.items():
            lines += [*reference.problems, reference.caveat]
            pairs = zip(self.tasks, reference.targets, strict=True)
            classes = [target for task, target in pairs if task.kind != "embedding"]
            if classes and not any(classes) and not reference.problems:
                lines.append(f"No truth is known for {store.readable(key)}, so it is not scored.")
        return [*filter(None, dict.fromkeys(lines)), *rule_sentences(self.scorings)]

    def record(self) -> dict[str, Any]:
        """What it adds to the keys that every sweep's record has."""
        return tasks_record(self.scorings)

    def stored_files(self) -> list[str]:
        return self.plan.references()

    def jobs(self, done: int) -> Iterator[range]:
        """The numbers of the states that are left, in batches."""
        return (range(n, min(n + BATCH, self.size)) for n in range(done, self.size, BATCH))

    def ends_job(self, done: int) -> bool:
        return done % BATCH == 0 or done == self.size

    def is_row_of(self, number: int, row: Sequence[str]) -> bool:
        return row[len(self.plan.axes) + 1] == frame_path(number)

    def worker(self, models: Sequence[Classifier], with_frames: bool) -> Callable[[range], Batch]:
        model_set = ModelSet.of(models, [layer for layer, _ in self.neurons])
        return partial(self._measure, model_set, with_frames)

    def _measure(self, models: ModelSet, with_frames: bool, numbers: range) -> Batch:
        frames = [self.frame(number) for number in numbers]
        outputs = models.on_frames(np.stack([frame.pixels for frame in frames]))
        batch = Batch([], {})
        for number, frame, its in zip(numbers, frames, outputs, strict=True):
            batch.rows.extend(self.rows(number, its))
            if with_frames:
                batch.frames[frame_path(number)] = encode_frame(frame)
        return batch

    def frame(self, number: int) -> SavedFrame:
        state = self.plan.state(number)
        return SavedFrame(state, frame_of(state).pixels)

    def rows(self, number: int, outputs: Outputs) -> Iterator[Row]:
        """One for each model, in the order of `columns`. None stands for what is not known."""
        state = self.plan.state(number)
        varied = [axis.shown(getattr(state, axis.name)) for axis in self.plan.axes]
        targets = self.references[subject_of(state)].targets
        if has_lost_class(self.basis, state):
            pairs = zip(self.tasks, targets, strict=True)
            targets = tuple(its if task.kind == "embedding" else None for task, its in pairs)
        placement, columns = placement_of(state), score_columns(self.scorings)
        each = zip(self.models, self.tasks, outputs, targets, strict=True)
        for model, task, (answer, maps), target in each:
            scores = scores_of(task, answer, target and task.placed(target, placement), columns)
            responses = [response_of(maps, *neuron) for neuron in self.neurons]
            cells = [*scores, *responses, *self._warning().values()]
            yield [*varied, model, frame_path(number), *cells]

    def _warning(self) -> dict[str, str]:
        """A last column, so that the rows say what they measure even apart from their folder."""
        return {BASIS: self.basis} if self.basis == "change of answer" else {}


def check_one_fit(plan: Plan, model: str, task: Task) -> None:
    """For a change of answer. A clean box or mask follows the perturbations, but not the fit."""
    if isinstance(task, RegionTask) and any(axis.name == "fit" for axis in plan.axes):
        raise PerturberError(
            f"Varying fit moves a photo in its frame, so {model} cannot be held against its "
            f"first {task.region_noun}. Sweep each fit apart."
        )


def response_of(maps: dict[str, np.ndarray], layer: str, channel: int) -> float | None:
    has_it = channel < len(maps.get(layer, ()))
    return mean if has_it and math.isfinite(mean := float(maps[layer][channel].mean())) else None


def frame_path(number: int) -> str:
    return f"frames/{number:05}.png"


def neurons_of(texts: Sequence[str], models: Sequence[Classifier]) -> tuple[tuple[str, int], ...]:
    return tuple(dict.fromkeys(_neuron(text, models) for text in texts))


def _neuron(text: str, models: Sequence[Classifier]) -> tuple[str, int]:
    layer, channel = parse_neuron(text)
    for model in [model for model in models if layer in model.taps] or models[:1]:
        model.check_listed(layer)
        check_neuron(model, layer, channel)
    return layer, channel
