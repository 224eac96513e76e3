"""What one model's answers to the items of a data set are scored against."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from perturber.datasets.dataset import DataSet, class_of
from perturber.datasets.items import Item, LoadedItem
from perturber.datasets.neighbours import Gallery
from perturber.errors import PerturberError, note
from perturber.labels.lookup import NoSuchClass
from perturber.nets.classifier import Classifier
from perturber.scene import SCENE_FACTORS
from perturber.state import DEFAULT, State, only
from perturber.tasks import Answer, Target, Task
from perturber.tasks.stimulus_classes import stimulus_target

_MOST_FAULTS = 8  # Labels, in one message.
_MANY_CLASSES = 20  # A smaller model's Dataset may well lack most of its classes.
_NO_LABELS = " To measure changes of answer and use no labels, add --no-labels."


@dataclass(frozen=True, eq=False)
class Truths:
    """An item's target is its class, or for an embedding its neighbours, or else its clean answer.

    Ask `of_item` once for an item, and `in_frame` for each of its frames.
    """

    task: Task
    classes: Mapping[str, Target] = field(default_factory=dict)  # By `class_of` an item.
    gallery: Gallery | None = None

    @classmethod
    def of(cls, dataset: DataSet, model: Classifier, base: State) -> Self:
        """Refuses a set that the model cannot be scored on. An embedding reads every photo."""
        if dataset.is_labelled and model.task.kind == "embedding":
            return cls(model.task, gallery=Gallery.of(dataset, model, only(base, SCENE_FACTORS)))
        return cls.by_class(dataset, model.task, model.name)

    @classmethod
    def by_class(cls, dataset: DataSet, task: Task, model: str) -> Self:
        """As `of`, for a model that has classes."""
        if not dataset.is_labelled:
            return cls(task)
        if lack := lack_of_regions(dataset, task):
            advice = (
                f"Give a COCO file with {'masks' if task.kind == 'mask' else 'boxes'} as --images."
            )
            raise PerturberError(f"{model} cannot be scored on {lack} {advice}{_NO_LABELS}")
        return cls(task, _classes(dataset, task, model))

    @property
    def rule(self) -> str:
        return self.gallery.rule if self.gallery else self.task.rule

    def of_item(self, loaded: LoadedItem, base: State, clean: Answer | None) -> Target | None:
        """`clean` is the answer to the unperturbed item, which is needed without labels.

        There is no target where that is not a number.
        """
        if self.gallery:
            return self.gallery.neighbours_of(loaded.item)
        if self.classes:
            return self.classes[class_of(loaded.item)]
        assert clean
        placement = loaded.placement(only(base, SCENE_FACTORS))
        return clean.about_object(placement) if clean.is_number else None

    def in_frame(self, target: Target | None, loaded: LoadedItem, state: State) -> Target | None:
        if loaded.item.label and loaded.why_no_class(state):
            return None
        return target and self.task.placed(target, loaded.placement(state))


def lack_of_regions(dataset: DataSet, task: Task) -> str:
    """Why a class has no place on these photos for this task, to follow "cannot be scored on"."""
    photos = (item for item in dataset.items if item.path and not item.problem)
    kinds = {item.annotation and item.annotation.has_masks: item for item in photos}
    for item in kinds.values():
        try:
            task.check_can_place(LoadedItem(item, b"").placement(DEFAULT))
        except PerturberError as error:
            return f"{item.name}. {error}"
    return ""


def class_target(task: Task, item: Item) -> Target | None:
    name = class_of(item)
    if item.stimulus:
        return stimulus_target(task, item.stimulus, name)
    return task.target(name, partly=False) if item.label else task.object_target(name)


def _classes(dataset: DataSet, task: Task, model: str) -> dict[str, Target]:
    examples = {class_of(item): item for item in dataset.items}
    found: dict[str, Target] = {}
    faults = []
    if dataset.labels_are_indices:
        _check_indices(dataset, [*map(int, examples)], len(getattr(task, "labels", ())), model)
    for name, item in examples.items():
        if dataset.labels_are_indices:  # Even where the model's labels are numbers themselves.
            item = replace(item, label=f"#{name}")
        try:
            if not (target := class_target(task, item)):
                raise PerturberError("No class counts as that object.")
            found[name] = target
        except PerturberError as error:
            cause = error.with_nearest() if isinstance(error, NoSuchClass) else str(error)
            faults.append(f"{name[:80]!r}, as for {item.name}: {cause}")
        if len(faults) > _MOST_FAULTS:
            faults[-1] = "There are more."
            break
    if faults:
        raise PerturberError(
            f"{model} cannot be scored on the labels in {dataset.path}. {' '.join(faults)}"
            + ("" if found else _advice(dataset, list(examples)))
        )
    numbers = [n for n in found if n.isdecimal() and found[n].name != n]
    is_sure = dataset.labels_are_indices
    if indices := [n for n in numbers if is_sure or not found[n].name[:1].isdecimal()]:
        note(
            f"The labels that are numbers count the outputs of {model} from 0, "
            f"so {indices[0]} is {found[indices[0]].name!r}."
        )
    return found


def _check_indices(dataset: DataSet, indices: list[int], classes: int, model: str) -> None:
    """The labels 0 to 9 are far more likely a Dataset's own than the first of 1,000 classes."""
    span = max(indices) + 1
    if classes >= _MANY_CLASSES and 2 * span < classes and 2 * len(indices) >= span:
        raise PerturberError(
            f"The labels of {dataset.path} are bare numbers up to {span - 1}, and {model} has "
            f"{classes:,} classes, so they seem to count other classes. Give the Dataset their "
            "names as `classes`. If they do count the model's, set dataset.classes = model.labels."
        )


def _advice(dataset: DataSet, labels: list[str]) -> str:
    if labels[1:] or dataset.items[-1].name.count("/") < 2 or not dataset.path.is_dir():
        return _NO_LABELS
    return f" If the class folders are in {dataset.path / labels[0]}, give that folder."
