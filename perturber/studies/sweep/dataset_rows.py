"""What a sweep over a data set measures, and its rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from perturber.datasets import DataSet, LoadedItem
from perturber.datasets.truths import Truths, lack_of_regions
from perturber.errors import PerturberError, collecting_notes, note
from perturber.model_set import BATCH, ModelSet, Outputs
from perturber.nets.classifier import Classifier
from perturber.scene import SCENE_FACTORS
from perturber.sources.stimulus import contour_of
from perturber.state import DEFAULT, State, only
from perturber.stimuli.settings import CONTOUR, CONTOUR_FACTORS, Contour
from perturber.studies.scoring import Scoring, rule_sentences, tasks_record
from perturber.studies.sweep.dataset_plan import DataSetPlan, Job, Track
from perturber.studies.sweep.effects import truth_doubts
from perturber.studies.sweep.plan import Plan
from perturber.studies.sweep.rows import (
    BASIS,
    Batch,
    Row,
    check_one_fit,
    neurons_of,
    response_of,
)
from perturber.studies.sweep.scores import score_columns, scores_of
from perturber.studies.tables import marked
from perturber.tasks import Target
from perturber.truth import NO_TRUTH, Basis, Reference, known_reference

_NO_CLASS = "A pair of contours is not scored where its settings leave it no class, as with no gap."


@dataclass(frozen=True, eq=False)
class DataSetSweep:
    """It offers what a `Sweep` does to its folder, but saves no frames."""

    frames: DataSetPlan
    models: Sequence[str]
    truths: Sequence[Truths]
    chosen: Reference | None
    track: str | None
    neurons: tuple[tuple[str, int], ...]
    doubts: Sequence[str] = ()  # On the neighbours of an embedding.

    @classmethod
    def checked(
        cls,
        plan: Plan,
        dataset: DataSet,
        fit: str | None,
        models: Sequence[Classifier],
        track: str | None,
        neurons: Sequence[str],
        reading: Track | None = None,
    ) -> Self:
        found = neurons_of(neurons, models)
        for model in models:
            _check_regions(plan, dataset, model, track)
        # Labels are checked before the photos are read, and neighbours are those that can be.
        with_classes = [model for model in models if model.task.kind != "embedding"]
        known = {model.name: Truths.of(dataset, model, plan.base) for model in with_classes}
        chosen = known_reference(DEFAULT, ModelSet.on_torch(models), track) if track else None
        frames = DataSetPlan.checked(plan, dataset, fit, reading)
        with collecting_notes() as doubts:
            truths = [
                known.get(model.name) or Truths.of(frames.dataset, model, frames.plan.base)
                for model in models
            ]
        names = [model.name for model in models]
        sweep = cls(frames, names, truths, chosen, track or None, found, doubts)
        for message in [*sweep.notes(), *rule_sentences(sweep.scorings)]:
            note(message)
        return sweep

    @property
    def plan(self) -> Plan:
        return self.frames.plan

    @property
    def size(self) -> int:
        return self.frames.size

    @property
    def basis(self) -> Basis:
        if self.chosen:
            return "chosen class"
        return "truth" if self.frames.dataset.is_labelled else "change of answer"

    @cached_property
    def scorings(self) -> dict[str, Scoring]:
        pairs = zip(self.models, self.truths, strict=True)
        return {name: Scoring.of(truths.task, truths.rule) for name, truths in pairs}

    @property
    def columns(self) -> list[str]:
        varied = (axis.name for axis in self.plan.axes)
        verdicts = ["correct"] if self.frames.dataset.is_labelled else ["correct", "unchanged"]
        neurons = (f"{layer}:{channel}" for layer, channel in self.neurons)
        warning = [BASIS] * (self.basis == "change of answer")
        scores = score_columns(self.scorings)
        return [*varied, "path", "label", "model", *scores, *verdicts, *neurons, *warning]

    def notes(self) -> list[str]:
        dataset, lines = self.frames.dataset, list(self.chosen.problems if self.chosen else ())
        if not dataset.is_labelled:
            return [*lines, NO_TRUTH]
        if stimulus := dataset.items[0].stimulus:
            is_set = contour_of(self.plan.base) != Contour()
            is_varied = any(axis.name in CONTOUR_FACTORS for axis in self.plan.axes)
            return lines + [_NO_CLASS] * (stimulus == CONTOUR and (is_set or is_varied))
        is_rendered = not all(item.path for item in dataset.items)
        return lines + (truth_doubts(self.plan.base, self.plan.axes) if is_rendered else [])

    def record(self) -> dict[str, Any]:
        record = self.frames.record()
        notes = [*record["notes"], *self.notes(), *self.doubts]
        return record | {"notes": notes} | tasks_record(self.scorings)

    def stored_files(self) -> list[str]:
        return [*self.plan.references(), *self.frames.dataset.references()]

    def jobs(self, done: int) -> Iterator[Job]:
        return self.frames.jobs(done)

    def ends_job(self, done: int) -> bool:
        return self.frames.ends_job(done)

    def is_row_of(self, number: int, row: Sequence[str]) -> bool:
        name = marked(self.frames.dataset.items[number // self.plan.size].name)
        return bool(row[len(self.plan.axes)] == name.encode(errors="replace").decode())

    def worker(self, models: Sequence[Classifier], with_frames: bool) -> Callable[[Job], Batch]:
        return partial(self._measure, ModelSet.of(models, [layer for layer, _ in self.neurons]))

    def _measure(self, models: ModelSet, job: Job) -> Batch:
        loaded, label = job.loaded, self.frames.label_of(job.loaded.item)
        wanted = self._wanted(models, loaded)
        states = [*map(self.plan.state, job.states)]
        outputs = []
        for start in range(0, len(states), BATCH):
            pixels = [loaded.frame(state).pixels for state in states[start : start + BATCH]]
            outputs += models.on_frames(np.stack(pixels))
        rows = []
        for state, its in zip(states, outputs, strict=True):
            varied = [axis.shown(getattr(state, axis.name)) for axis in self.plan.axes]
            ends = self._cells(loaded, state, its, wanted)
            rows += [[*varied, loaded.item.name, label, *end] for end in ends]
        return Batch(rows, {})

    def _wanted(self, models: ModelSet, loaded: LoadedItem) -> list[Target | None]:
        """A clean answer comes before any perturbation, even one that all the states share."""
        base = only(self.plan.base, SCENE_FACTORS)
        if self.frames.dataset.is_labelled:
            return [truths.of_item(loaded, base, None) for truths in self.truths]
        (outputs,) = models.on_frames(loaded.frame(base).pixels[None])
        pairs = zip(self.truths, outputs, strict=True)
        return [truths.of_item(loaded, base, output.answer) for truths, output in pairs]

    def _cells(
        self, loaded: LoadedItem, state: State, outputs: Outputs, wanted: Sequence[Target | None]
    ) -> Iterator[Row]:
        unknown = [] if self.frames.dataset.is_labelled else [None]
        warning = [self.basis] * (self.basis == "change of answer")
        columns = score_columns(self.scorings)
        for n, (truths, (answer, maps)) in enumerate(zip(self.truths, outputs, strict=True)):
            tracked = own = truths.in_frame(wanted[n], loaded, state)
            if self.chosen and truths.task.kind != "embedding":
                tracked = truths.in_frame(self.chosen.targets[n], loaded, state)
            # As in `evaluate`, an answer that is not a number is wrong, or accuracy would rise.
            verdict = int(answer.is_number and answer.is_right(own)) if own else None
            responses = [response_of(maps, *neuron) for neuron in self.neurons]
            scores = scores_of(truths.task, answer, tracked, columns)
            yield [self.models[n], *scores, *unknown, verdict, *responses, *warning]


def _check_regions(plan: Plan, dataset: DataSet, model: Classifier, track: str | None) -> None:
    """Before the photos are read."""
    if dataset.is_labelled:
        return
    check_one_fit(plan, model.name, model.task)
    if track and (lack := lack_of_regions(dataset, model.task)):
        raise PerturberError(f"{model.name} cannot track a class on {lack}")
