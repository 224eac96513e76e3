"""Searching for the smallest change that loses the object, or the one that parts two models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from perturber.errors import PerturberError
from perturber.factors import Number
from perturber.model_set import ModelSet
from perturber.placement import placement_of
from perturber.sources.effects import without_effect
from perturber.state import FACTORS, State
from perturber.studies.search.visibility import is_visible
from perturber.studies.sweep.axes import Axis
from perturber.studies.sweep.effects import check_effects, truth_doubts
from perturber.studies.sweep.plan import check_distinct
from perturber.tasks import Answer, Measure, Summary, Target, Task
from perturber.tasks.regions import Located, RegionTask
from perturber.truth import Reference, has_lost_class, known_reference, reference_for

Goal = Literal["lose", "disagree"]

USUAL_FACTORS = ("yaw", "pitch", "roll", "distance", "texture", "lighting", "hue", "high_gain")
# These take the places of any that cannot act, as on a photo.
_SPARE_FACTORS = (
    "line_width",
    "line_colour",
    "curviness",
    "dashes",
    "saturation",
    "low_gain",
    "alpha",
    "noise",
    "occluder_size",
)
POPULATION = 8
USUAL_BUDGET = 400
_FIRST_SPREAD = 0.15  # In ranges.
_UNSEEN = 10.0  # The cost of a state without the object, above that of any other.
_ALIKE = 0.85  # The cosine above which two changes count as one find.
_LEAST_GAP = 0.05


def usual_factors(state: State) -> list[str]:
    """What a search varies unless it is told."""
    idle = without_effect(state)
    return [name for name in USUAL_FACTORS + _SPARE_FACTORS if name not in idle][
        : len(USUAL_FACTORS)
    ]


class Find(NamedTuple):
    state: State
    change: np.ndarray  # From the start, each factor over its range.
    tops: list[Summary]
    scores: list[float]  # Each model's, for its target.
    measured: list[dict[Measure, float]]

    @property
    def size(self) -> float:
        return float(np.linalg.norm(self.change))

    @property
    def gap(self) -> float:
        return max(self.scores) - min(self.scores)


@dataclass(frozen=True)
class Space:
    """The states around `start`, as points whose coordinates run from 0 to 1 over each range."""

    start: State
    axes: tuple[Axis, ...]

    def __post_init__(self) -> None:
        check_distinct(self.axes)
        for axis in self.axes:
            if axis.name == "stimulus_class":
                raise PerturberError("A search cannot vary stimulus_class, which is the truth.")
            if not axis.span:
                raise PerturberError(
                    "A search takes ranges of numbers without a count, such as yaw=-90:90, "
                    f"which {axis.name} is not given."
                )
            (low, high), now = axis.span, getattr(self.start, axis.name)
            if not low <= now <= high:
                raise PerturberError(
                    f"The search starts at {axis.name}={now:g}, outside its range of "
                    f"{low:g} to {high:g}."
                )

    def point(self, state: State) -> np.ndarray:
        return np.array(
            [(getattr(state, name) - low) / (high - low) for name, low, high in self._ranges()]
        )

    def state(self, point: np.ndarray) -> State:
        """Rounded to a hundredth of each range or finer, so that a find is easy to quote."""
        changes = {}
        for (name, low, high), share in zip(self._ranges(), point.tolist(), strict=True):
            factor, now = FACTORS[name], getattr(self.start, name)
            whole = isinstance(factor, Number) and factor.whole
            digits = 0 if whole else max(math.ceil(2 - math.log10(high - low)), 0)
            value = round(low + share * (high - low), digits)
            changes[name] = now if value == round(now, digits) else min(max(value, low), high)
        return State.from_references(self.start.model_dump() | changes)

    def _ranges(self) -> list[tuple[str, float, float]]:
        return [(axis.name, *axis.span) for axis in self.axes if axis.span]


class Search:
    """CMA-ES (Hansen 2016), a generation at a time.

    Without a `track` or a truth, it looks for a change of the first model's answer at the start.
    """

    def __init__(
        self, space: Space, models: ModelSet, track: str | None, goal: Goal, seed: int = 0
    ) -> None:
        if goal == "lose" and len(models.names) != 1:
            raise PerturberError("A search for a lost object takes one model.")
        if goal == "disagree" and len(models.names) != 2:
            raise PerturberError("A search for disagreement takes two different models.")
        if goal == "disagree":
            _check_comparable(models)
        self._doubts = check_effects(space.start, space.axes)
        self.reference = _shared_reference(space.start, models, track)
        if self.reference.basis == "truth":
            self._doubts += set(truth_doubts(space.start, space.axes)) - set(
                self.reference.problems
            )
        self._targets = self.reference.require_all()
        self.space, self.models, self.goal = space, models, goal
        self.tries = self.not_numbers = 0
        self._first_not_a_number = ""
        self._origin = space.point(space.start)
        self._random = np.random.RandomState(seed)
        self._found: dict[State, Find] = {}
        if not is_visible(space.start):
            raise PerturberError("The object is out of view, hidden or faded at the start.")
        ((first, *_),) = models.on_states([space.start])
        target = self._targets_in(space.start)[0]
        self._lead = first.answer.margin(target)
        if goal == "lose" and not first.answer.is_right(target):
            raise PerturberError(
                f"The model has lost {self.reference.name} already at the start: "
                f"it says {first.answer.summary(target).label}."
            )
        self._optimiser = self._restart()

    def notes(self) -> list[str]:
        """What a reader of its finds must know."""
        notes = [*self.reference.problems, self.reference.caveat, *self._doubts]
        notes += [f"For {task.model}, {task.rule}" for task in self.models.tasks if task.rule]
        if self.not_numbers:
            count = f"In {self.not_numbers} of {self.tries} tries, an answer was not a number."
            notes.append(f"{count} The first was that of {self._first_not_a_number}.")
        return [*filter(None, notes)]

    def step(self) -> None:
        if self._optimiser.should_stop():
            self._optimiser = self._restart()
        points = [self._optimiser.ask() for _ in range(POPULATION)]
        costs = self.try_points([point[: len(self._origin)] for point in points])
        self._optimiser.tell(list(zip(points, costs, strict=True)))

    def try_points(self, points: Sequence[np.ndarray]) -> list[float]:
        """Their costs. A point outside the ranges counts as the nearest one inside.

        Many factors start at an end of their range, and can thus stay exactly there.
        """
        states = [self.space.state(point) for point in points]
        self.tries += len(points)
        outputs = self.models.on_states(states)
        return [
            self._cost(state, [output.answer for output in its])
            + float(np.sum((point - point.clip(0, 1)) ** 2))
            for point, state, its in zip(points, states, outputs, strict=True)
        ]

    def finds(self, most: int = 6) -> list[Find]:
        """The best, then the best of those that go in another direction, and so on."""
        merit = (lambda find: find.size) if self.goal == "lose" else (lambda find: -find.gap)
        distinct: list[Find] = []
        for find in sorted(self._found.values(), key=merit):
            if len(distinct) < most and not any(_alike(find, other) for other in distinct):
                distinct.append(find)
        return distinct

    def _targets_in(self, state: State) -> list[Target]:
        pairs = zip(self.models.tasks, self._targets, strict=True)
        return [task.placed(target, placement_of(state)) for task, target in pairs]

    def _restart(self) -> Any:
        from cmaes import CMA  # It brings SciPy's statistics, which would slow every start.

        # The library needs two dimensions, so a lone factor gets an idle partner.
        mean = np.pad(self._origin, (0, max(2 - len(self._origin), 0)))
        seed = int(self._random.randint(2**31))
        return CMA(mean, _FIRST_SPREAD, seed=seed, population_size=POPULATION)

    def _cost(self, state: State, answers: Sequence[Answer]) -> float:
        change = self.space.point(state) - self._origin
        named = zip(self.models.names, answers, strict=True)
        if undefined := [name for name, answer in named if not answer.is_number]:
            if not self.not_numbers:
                where = (f"{axis.name}={getattr(state, axis.name):g}" for axis in self.space.axes)
                self._first_not_a_number = f"{undefined[0]} at {', '.join(where)}"
            self.not_numbers += 1
            return _UNSEEN + float(np.linalg.norm(change))
        targets = self._targets_in(state)
        pairs = list(zip(answers, targets, strict=True))
        find = Find(
            state,
            change,
            [answer.summary(target) for answer, target in pairs],
            [answer.score(target) for answer, target in pairs],
            [answer.measured(target) for answer, target in pairs],
        )
        if not is_visible(state) or has_lost_class(self.reference.basis, state):
            return _UNSEEN + find.size
        if self.goal == "disagree":
            if find.gap >= _LEAST_GAP:
                self._found[state] = find
            return -find.gap
        if not answers[0].is_right(targets[0]):
            self._found[state] = find
            return find.size
        # The whole lead costs as much as the longest change, so staying put never wins.
        margin = answers[0].margin(targets[0])
        return find.size + math.sqrt(len(self._origin)) * min(2, margin / max(self._lead, 1e-6))


def _check_comparable(models: ModelSet) -> None:
    first, second = (task.measures[0] for task in models.tasks)
    if first != second or first == "distance":
        raise PerturberError(
            f"The scores of {' and '.join(models.names)} are not on one scale, so their gap means "
            "nothing. Search where each of them loses the object."
        )


def _shared_reference(start: State, models: ModelSet, track: str | None) -> Reference:
    """Two models can disagree only about one class, so the first one's answer serves both."""
    reference = reference_for(start, models, track)
    if not reference.caveat or len(models.names) == 1:
        return reference
    first = reference.require_all()[0]
    one, other = models.tasks
    if isinstance(first, Located) and other.kind == one.kind:
        return reference._replace(targets=(first, replace(first, group=_class_of(other, first))))
    if isinstance(other, RegionTask) and not other.knows_place(placement_of(start)):
        raise PerturberError(
            f"The answer of {one.model} to this photo gives {other.model} no {other.region_noun} "
            f"to find. Name {other.model} first."
        )
    others = known_reference(start, ModelSet(models.runners[1:]), first.name)
    return reference._replace(targets=(first, *others.targets))


def _class_of(task: Task, target: Located) -> Any:
    try:
        return task.target(target.name, partly=False)
    except PerturberError as error:
        raise PerturberError(
            f"{task.model} cannot be scored against {target.name!r}. {error}"
        ) from None


def changes_of(find: Find, space: Space) -> dict[str, float]:
    """The factors that moved and their new values, the one that moved most first."""
    moved = sorted(zip(abs(find.change), space.axes, strict=True), key=lambda pair: -pair[0])
    return {axis.name: getattr(find.state, axis.name) for share, axis in moved if share}


def _alike(one: Find, other: Find) -> bool:
    return bool(one.change @ other.change >= _ALIKE * one.size * other.size)
