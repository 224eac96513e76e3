"""Models' accuracy on photos, clean and under attack, and their shape bias."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.progress import Progress

from perturber.attacks import pgd, robustness
from perturber.datasets import DataSet, Images, Item, read_dataset, survey_of
from perturber.datasets.cropping import in_view
from perturber.datasets.dataset import class_of, with_fit
from perturber.datasets.truths import Truths
from perturber.errors import PerturberError, note
from perturber.model_set import ModelSet
from perturber.nets.classifier import Classifier
from perturber.nets.loading.by_name import is_named, load_for_use
from perturber.state import DEFAULT, State
from perturber.tasks import Answer, Target
from perturber.tasks.multi_label import LabelSet, MultiLabel
from perturber.torch_modes import without_tf32
from perturber.train.cue_conflict import CueConflict, read_stimuli
from perturber.train.figures import TRANSFER_EPS, figure, photos_figure
from perturber.train.photos import as_images, evenly_spaced, report_once

# Each norm's values of ε as they are reported, and the unit that they are in.
LADDERS: dict[pgd.Norm, tuple[tuple[float, ...], float]] = {
    "linf": ((1, 2, 4, 8), 1 / 255),
    "l2": ((0.5, 1, 2, 4), 1),
}
Figures = dict[str, Any]


@dataclass(frozen=True)
class Examples:
    """Items of a data set, each with one model's target. `state` has the fit."""

    items: Sequence[Item]
    targets: Sequence[Target]
    state: State

    @classmethod
    def of(cls, dataset: DataSet, model: Classifier, fit: str | None = None) -> "Examples":
        if not dataset.is_labelled:
            wanted = "class folders with images, such as n02099601/photo.jpg"
            raise PerturberError(
                f"{dataset.path} has no {wanted if dataset.path.is_dir() else 'labels'}."
            )
        truths = Truths.by_class(dataset, model.task, model.name).classes
        targets = [truths[class_of(item)] for item in dataset.items]
        return cls(dataset.items, targets, with_fit(DEFAULT, fit))

    def __len__(self) -> int:
        return len(self.items)

    def at(self, places: Iterable[int]) -> "Examples":
        chosen = list(places)
        items, targets = [self.items[n] for n in chosen], [self.targets[n] for n in chosen]
        return Examples(items, targets, self.state)

    def names(self, which: np.ndarray) -> list[str]:
        return [self.items[n].shown for n in np.flatnonzero(which).tolist()]


def evaluate_folder(
    models: Sequence[Classifier],
    images: Images,
    attack_count: int,
    cue_conflict: Path | None,
    bar: Progress | None = None,
    fit: str | None = None,
) -> list[Figures]:
    """Each model's figures. The inputs are checked against all models before the slow work."""
    # Release 0.1 passed over a mesh among photos, and its figures must stay.
    dataset = in_view(read_dataset(images, mixed_folders=False), [with_fit(DEFAULT, fit).fit])
    inputs = []
    for model in models:
        if model.task.needs_clean_frame:
            model.task.check_ranks_classes("evaluate, unlike scan,")
        if cue_conflict:
            model.task.check_ranks_classes("Shape bias")
        try:
            stimuli = read_stimuli(cue_conflict, model.labels) if cue_conflict else None
        except PerturberError as error:
            raise PerturberError(f"{model.name}: {error}" if models[1:] else str(error)) from None
        inputs.append((model, Examples.of(dataset, model, fit), stimuli))
    survey, total = survey_of(dataset), len(dataset) + len(dataset.loose)
    for cause in survey.unreadable.values():
        report_once(cause)
    shared = photos_figure("loose" if dataset.path.is_dir() else "unlabelled", dataset.loose, total)
    shared |= photos_figure("unreadable", [item.shown for item in survey.unreadable], total)
    for message in dataset.notes:
        note(message)
    shared |= {"notes": [*dataset.notes]} if dataset.notes else {}
    found = []
    for model, photos, stimuli in inputs:
        usable = photos.at(n for n, item in enumerate(photos.items) if item.name in survey.digests)
        base = _base_of(model) if attack_count and not model.is_onnx else None
        figures = evaluate(model, base, usable, attack_count, stimuli, bar)
        found.append({"fit": photos.state.fit} | figures | shared)
    return found


def evaluate(
    model: Classifier,
    base: Classifier | None,
    photos: Examples,
    attack_count: int,
    stimuli: CueConflict | None,
    bar: Progress | None = None,
) -> Figures:
    """Every figure that the inputs allow. Attacks take `attack_count` evenly spaced photos."""
    if isinstance(task := model.task, MultiLabel):
        ranks, figures = _label_figures(model, task, photos, bar)
    else:
        ranks = ranks_of(model, photos, bar)
        figures = {f"top{k}": figure(int((ranks <= k).sum()), len(photos)) for k in (1, 5)}
        if len(model.labels) <= 5:
            figures["top5"]["classes"] = len(model.labels)
    if np.isinf(ranks).all():
        raise PerturberError(f"No answer of {model.name} to these photos is a number.")
    cues = {}
    if stimuli:  # Before the attacks, so that a bad image is found early.
        items = [Item(path.name, path=path) for path in stimuli.paths]
        cues = stimuli.figures(_answers(model, items, photos.state, bar, "Cue conflict"))
    if attack_count and model.is_onnx:
        figures["not_attacked"] = "an ONNX file has no gradient"
    elif places := evenly_spaced(len(photos), attack_count):
        # A photo that is wrong already counts as wrong under attack.
        right = photos.at(place for place in places if ranks[place] == 1)
        figures |= _under_attack(model, base, right, len(places), bar)
    undefined = photos.names(np.isinf(ranks))
    return figures | cues | photos_figure("not_a_number", undefined, len(photos))


def ranks_of(model: Classifier, photos: Examples, bar: Progress | None = None) -> np.ndarray:
    """Of each photo's class: 1 if it is on top, and infinite if the answer is not a number."""
    answers = _answers(model, photos.items, photos.state, bar, "Clean photos")
    pairs = zip(answers, photos.targets, strict=True)
    return np.array([answer.rank(truth) if answer.is_number else np.inf for answer, truth in pairs])


def _label_figures(
    model: Classifier, task: MultiLabel, photos: Examples, bar: Progress | None
) -> tuple[np.ndarray, Figures]:
    """With the ranks. Saying yes to everything finds every label, but is never an exact match."""
    ranks, exact = np.full(len(photos), np.inf), 0
    answers = _answers(model, photos.items, photos.state, bar, "Clean photos")
    for place, (answer, truth) in enumerate(zip(answers, photos.targets, strict=True)):
        assert isinstance(truth, LabelSet)
        if answer.is_number:
            ranks[place] = answer.rank(truth)
            exact += answer.is_right(truth.exactly())
    return ranks, {
        "threshold": task.threshold,
        "found": figure(int((ranks == 1).sum()), len(photos)),
        "exact_match": figure(exact, len(photos)),
    }


def _answers(
    model: Classifier, items: Sequence[Item], state: State, bar: Progress | None, title: str
) -> Iterator[Answer]:
    models = ModelSet.on_torch([model])  # As in the attacks, so that both agree on what is right.
    for _, frames in _batches(model, items, state, bar, title):
        yield from (output.answer for (output,) in models.on_frames(frames))


def _base_of(model: Classifier) -> Classifier | None:
    if model.base == model.name or not is_named(model.base):
        return None
    base = load_for_use(model.base)
    is_alike = base.labels == model.labels and base.task.kind == model.task.kind
    return base if is_alike else None  # Or its attack is on other classes.


@without_tf32()
def _under_attack(
    model: Classifier, base: Classifier | None, right: Examples, total: int, bar: Progress | None
) -> Figures:
    counts = {norm: np.zeros(len(ladder), int) for norm, (ladder, _) in LADDERS.items()}
    kept, stalled, undefined = np.zeros((3, len(right)), bool)
    for part, crops in _batches(model, right.items, right.state, bar, "Attacks"):
        images = as_images(torch.from_numpy(crops).to(model.device))
        targets = right.targets[part]
        for norm, (ladder, unit) in LADDERS.items():
            found = robustness.survival(model, images, targets, norm, [e * unit for e in ladder])
            counts[norm] += found.survived.sum(axis=0)
            stalled[part] |= found.stalled
            undefined[part] |= found.not_a_number
        if base:
            moved = robustness.attacked(base, images, targets, TRANSFER_EPS / 255)
            with torch.no_grad():
                answers = robustness.answers_in(model, model(moved))
            kept[part] = [
                a.is_number and a.is_right(t) for a, t in zip(answers, targets, strict=True)
            ]
            stalled[part] |= kept[part] & pgd.is_stalled(moved - images).cpu().numpy()
            undefined[part] |= [not answer.is_number for answer in answers]
    measure = "top1" if model.task.ranks_classes else "found"
    figures: Figures = {f"{measure}_before_attack": figure(len(right), total)}
    for norm, (ladder, _) in LADDERS.items():
        rungs = zip(ladder, counts[norm].tolist(), strict=True)
        figures[norm] = {f"{eps:g}": figure(count, total) for eps, count in rungs}
    if base:
        figures["transfer"] = figure(int(kept.sum()), total)
        figures["transfer_kept"] = figure(int(kept.sum()), len(right))
    for key, which in {"stalled": stalled, "not_a_number_under_attack": undefined}.items():
        figures |= photos_figure(key, right.names(which), total)
    return figures


def _batches(
    model: Classifier, items: Sequence[Item], state: State, bar: Progress | None, title: str
) -> Iterator[tuple[slice, np.ndarray]]:
    # On a CPU, larger batches only overflow the cache.
    size = 8 if model.device.type == "cpu" else 64
    starts = range(0, len(items), size)
    for start in bar.track(starts, description=f"{title}, in batches") if bar else starts:
        part = slice(start, start + size)
        yield part, np.stack([item.load().frame(state).pixels for item in items[part]])
