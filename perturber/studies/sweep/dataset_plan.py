"""Each state of a plan on each item of a data set, for a sweep and for perturbed copies alike."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from perturber.datasets import DataSet, Item, LoadedItem, Survey, survey_of
from perturber.datasets.cropping import in_view
from perturber.datasets.dataset import class_of, with_fit
from perturber.datasets.file_names import valid_text
from perturber.errors import PerturberError, counted, note
from perturber.studies.sweep.effects import check_effects_on
from perturber.studies.sweep.plan import Plan

MOST_FRAMES = 5_000_000
ITEM_COLUMNS = ("path", "label", "sha256")
_STATES_A_JOB = 32  # A photo is decoded once for each job.
Track = Callable[[int], Callable[[], None]]  # From a number of steps to what counts each of them.


class Job(NamedTuple):
    loaded: LoadedItem
    states: range  # Their numbers in the plan.


@dataclass(frozen=True, eq=False)
class DataSetPlan:
    """Frames are numbered through all the states of one item, and then those of the next."""

    plan: Plan
    survey: Survey
    notes: tuple[str, ...]

    @classmethod
    def checked(
        cls, plan: Plan, dataset: DataSet, fit: str | None, track: Track | None = None
    ) -> Self:
        """Reads every file once, after the quick checks, and gives its doubts as notes."""
        if (frames := plan.size * len(dataset)) > MOST_FRAMES:
            raise PerturberError(
                f"{plan.size:,} states on {len(dataset):,} photos are {frames:,} frames, and the "
                f"limit is {MOST_FRAMES:,}. Take fewer values or photos, or random samples."
            )
        if fit is not None or any(item.path for item in dataset.items):
            plan = replace(plan, base=with_fit(plan.base, fit))
        doubts = check_effects_on(dataset, plan.base, plan.axes)
        fits = [axis.values for axis in plan.axes if axis.name == "fit"] or [(plan.base.fit,)]
        dataset = in_view(dataset, fits[0])
        survey = survey_of(dataset, track(len(dataset))) if track else survey_of(dataset)
        for message in (notes := (*doubts, *survey.notes())):
            note(message)
        return cls(plan, survey, notes)

    @property
    def dataset(self) -> DataSet:
        """Without the files that cannot be read."""
        return self.survey.readable

    @property
    def size(self) -> int:
        return self.plan.size * len(self.dataset)

    def in_words(self) -> str:
        """Such as "5 states on 200 photos, with the fit imagenet"."""
        photos = sum(bool(item.path) for item in self.dataset.items)
        other = "image" if self.dataset.items[0].stimulus else "view"
        counts = {"photo": photos, other: len(self.dataset) - photos}
        items = " and ".join(counted(count, unit) for unit, count in counts.items() if count)
        has_one_fit = photos and all(axis.name != "fit" for axis in self.plan.axes)
        fit = f", with the fit {self.plan.base.fit}" if has_one_fit else ""
        return f"{counted(self.plan.size, 'state')} on {items}{fit}"

    def label_of(self, item: Item) -> str:
        return class_of(item) if self.dataset.is_labelled else ""

    def item_rows(self) -> list[list[str]]:
        digests = self.survey.digests
        return [[item.name, self.label_of(item), digests[item.name]] for item in self.dataset.items]

    def jobs(self, done: int = 0) -> Iterator[Job]:
        """Files are read here, so that a cluster's workers need no access to them."""
        size = self.plan.size
        first, start = divmod(done, size)
        for item in self.dataset.items[first:]:
            loaded = self.survey.load(item)
            for number in range(start, size, _STATES_A_JOB):
                yield Job(loaded, range(number, min(number + _STATES_A_JOB, size)))
            start = 0

    def ends_job(self, done: int) -> bool:
        return done % self.plan.size % _STATES_A_JOB == 0

    def record(self) -> dict[str, Any]:
        """Only `dataset` decides the frames. The rest may change, as when the photos are moved."""
        dataset = self.dataset
        place = dataset.path.absolute() if dataset.path.exists() else dataset.path
        return {
            "dataset": {
                "items": len(dataset),
                "photos": sum(bool(item.path) for item in dataset.items),
                "labelled": dataset.is_labelled,
                "digest": self.survey.digest,
            },
            "images": valid_text(str(place)),
            "left_out": {
                "unreadable": [item.shown for item in self.survey.unreadable],
                "unlabelled": [*map(str, dataset.loose)],
            },
            "notes": [*map(valid_text, self.notes)],
        }
