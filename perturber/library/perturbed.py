"""Perturbed photos and rendered states as a torch Dataset."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import Dataset

from perturber.datasets import DataSet, Images, Item, read_dataset, survey_of
from perturber.datasets.cropping import in_view
from perturber.datasets.dataset import class_of, with_fit
from perturber.datasets.items import SEEDS
from perturber.disk import store
from perturber.errors import PerturberError, note
from perturber.library.arguments import StateOrFrame, as_state, axes_of, whole_number
from perturber.library.draws import SharedNumbers, drawn, number_for
from perturber.nets.classifier import as_batch
from perturber.perturb.plugins.sending import LoadedPlugins
from perturber.pipeline import frame_of
from perturber.placement import placement_of
from perturber.sources import source_of
from perturber.sources.effects import no_effect_notes, without_effect
from perturber.state import DEFAULT, SUBJECT_FACTORS, State
from perturber.stimuli.settings import CONTOUR_FACTORS
from perturber.studies.sweep.axes import Axis
from perturber.studies.sweep.effects import check_effects, check_effects_on, truth_doubts
from perturber.studies.sweep.plan import Plan

NO_LABEL = -1


class PerturbedDataset(Dataset[tuple[Any, ...]]):
    """Each photo or state under each setting of some factors, for a `DataLoader`.

    An item is `(image, label)`, or with `masks` `(image, label, mask)`. The image is a
    3 x 224 x 224 float32 tensor from 0 to 1. The label is an index into `classes`, or -1 if it is
    unknown. The mask is 224 x 224 booleans, true where the object shows.

    An item follows from `seed`, the epoch and its photo's name alone, so it is the same with any
    number of workers. Call `set_epoch` before each epoch for new draws and new noise.

    Args:
        images: A data set of docs/datasets.md, or a list of `State`s. By default, `state` alone.
        vary: For each factor its values, or text such as "0:90:4", as in `sweep`. With a range
            such as "0:0.2", or None for the whole range, all values are drawn at random.
        state: The other factors.
        samples: How many random settings each photo gets, in place of the grid. With a range, 1.
        seed: For the draws and the noise.
        fit: How a photo of a data set fills the frame. By default "imagenet".
        labels: If false, none is read.
        masks: Add the object's mask. It is known for meshes, and for photos with a COCO file.
        transform: Applied to each image, such as your model's `Normalize`.

    Attributes:
        classes: The names of the labels: those of a torch Dataset or a stimulus in its order, or
            else sorted. None if they are a torch Dataset's bare numbers, which stay as they are.
    """

    def __init__(
        self,
        images: Images | Sequence[State] | None = None,
        vary: Mapping[str, Any] | None = None,
        *,
        state: StateOrFrame = DEFAULT,
        samples: int | None = None,
        seed: int = 0,
        fit: str | None = None,
        labels: bool = True,
        masks: bool = False,
        transform: Callable[[Tensor], Any] | None = None,
    ) -> None:
        self._plugins = LoadedPlugins()  # For spawned workers.
        self.transform, self._masks, self._labels = transform, masks, labels
        self._base, self._seed = as_state(state), whole_number("seed", seed, 0)
        self._axes = axes_of({} if vary is None else vary, is_random=samples is not None)
        if samples is None and any(axis.span for axis in self._axes):
            self._axes, samples = axes_of(vary or {}, is_random=True), 1
        count = None if samples is None else whole_number("samples", samples, 1)
        self._grid = Plan(self._base, self._axes) if self._axes and not count else None
        self._each = self._grid.size if self._grid else count or 1
        self._is_random, self._epoch = bool(count), SharedNumbers(1)
        self._caveats: list[str] = []  # For a result that is measured on it.
        self.classes: list[str] | None
        self._subjects: Sequence[Item | State]
        given: Any = [self._base] if images is None else images
        if isinstance(given, list | tuple) and given and all(isinstance(s, State) for s in given):
            if fit is not None or (images is not None and state is not DEFAULT):
                raise PerturberError("Each state has its own fit and factors. Set them there.")
            self._take_states(given)
        else:
            self._take_items(read_dataset(given, labels), fit)
        if self._each > 1 or any(isinstance(its, Item) and its.view for its in self._subjects):
            self._caveats.append(
                "Several items of the PerturbedDataset show one photo or object, so the intervals "
                "hold for those, and are too narrow for others of their class."
            )
        self._indices = {name: n for n, name in reversed([*enumerate(self.classes or ())])}
        for each in [self._base, *(its for its in self._subjects if isinstance(its, State))]:
            for reference in filter(store.is_reference, each.model_dump().values()):
                if store.is_held(reference):  # A spawned worker has none of this memory.
                    store.keep(reference)

    def __len__(self) -> int:
        return len(self._subjects) * self._each

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        subject, state = self._at(index)
        if isinstance(subject, Item):
            loaded = subject.load()
            frame, placement = loaded.frame(state), loaded.placement(state)
        else:
            frame, placement = frame_of(state), placement_of(state)
        image = torch.from_numpy(as_batch(frame.pixels)[0])
        item = self.transform(image) if self.transform else image, self._label(subject, state)
        if not self._masks:
            return item
        assert placement.instance
        return *item, torch.from_numpy(placement.instance().copy())

    def __repr__(self) -> str:
        names = ", ".join(axis.name for axis in self._axes) or "nothing"
        size = f"{len(self._subjects):,} x {self._each:,}"
        return f"<PerturbedDataset of {size} items, varying {names}>"

    def set_epoch(self, epoch: int) -> None:
        """Choose other draws and other noise. It reaches persistent workers too."""
        self._epoch.values[0] = whole_number("epoch", epoch, 0, 2**62)

    def state(self, index: int) -> State:
        """What an item shows in this epoch. Its photo is copied into the store."""
        subject, state = self._at(index)
        if isinstance(subject, Item):
            (loaded := subject.load()).keep()
            state = loaded.state(state)
            if self.classes is None and subject.label:
                state = state.replace(truth=f"#{subject.label}")
        return state.replace(seed=DEFAULT.seed) if "seed" in without_effect(state) else state

    @cached_property
    def _varies_label(self) -> bool:
        return any(axis.name in SUBJECT_FACTORS + CONTOUR_FACTORS for axis in self._axes)

    @property
    def targets(self) -> list[int]:
        """Each item's label in this epoch, with no image read."""
        if self._varies_label:
            return [self._label(*self._at(index)) for index in range(len(self))]
        firsts = (self._label(*self._at(index)) for index in range(0, len(self), self._each))
        return [label for label in firsts for _ in range(self._each)]

    def _at(self, index: int) -> tuple[Item | State, State]:
        place, setting = divmod(range(len(self))[index], self._each)
        subject, epoch = self._subjects[place], int(self._epoch.values[0])
        base, name = (self._base, subject.name) if isinstance(subject, Item) else (subject, place)
        if self._is_random:
            return subject, drawn(base, self._axes, number_for(self._seed, epoch, name, setting))
        state = base.replace(**self._grid.changes(setting)) if self._grid else base
        if self._seed or epoch:  # Or else it has the very frames of a sweep.
            state = state.replace(seed=(state.seed + number_for(self._seed, epoch)) % SEEDS)
        return subject, state

    def _label(self, subject: Item | State, state: State) -> int:
        name = class_of(subject) if isinstance(subject, Item) else _class_of(state)
        if not (self._labels and name):
            return NO_LABEL
        if isinstance(subject, Item) and subject.stimulus and subject.load().why_no_class(state):
            return NO_LABEL
        return int(name) if self.classes is None else self._indices[name]

    def _take_items(self, dataset: DataSet, fit: str | None) -> None:
        unknown = (
            item
            for item in dataset.items
            if not (item.view or item.problem or (item.annotation and item.annotation.has_masks))
        )
        if self._masks and (item := next(unknown, None)):
            raise PerturberError(f"{item.shown} has no mask. A photo's comes from a COCO file.")
        if fit is not None or any(item.path for item in dataset.items):
            self._base = with_fit(self._base, fit)
        if self._axes:
            doubts = check_effects_on(dataset, self._base, self._axes)
        else:
            doubts = no_effect_notes(self._base, dataset.without_effect([self._base]))
        fits = next((a.values for a in self._axes if a.name == "fit"), [self._base.fit])
        survey = survey_of(in_view(dataset, fits))
        for message in (*doubts, *survey.notes()):
            note(message)
        self._subjects, self._labels = survey.readable.items, dataset.is_labelled
        names = dataset.classes or sorted({*map(class_of, dataset.items)} - {""})
        self.classes = None if dataset.labels_are_indices else [*names] * dataset.is_labelled

    def _take_states(self, states: Sequence[State]) -> None:
        self._subjects = list(states)
        axes = [Axis(its.name, its.probes()) for its in self._axes if its.name in SUBJECT_FACTORS]
        doubts = []
        for state in {(bool(state.photo), state.stimulus): state for state in states}.values():
            if self._axes:
                doubts += check_effects(state, self._axes) + truth_doubts(state, self._axes)
            else:
                doubts += no_effect_notes(state, without_effect(state))
        doubts += [text for its in states if not its.truth for text in source_of(its).doubts()]
        self._caveats = list(dict.fromkeys(doubts))
        for message in self._caveats:
            note(message)
        shown = list(states)
        if axes:
            grid = Plan(DEFAULT, tuple(axes))
            shown = [its.replace(**grid.changes(n)) for its in states for n in range(grid.size)]
        if self._masks and not all(source_of(state).has_mask for state in shown):
            raise PerturberError("A state's photo has no mask. A photo's comes from a COCO file.")
        of_stimuli = (name for its in shown if not its.truth for name in source_of(its).classes)
        names = dict.fromkeys([*of_stimuli, *sorted({*map(_class_of, shown)} - {""})])
        self.classes = [*names] if self._labels else []


def _class_of(state: State) -> str:
    source = source_of(state)
    return state.truth or source.known_object or source.known_class or ""
