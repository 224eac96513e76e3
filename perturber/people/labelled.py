"""The things that people are asked to name: labelled photos, views of meshes, or states."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np

from perturber.datasets import DataSet, Images, Item, read_dataset, survey_of
from perturber.datasets.cropping import in_view
from perturber.datasets.dataset import class_of, with_fit
from perturber.datasets.file_names import valid_text
from perturber.errors import PerturberError, listed, note, suggestion
from perturber.labels import imagenet
from perturber.people.balancing import shuffled
from perturber.people.design import Category
from perturber.pipeline import frame_of
from perturber.sources import source_of
from perturber.state import SUBJECT_FACTORS, State
from perturber.stimuli.settings import CONTOUR_FACTORS
from perturber.studies.sweep.axes import Axis
from perturber.studies.sweep.effects import check_effects, check_effects_on, truth_doubts
from perturber.studies.tables import briefly

MOST_CHOICES = 16
_OBJECT_NAMES = {"firetruck": "fire truck", "racecar": "race car"}


class Labelled(NamedTuple):
    name: str
    category: Category
    pixels: Callable[[Any], np.ndarray]  # At a value of the factor.


def of_states(states: Sequence[State], axis: Axis) -> dict[str, list[Labelled]]:
    """By the name of their choice."""
    if axis.name in SUBJECT_FACTORS:
        raise PerturberError(f"Varying {axis.name} would change the right answer.")

    def pixels(state: State, value: Any) -> np.ndarray:
        return frame_of(state.model_copy(update={axis.name: value})).pixels

    found: dict[str, list[Labelled]] = {}
    doubts: list[str] = []
    for number, state in enumerate(dict.fromkeys(states), 1):
        source = source_of(state)
        if not state.truth:
            _check_has_class(lambda its: source_of(its).why_no_class(), state, axis)
        if not (text := state.truth or source.known_object or source.known_class):
            raise PerturberError(f"State {number}, of {source.caption}, needs a truth.")
        doubts += check_effects(state, [axis]) + truth_doubts(state, [axis])
        stimulus = state.stimulus if source.classes and not state.truth else ""
        category = Category(text=text, is_object=not (state.truth or stimulus), stimulus=stimulus)
        name = f"state {number}: {source.caption}"
        _listed_under(found, text).append(Labelled(name, category, partial(pixels, state)))
    for doubt in dict.fromkeys(doubts):
        note(doubt)
    return found


def of_images(
    images: Images, base: State, fit: str | None, axis: Axis, labels: Sequence[str], random: Random
) -> dict[str, list[Labelled]]:
    """By the name of their choice. Only the files of the chosen labels are read."""
    dataset = read_dataset(images)
    if not dataset.is_labelled:
        raise PerturberError(f"The photos of {dataset.path} have no labels for people to choose.")
    if dataset.labels_are_indices:
        raise PerturberError("People need the labels' names. Give the Dataset those as `classes`.")
    if fit is not None or any(item.path for item in dataset.items):
        base = with_fit(base, fit)
    dataset = _one_twin_each(dataset, random)
    by_choice: dict[str, list[Item]] = {}
    for item in dataset.items:
        _listed_under(by_choice, class_of(item)).append(item)
    chosen = _chosen(by_choice, labels, random)
    dataset = dataset.only(item.name for name in chosen for item in by_choice[name])
    doubts = check_effects_on(dataset, base, [axis])
    _check_has_class(dataset.why_no_class, base, axis)
    survey = survey_of(in_view(dataset, axis.values if axis.name == "fit" else [base.fit]))
    for message in (*doubts, *survey.notes()):
        note(message)

    def pixels(item: Item, value: Any) -> np.ndarray:
        return survey.load(item).frame(base.model_copy(update={axis.name: value})).pixels

    # A copy among the practice trials would give its twin's answer away.
    distinct = {survey.digests[item.name]: item for item in reversed(survey.readable.items)}
    if copies := len(survey.readable) - len(distinct):
        note(f"Left out as copies of other photos: {copies:,}.")
    found: dict[str, list[Labelled]] = {}
    for item in reversed(distinct.values()):
        category = Category(text=class_of(item), is_object=not item.label, stimulus=item.stimulus)
        labelled = Labelled(valid_text(item.name), category, partial(pixels, item))
        _listed_under(found, category.text).append(labelled)
    return found


def _check_has_class(why_no_class: Callable[[State], str], state: State, axis: Axis) -> None:
    """A sweep leaves such a frame unscored, but a trial must have a right answer."""
    for value in axis.values if axis.name in (*CONTOUR_FACTORS, "stimulus_seed") else [None]:
        if reason := why_no_class(state if value is None else state.replace(**{axis.name: value})):
            where = "" if value is None else f" at {axis.name}={briefly(value)}"
            raise PerturberError(
                f"A contour is neither open nor closed{where}, since {reason}. So no answer would "
                "be right."
            )


def _one_twin_each(dataset: DataSet, random: Random) -> DataSet:
    """Twins share most of their lines, so whoever knows one's class knows the other's."""
    by_seed: dict[int, list[Item]] = {}
    for item in (item for item in dataset.items if item.stimulus):
        by_seed.setdefault(dict(item.view)["stimulus_seed"], []).append(item)
    if not (twins := [its for its in by_seed.values() if its[1:]]):
        return dataset
    note(f"Of {len(twins):,} pairs of twins, one each is taken: it would give the other away.")
    taken = (its[place % 2].name for place, its in enumerate(shuffled(twins, random)))
    return replace(dataset.only(taken), notes=())


def choice_name(label: str) -> str:
    """As a participant reads it."""
    if label in imagenet.wordnet_ids():
        return imagenet.labels()[imagenet.wordnet_ids().index(label)]
    return valid_text(_OBJECT_NAMES.get(label, label).replace("_", " "))


def _listed_under(by_choice: dict[str, list[Any]], label: str) -> list[Any]:
    """Spellings of one label are one choice, since no participant could tell them apart."""
    if (name := choice_name(label)) not in by_choice:
        name = _spelt_alike(by_choice, name) or name
    return by_choice.setdefault(name, [])


def _spelt_alike(by_choice: dict[str, list[Any]], name: str) -> str | None:
    wanted = imagenet.plain(name)
    return next((known for known in by_choice if imagenet.plain(known) == wanted), None)


def _chosen(by_choice: dict[str, list[Item]], labels: Sequence[str], random: Random) -> list[str]:
    chosen = []
    for label in labels:
        if not (name := _spelt_alike(by_choice, choice_name(label))):
            raise PerturberError(
                f"No photo has the label {label[:80]!r}.{suggestion(label, by_choice)}"
            )
        chosen.append(name)
    if chosen or len(by_choice) <= MOST_CHOICES:
        return chosen or [*by_choice]
    by_size = sorted(shuffled([*by_choice], random), key=lambda name: -len(by_choice[name]))
    note(
        f"People choose among {MOST_CHOICES} labels at most, so of {len(by_choice):,} this takes "
        f"those with most photos: {listed(sorted(by_size[:MOST_CHOICES]))}. --label names others."
    )
    return by_size[:MOST_CHOICES]
