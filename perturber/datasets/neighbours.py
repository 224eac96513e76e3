"""A labelled set's clean embeddings, for nearest-neighbour accuracy."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from perturber.datasets.dataset import DataSet, class_of
from perturber.datasets.items import Item
from perturber.errors import PerturberError, note
from perturber.labels.imagenet import plain
from perturber.model_set import ModelSet
from perturber.nets.classifier import Classifier
from perturber.nets.threads import on_all_cores
from perturber.state import State
from perturber.tasks import NotANumber
from perturber.tasks.embedding import Neighbours, Vector

_NAMED = 3


@dataclass(frozen=True, eq=False)
class Gallery:
    """Each array has a row for each item that can be read."""

    places: dict[str, int]  # By the item's name.
    vectors: np.ndarray
    labels: list[str]
    classes: np.ndarray
    # Equal for copies of a photo, and for the views of one mesh, which would find each other.
    subjects: np.ndarray
    has_views: bool

    @classmethod
    def of(cls, dataset: DataSet, model: Classifier, clean: State) -> Self:
        """Refuses a set on which the model could only be right, or only wrong."""
        _check_classes(dataset, model.name, {its: _mesh(its) or its.name for its in dataset.items})
        models = ModelSet.of([model])

        def embedded(item: Item) -> tuple[str, np.ndarray] | PerturberError:
            try:
                pixels = item.load().frame(clean).pixels
            except PerturberError as error:  # It is named when its turn comes to be scored.
                return error
            (((answer, _),),) = models.on_frames(pixels[None])
            if not (isinstance(answer, Vector) and answer.is_number):
                raise NotANumber(model.name, item.shown)
            subject = _mesh(item) or hashlib.sha256(pixels.tobytes()).hexdigest()
            return subject, answer.unit.astype(np.float32)

        results = list(on_all_cores(embedded, dataset.items))
        pairs = zip(dataset.items, results, strict=True)
        if not (found := {item: its for item, its in pairs if isinstance(its, tuple)}):
            raise PerturberError(f"None of the images in {dataset.path} can be read. {results[0]}")
        subjects = {item: subject for item, (subject, _) in found.items()}
        if lone := _check_classes(dataset, model.name, subjects):
            names = ", ".join(lone[:_NAMED]) + ", ..." * (len(lone) > _NAMED)
            note(
                f"{model.name} cannot be right on a class with a single {_unit(dataset)}, which "
                f"has no neighbour. Such classes lower its accuracy: {len(lone):,} ({names})."
            )
        labels = [*map(class_of, found)]
        return cls(
            {item.name: place for place, item in enumerate(found)},
            np.stack([vector for _, vector in found.values()]),
            labels,
            np.unique([*map(_class_key, labels)], return_inverse=True)[1],
            np.unique([*subjects.values()], return_inverse=True)[1],
            any(item.view for item in found),
        )

    @property
    def rule(self) -> str:
        unit, own = "photos", "the photo itself and its copies"
        if self.has_views:
            unit, own = "pictures", "all that show the same mesh, photo or pair of twins"
        return (
            f"an answer is right if the nearest of the {len(self.labels):,} clean {unit} by "
            f"cosine has the same label, leaving out {own}."
        )

    def neighbours_of(self, item: Item) -> Neighbours:
        if (own := self.places.get(item.name)) is None:
            raise PerturberError(f"{item.shown} has changed since this run began.")
        alike, left_out = self.classes == self.classes[own], self.subjects == self.subjects[own]
        return Neighbours(self.vectors, self.labels, own, alike, left_out)


def _check_classes(dataset: DataSet, model: str, subjects: dict[Item, str]) -> list[str]:
    """Gives the classes that have a single photo or mesh."""
    members = defaultdict(set)
    for item, subject in subjects.items():
        members[_class_key(class_of(item))].add(subject)
    lone = [name for name, its in members.items() if len(its) == 1]
    if len(members) == 1 or len(lone) == len(members):
        fault = f"each class has a single {_unit(dataset)}, which is not its own neighbour"
        raise PerturberError(
            f"{model} gives an embedding, which is scored by the label of its nearest neighbour, "
            f"but here {'there is only one class' if len(members) == 1 else fault}. "
            "To measure distances from the clean frames, add --no-labels."
        )
    return lone


def _class_key(label: str) -> str:
    """A list may spell a class as "Dog" and as "dog"."""
    return plain(label) or label


def _mesh(item: Item) -> str:
    """A stored mesh goes by its digest, whatever its file was called. Twins go by their seed."""
    if item.stimulus:
        return f"seed {dict(item.view)['stimulus_seed']}"
    return ":".join(dict(item.view).get("object", "").split(":")[:2])


def _unit(dataset: DataSet) -> str:
    return " or ".join(dict.fromkeys("mesh" if item.view else "photo" for item in dataset.items))
