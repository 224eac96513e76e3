"""Models as observers: the same forced choices, on the pictures in the participants' page."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from rich.progress import Progress
from scipy.special import logsumexp

from perturber.errors import PerturberError, note
from perturber.labels import ClassGroup
from perturber.model_set import BATCH, ModelSet
from perturber.nets.classifier import Classifier
from perturber.nets.threads import on_all_cores
from perturber.people.design import Category, Design, Trial
from perturber.people.pictures import decoded
from perturber.tasks import NotANumber, Target, Task
from perturber.tasks.classification import ClassScores
from perturber.tasks.stimulus_classes import stimulus_target


def choices_of(
    models: Sequence[Classifier],
    design: Design,
    trials: Sequence[Trial],
    files: Mapping[str, bytes],
    bar: Progress,
) -> dict[str, list[int]]:
    """Each model's choice in each trial. A tie goes to the first."""
    groups = [_groups(model, design.categories) for model in models]
    origins = {picture: trial.about for trial in trials for picture in trial.shown}
    names, model_set = [*origins], ModelSet.of(models)

    def on_batch(start: int) -> list[list[np.ndarray]]:
        batch = names[start : start + BATCH]
        frames = np.stack([decoded(files[name]) for name in batch])
        evidence = []
        for name, outputs in zip(batch, model_set.on_frames(frames), strict=True):
            for model, (answer, _) in zip(models, outputs, strict=True):
                if not answer.is_number:
                    raise NotANumber(model.name, " or ".join(origins[name]))
            evidence.append([_evidence(o.answer, g) for o, g in zip(outputs, groups, strict=True)])
        return evidence

    starts = range(0, len(names), BATCH)
    batches = bar.track(on_all_cores(on_batch, starts), len(starts), description="Asking models")
    evidence = dict(zip(names, (each for batch in batches for each in batch), strict=True))
    choices = {}
    for place, model in enumerate(models):
        scores = [_scores([evidence[name][place] for name in trial.shown]) for trial in trials]
        choices[model.name] = [int(np.argmax(its)) for its in scores]
        if ties := sum(np.count_nonzero(its == its.max()) > 1 for its in scores):
            note(f"{model.name} ties in {ties:,} of {len(trials):,} trials, and takes the first.")
    return choices


def _groups(model: Classifier, categories: Sequence[Category]) -> list[ClassGroup]:
    model.task.check_ranks_classes("A forced choice")
    groups = []
    for category in categories:
        try:
            if not isinstance(group := _target(model.task, category), ClassGroup):
                raise PerturberError(f"No class counts as {category.text!r}.")
        except PerturberError as error:
            raise PerturberError(f"{model.name} cannot take these trials. {error}") from None
        groups.append(group)
    for one, other in combinations(groups, 2):
        if {*one.classes} & {*other.classes}:
            raise PerturberError(
                f"{model.name} cannot take these trials, since {one.name!r} and {other.name!r} "
                "share a class."
            )
    return groups


def _target(task: Task, category: Category) -> Target | None:
    if category.stimulus:
        return stimulus_target(task, category.stimulus, category.text)
    if category.is_object:
        return task.object_target(category.text)
    return task.target(category.text, False)


def _evidence(answer: object, groups: Sequence[ClassGroup]) -> np.ndarray:
    """The logarithm of each group's mean probability (Geirhos et al. 2019), plus a constant.

    It comes from the logits, since a confident model's probabilities round to 0 and 1.
    """
    assert isinstance(answer, ClassScores)
    logits = answer.output.astype(np.float64)
    return np.array([logsumexp(logits[[*g.classes]]) - np.log(len(g.classes)) for g in groups])


def _scores(evidence: list[np.ndarray]) -> np.ndarray:
    """Of one picture, the categories. Of two, the log-odds of the first category in each."""
    if len(evidence) == 1:
        return evidence[0]
    return np.array([0 if first == second else first - second for first, second in evidence])
