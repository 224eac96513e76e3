"""Naming pictures along a factor."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import product, zip_longest
from random import Random
from typing import Any

from pydantic import Field, InstanceOf

from perturber.errors import PerturberError, note
from perturber.nets.threads import on_all_cores
from perturber.people.balancing import shuffled, whole_rounds, with_catches
from perturber.people.design import Block, Design, Trial
from perturber.people.labelled import MOST_CHOICES, Labelled, of_images, of_states
from perturber.people.pictures import lossless
from perturber.people.settings import Lists, Materials, Practice, Settings
from perturber.people.varying import Vary, conditions_along, one_axis
from perturber.perturb.plugins.fingerprints import full_records
from perturber.state import DEFAULT, OBJECTS, State
from perturber.stimuli.settings import SVRT_CLASSES, SVRT_PROBLEMS
from perturber.stimuli.svrt import PROBLEMS
from perturber.studies.records import provenance
from perturber.studies.study import Texts
from perturber.studies.sweep.axes import Axis

_MOST_VALUES = 16
_FEWEST_AT_A_VALUE = 4  # With fewer pictures than this for each value, everyone sees them all.
_OF_ONE_PICTURE = ("photo", "stimulus", "object", "truth")
_Entry = tuple[int, Labelled]  # With the place of its choice.


class Recognition(Settings):
    vary: Vary
    images: Any = None  # What `read_dataset` takes.
    states: tuple[InstanceOf[State], ...] = ()
    state: InstanceOf[State] = DEFAULT  # For the images, or else for the built-in objects.
    fit: str | None = None
    labels: Texts = None
    trials: int = Field(12, ge=1, le=60)  # At each value.
    practice: Practice = 4
    duration: int = Field(0, ge=0, le=10_000)
    participants: Lists = 24

    def design(self, materials: Materials) -> Design:
        axis, random = one_axis(self.vary, _MOST_VALUES), materials.random
        conditions, values = conditions_along(axis), range(len(axis.values))
        by_choice = self._pictures(axis, random)
        choices, rules = sorted(by_choice, key=str.casefold), _rules(by_choice)
        classes = [shuffled(by_choice[name], random) for name in choices]
        tested, spare, repeats = self._divided(classes, len(values), random)

        def make(job: tuple[_Entry, int]) -> bytes:
            return lossless(job[0][1].pixels(axis.values[job[1]]))

        jobs = [*product(tested, values), *((e, n % len(values)) for n, e in enumerate(spare))]
        files = materials.bar.track(on_all_cores(make, jobs), len(jobs), description="Drawing")
        made = [
            Trial(
                right=right,
                condition=conditions[value].name,
                about=(labelled.name,),
                shown=(materials.pictures.add(data, group=conditions[value].name),),
                duration_ms=self.duration,
            )
            for ((right, labelled), value), data in zip(jobs, files, strict=True)
        ]
        tests, practice = made[: len(made) - len(spare)], made[len(made) - len(spare) :]
        # The frame of a test trial must never come with feedback.
        in_tests = {trial.shown for trial in tests}
        practice = [trial for trial in practice if trial.shown not in in_tests]
        practice = _cards(choices, self.practice - len(practice), random) + practice

        def blocks(number: int) -> tuple[Block, ...]:
            own = [tests[n * len(values) + (n + number) % len(values)] for n in range(len(tested))]
            catches = _cards(choices, self.catch_trials, random)
            test = Block(
                name="test",
                intro="You are not told whether you were right.",
                trials=with_catches(shuffled(tests if repeats else own, random), catches, random),
            )
            return (Block.of_practice(practice), test) if practice else (test,)

        round_size = 1 if repeats else len(values)
        sight = f"Look at the cross. A picture appears there for {self.duration} ms."
        return Design(
            kind="recognition",
            question="What does the picture show?",
            instructions=(
                sight if self.duration else "Pictures appear one at a time.",
                "Choose the name that fits it best. Some are hard to make out: then guess.",
                *rules,
                "Where a name appears in place of a picture, choose that name.",
            ),
            choices=tuple(choices),
            categories=tuple(members[0].category for members in classes),
            factor=axis.name,
            conditions=tuple(conditions),
            made_with=self._record(axis),
            round_size=round_size,
            lists=tuple(map(blocks, range(whole_rounds(self.participants, round_size)))),
        )

    def _record(self, axis: Axis) -> dict[str, Any]:
        states = [state.model_dump(exclude_defaults=True) for state in self.states or [self.state]]
        return {
            "images": str(self.images) if isinstance(self.images, str | os.PathLike) else None,
            "fit": self.fit,
            "states": states,
            "plugins": full_records({axis.name}.union(*states)),
            **provenance([]),
        }

    def _pictures(self, axis: Axis, random: Random) -> dict[str, list[Labelled]]:
        if self.states and (self.images is not None or self.state != DEFAULT):
            raise PerturberError("Give either some states, or images and one state for them all.")
        if self.images is not None:
            found = of_images(self.images, self.state, self.fit, axis, self.labels or [], random)
        elif self.fit or self.labels:
            raise PerturberError("A fit and labels need images.")
        elif self.states:
            found = of_states(self.states, axis)
        elif any(getattr(self.state, name) != getattr(DEFAULT, name) for name in _OF_ONE_PICTURE):
            raise PerturberError("One picture leaves no choice. Give several states, or images.")
        else:
            found = of_states([self.state.replace(object=name) for name in OBJECTS], axis)
        if not 2 <= len(found) <= MOST_CHOICES:
            raise PerturberError(
                f"People choose among 2 to {MOST_CHOICES} labels, and there are {len(found)}."
            )
        if all(name.isdecimal() for name in found):
            note("The labels are numbers. People see those, and a model may read indices.")
        return found

    def _divided(
        self, classes: list[list[Labelled]], values: int, random: Random
    ) -> tuple[list[_Entry], list[_Entry], bool]:
        """Those to test by class, those to practise on, and whether all come at every value."""
        turns = zip_longest(*([(n, one) for one in members] for n, members in enumerate(classes)))
        entries = [entry for turn in turns for entry in shuffled(turn, random) if entry]
        repeats = len(entries) < min(self.trials, _FEWEST_AT_A_VALUE) * values
        count = max(self.trials * (1 if repeats else values), len(classes))
        tested, spare = entries[:count], entries[count : count + self.practice]
        if repeats and values > 1:
            note(
                f"There are only {len(entries)} pictures, so each participant sees them at every "
                "value, and may know a hard one again from an easy one."
            )
        sizes = Counter(right for right, _ in tested)
        if max(sizes.values()) > min(sizes.values()) + 1:
            note(
                "The labels are not equally common, so always choosing the commonest is right "
                f"{max(sizes.values()) / len(tested):.0%} of the time."
            )
        return sorted(tested, key=lambda entry: entry[0]), spare, repeats


def _rules(by_choice: dict[str, list[Labelled]]) -> list[str]:
    """What SVRT's classes mean, since their names say nothing."""
    stimuli = {one.category.stimulus for members in by_choice.values() for one in members}
    if not (numbers := [SVRT_PROBLEMS[name] for name in stimuli if name in SVRT_PROBLEMS]):
        return []
    if len(stimuli) > 1:
        raise PerturberError("An SVRT problem needs an experiment of its own, for its rule.")
    problem = PROBLEMS[numbers[0]]
    rules = zip(SVRT_CLASSES, (problem.otherwise, problem.rule), strict=True)
    return [f"“{name}” means: {rule}." for name, rule in rules]


def _cards(choices: Sequence[str], count: int, random: Random) -> list[Trial]:
    """They name the choice to make, so that they test attention and not sight."""
    order = shuffled(range(len(choices)), random)
    places = shuffled([order[n % len(order)] for n in range(count)], random)
    return [Trial(right=n, card=f"Choose “{choices[n]}”", is_catch=True) for n in places]
