"""Which of two intervals has the closed contour? After Funke et al. 2021."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from perturber.people.balancing import (
    balanced_orders,
    shuffled,
    whole_rounds,
    with_catches,
    with_even_sides,
)
from perturber.people.design import Block, Category, Condition, Design, Trial
from perturber.people.pictures import lossless
from perturber.people.settings import Lists, Materials, Practice, Settings, Trials
from perturber.stimuli.contours import Contour, draw, sampled, why_no_class
from perturber.stimuli.contours.drawing import GREY
from perturber.studies.records import provenance
from perturber.studies.study import Texts

_PUBLISHED = {"standard": 0.884, "white": 0.905}
_DURATION_MS, _GAP_MS, _LIMIT_MS, _WAIT_MS = 100, 300, 1200, 1000
_CATCH_MS = 500
_SEEDS = 100_000


class Contours(Settings):
    conditions: Texts = None  # Sets of contours.
    trials: Trials = 100  # In each block.
    practice: Practice = 48
    duration: int = Field(_DURATION_MS, ge=1, le=10_000)
    feedback: bool = True
    participants: Lists = 24

    def design(self, materials: Materials) -> Design:
        names = [*dict.fromkeys(name.strip().lower() for name in self.conditions or _PUBLISHED)]
        for name in names:
            sampled(0, name)  # Refuses an unknown set before any work.
        random = materials.random
        # No pair of twins is drawn on twice, so no picture gives another's class away.
        seeds = iter(shuffled(range(_SEEDS), random))
        total = self.practice + len(names) * (self.trials + self.catch_trials)
        task = materials.bar.add_task("Drawing", total=total)

        def trial(name: str, is_catch: bool = False) -> Trial:
            settings_of = partial(_easy if is_catch else sampled, name=name)
            chosen = _next_with_a_class(seeds, settings_of), _next_with_a_class(seeds, settings_of)
            files = (
                lossless(draw(seed, is_closed, settings_of(seed)))
                for seed, is_closed in zip(chosen, (True, False), strict=True)
            )
            materials.bar.advance(task)
            return Trial(
                right=0,
                condition=name,
                about=(f"closed twin of seed {chosen[0]}", f"open twin of seed {chosen[1]}"),
                is_catch=is_catch,
                shown=tuple(materials.pictures.add(data, group=name) for data in files),
                duration_ms=max(self.duration, _CATCH_MS * is_catch),
            )

        practice = [trial(names[number % len(names)]) for number in range(self.practice)]
        tests = {name: [trial(name) for _ in range(self.trials)] for name in names}
        catches = {name: [trial(name, True) for _ in range(self.catch_trials)] for name in names}
        orders = balanced_orders(len(names))

        def mixed(trials: list[Trial]) -> list[Trial]:
            return with_even_sides(shuffled(trials, random), random)

        def blocks(number: int) -> Iterator[Block]:
            if practice:
                yield Block.of_practice(mixed(practice))
            for name in (names[place] for place in orders[number % len(orders)]):
                yield Block(
                    name=name,
                    intro=f"You are {'' if self.feedback else 'not '}told whether you were right.",
                    trials=with_catches(mixed(tests[name]), mixed(catches[name]), random),
                    has_feedback=self.feedback,
                )

        spare = [_next_with_a_class(seeds, partial(_easy, name=names[0])) for _ in range(12)]
        twins = ([draw(n, closed, _easy(n, names[0])) for closed in (True, False)] for n in spare)
        central = zip(("Closed", "With a gap"), min(twins, key=_distance_from_centre), strict=True)
        examples = {text: materials.pictures.add(lossless(pixels)) for text, pixels in central}
        published = _PUBLISHED if self.duration == _DURATION_MS else {}
        lists = whole_rounds(self.participants, len(orders))
        return Design(
            kind="contours",
            question="Which picture had a closed outline?",
            instructions=(
                "Look at the cross. Two pictures of lines flash up there, one after the other.",
                "In one of them, a line runs all the way round a shape. In the other, the shape "
                "has a gap. Any short lines round about do not matter.",
                f"Say which had the closed outline, within {_LIMIT_MS / 1000:g} seconds: ← for the "
                "first, and → for the second. If you cannot tell, guess.",
            ),
            examples=examples,
            choices=("The first", "The second"),
            categories=(Category(text="closed"), Category(text="open")),
            factor="contours",
            conditions=tuple(Condition(name=name, published=published.get(name)) for name in names),
            published_by="Funke et al. 2021",
            wait_ms=_WAIT_MS,
            gap_ms=_GAP_MS,
            limit_ms=_LIMIT_MS,
            made_with=provenance([]),
            round_size=len(orders),
            lists=tuple(tuple(blocks(number)) for number in range(lists)),
        )


def _easy(seed: int, name: str) -> Contour:
    """A plain shape with a wide gap and no flankers, in the colour of that set."""
    plain = Contour(edges=4, gap=50, flankers=0)
    return replace(plain, line_colour=sampled(seed, name).line_colour)


def _next_with_a_class(seeds: Iterator[int], settings_of: Callable[[int], Contour]) -> int:
    return next(seed for seed in seeds if not why_no_class(seed, settings_of(seed)))


def _distance_from_centre(twins: list[np.ndarray]) -> float:
    ink = np.argwhere(twins[0][..., 0] != GREY)
    return float(np.linalg.norm(ink.mean(axis=0) - len(twins[0]) / 2))
