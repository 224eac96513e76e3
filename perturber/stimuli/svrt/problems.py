"""Each problem's rule, in words and as a way to lay out its shapes.

A layout function takes random numbers, and whether the rule is to hold: that is class 1.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from perturber.errors import PerturberError
from perturber.stimuli.seeding import seeded
from perturber.stimuli.svrt import patterns
from perturber.stimuli.svrt.placing import (
    Layout,
    NoRoom,
    Placed,
    anywhere,
    arranged,
    inside,
    outside,
    place_for,
    scattered,
    touching,
)
from perturber.stimuli.svrt.shapes import (
    Kind,
    Shape,
    at_any_angle,
    at_one_size,
    different_shapes,
    look_different,
    random_shape,
)

# The sizes are measured on the authors' images.
_SMALL = Kind((9.5, 16, 19))
_MIRRORED = Kind((16, 22, 29))
_MEDIUM = Kind((22, 31, 39))
_PAIRED = Kind((23, 37, 46))
_LARGE = Kind((69, 84, 93), 0.7)
_SMALL_ROUND = Kind((16, 18, 20), 0.75)
_MEDIUM_ROUND = Kind((32, 37, 40), 0.75)
_LARGE_ROUND = Kind((49, 56, 61), 0.75)
_CONTAINER = Kind((72, 77, 88), 0.7)
_TOUCHED = Kind((64, 77, 89), 0.55)
_TOUCHING = Kind((30, 35, 40), 0.55)

_UNEQUAL = 15  # Pixels by which two distances or offsets differ, where they must.


def _copies(
    kind: Kind, with_rule: str, without: str, random: RandomState, holds: bool
) -> list[Shape]:
    """A shape for each letter, such as "aabb". Other letters are shapes that look different."""
    shapes = different_shapes(random, kind, len({*with_rule, *without}))
    return [shapes[ord(letter) - ord("a")] for letter in (with_rule if holds else without)]


def _scattered_copies(
    kind: Kind, with_rule: str, without: str, random: RandomState, holds: bool
) -> Layout:
    return scattered(random, _copies(kind, with_rule, without, random, holds))


def _near_the_edge(random: RandomState, holds: bool) -> Layout:
    small, layout = random_shape(random, _SMALL), scattered(random, [random_shape(random, _LARGE)])
    return inside(random, layout, small, most=3) if holds else inside(random, layout, small, 15)


def _touching_pairs(random: RandomState, holds: bool) -> Layout:
    shapes, cut = [random_shape(random, _MEDIUM) for _ in range(4)], 2 if holds else 3
    return scattered(random, [touching(random, *shapes[:cut]), touching(random, *shapes[cut:])], 10)


def _small_inside(random: RandomState, holds: bool) -> Layout:
    small, layout = random_shape(random, _SMALL), scattered(random, [random_shape(random, _LARGE)])
    return inside(random, layout, small) if holds else outside(random, layout, small, 10)


def _same_spacing(random: RandomState, holds: bool) -> Layout:
    shapes = _copies(_SMALL, "abab", "abab", random, holds)

    def spaced() -> np.ndarray:
        firsts = anywhere(random, 2)
        return np.append(firsts, firsts + random.uniform(22, 75) * patterns.directions(random, 2))

    def is_right(at: np.ndarray) -> bool:
        return patterns.are_spread(at) and (holds or np.ptp(abs(at[:2] - at[2:])) >= _UNEQUAL)

    return arranged(shapes, spaced if holds else partial(anywhere, random, 4), is_right)


def _copy_inside(random: RandomState, holds: bool) -> Layout:
    # The case is chosen outside the loop, or the one that fits less often would be rarer.
    is_inside, is_copy = (True, True) if holds else random.permutation([True, False])
    while True:
        large, other = random_shape(random, _CONTAINER), random_shape(random, _CONTAINER)
        small = (large if is_copy else other).times(0.5)
        if look_different(large, other.times(0.5), at_one_size):
            with suppress(NoRoom):
                layout = scattered(random, [large])
                return (inside if is_inside else outside)(random, layout, small)


def _large_at_an_end(random: RandomState, holds: bool) -> Layout:
    small = random_shape(random, _SMALL)
    large = small.times(2.15)
    shapes = [large, small, small] if holds else [small, large, small]
    return arranged(shapes, partial(patterns.line, random))


def _in_a_square(random: RandomState, holds: bool) -> Layout:
    shapes = [random_shape(random, _SMALL)] * 4

    def is_no_square(centres: np.ndarray) -> bool:
        return patterns.are_spread(centres) and patterns.off_square(centres) >= 6

    if holds:
        return arranged(shapes, partial(patterns.square, random))
    return arranged(shapes, partial(anywhere, random, 4), is_no_square)


def _large_and_small_touch(random: RandomState, holds: bool) -> Layout:
    shapes = [random_shape(random, _TOUCHED), random_shape(random, _TOUCHING)]
    return scattered(random, [touching(random, *shapes)] if holds else shapes, 16)


def _equally_far_from_large(random: RandomState, holds: bool) -> Layout:
    large = random_shape(random, _MEDIUM_ROUND)
    one, other = (random_shape(random, _SMALL_ROUND) for _ in range(2))
    return arranged(
        [large, one, other] if holds else [one, large, other],
        partial(patterns.isosceles, random),
        lambda at: abs(at[1] - at[0]) - abs(at[1] - at[2]) >= _UNEQUAL,
    )


def _same_offset(random: RandomState, holds: bool) -> Layout:
    large, small = random_shape(random, _LARGE_ROUND), random_shape(random, _SMALL_ROUND)
    may_nest = random.random() < 0.4  # Or most would nest, since that way they fit most easily.
    larges = np.array([placed.centre for placed in scattered(random, [large, large])])

    def centres() -> np.ndarray:
        smalls = anywhere(random, 2)
        return np.append(larges, smalls[0] + larges - larges[0] if holds else smalls)

    def is_right(at: np.ndarray) -> bool:
        # Either small shape could be taken for either large one's.
        misses = abs(at[1] - at[0] - np.array([1, -1]) * (at[3] - at[2]))
        return holds or misses.min() >= _UNEQUAL

    return arranged([large, large, small, small], centres, is_right, may_nest)


def _in_a_line(random: RandomState, holds: bool) -> Layout:
    shapes = [random_shape(random, _SMALL)] * 3
    if holds:
        return arranged(shapes, partial(patterns.line, random))
    return arranged(shapes, partial(anywhere, random, 3), lambda at: patterns.off_line(at) >= 7)


def _same_on_a_square(random: RandomState, holds: bool) -> Layout:
    shapes = _copies(_SMALL, "aaaa", "abcd", random, holds)
    return arranged(shapes, partial(patterns.square, random))


def _mirror_images(random: RandomState, holds: bool) -> Layout:
    shape = random_shape(random, _SMALL)
    while not look_different(shape, shape.mirrored(), least=3):
        shape = random_shape(random, _SMALL)
    shapes = [shape] * 3 + [shape.mirrored() if holds else shape] * 3
    return arranged(shapes, partial(patterns.symmetric, random))


def _equally_far_from_odd(random: RandomState, holds: bool) -> Layout:
    shapes = _copies(_SMALL, "abbb", "abbb", random, holds)

    def around() -> np.ndarray:
        rays = random.triangular(24, 70, 70) * patterns.directions(random, 3)
        return anywhere(random, 1) + np.append(0, rays)

    def is_right(at: np.ndarray) -> bool:
        return patterns.are_spread(at) and (holds or np.ptp(abs(at[1:] - at[0])) >= _UNEQUAL)

    return arranged(shapes, around if holds else partial(anywhere, random, 4), is_right)


def _placed_symmetrically(random: RandomState, holds: bool) -> Layout:
    shapes = [random_shape(random, _SMALL)] * 6
    if holds:
        return arranged(shapes, partial(patterns.symmetric, random))
    level = partial(patterns.level_pairs, random)
    return arranged(shapes, level, lambda at: patterns.off_symmetry(at) >= _UNEQUAL)


def _same_but_scaled(is_turned: bool, random: RandomState, holds: bool) -> Layout:
    scales = np.exp(random.uniform(np.log(0.5), np.log(2), 2))
    factors = scales * patterns.directions(random, 2) if is_turned else scales
    while True:
        one, other = random_shape(random, _MEDIUM), random_shape(random, _MEDIUM)
        first, second = one.times(factors[0]), other.times(factors[1])
        if look_different(first, second, at_any_angle if is_turned else at_one_size):
            return scattered(random, [first, one.times(factors[1]) if holds else second])


def _mirrored_about_bisector(random: RandomState, holds: bool) -> Layout:
    one, other = _copies(_MIRRORED, "aa", "ab", random, holds)
    centres = np.array([place_for(random, Placed(shape, 0)) for shape in (one, other)])
    if abs(normal := centres[1] - centres[0]) < 16:
        raise NoRoom
    return arranged([one, other.mirrored(normal)], lambda: centres, tries=1)


def _same_in_a_line(random: RandomState, holds: bool) -> Layout:
    return arranged(_copies(_SMALL, "aaa", "abc", random, holds), partial(patterns.line, random))


def _one_inside_one_outside(random: RandomState, holds: bool) -> Layout:
    smalls = [random_shape(random, _SMALL) for _ in range(2)]
    layout = scattered(random, [random_shape(random, _LARGE)])
    are_inside = (True, False) if holds else [random.random() < 0.5] * 2
    for small, is_inside in zip(smalls, are_inside, strict=True):
        layout = (inside if is_inside else outside)(random, layout, small)
    return layout


class Problem(NamedTuple):
    rule: str  # What holds in class 1.
    otherwise: str
    lay_out: Callable[[RandomState, bool], Layout]


# fmt: off
PROBLEMS = {
    1: Problem("The two shapes are the same", "The two shapes differ",
               partial(_scattered_copies, _PAIRED, "aa", "ab")),
    2: Problem("The small shape is near the large one's edge",
               "The small shape is near the large one's centre", _near_the_edge),
    3: Problem("The shapes touch in two pairs", "Three shapes touch, and one is apart",
               _touching_pairs),
    4: Problem("The small shape is inside the large one",
               "The small shape is outside the large one", _small_inside),
    5: Problem("There are two pairs of the same shapes", "All four shapes differ",
               partial(_scattered_copies, _MEDIUM, "abab", "abcd")),
    6: Problem("Both pairs of the same shapes have the same spacing",
               "The two pairs have different spacings", _same_spacing),
    7: Problem("There are two triplets of the same shapes",
               "There are three pairs of the same shapes",
               partial(_scattered_copies, _MEDIUM, "ababab", "abcabc")),
    8: Problem("The small shape is inside the large one, and a scaled copy of it",
               "The small shape is inside the large one or a scaled copy, but not both",
               _copy_inside),
    9: Problem("The large shape is at an end of the line",
               "The large shape is in the middle of the line", _large_at_an_end),
    10: Problem("The four shapes form a square", "The four shapes form no square", _in_a_square),
    11: Problem("The two shapes touch", "The two shapes are apart", _large_and_small_touch),
    12: Problem("The small shapes are equally far from the large one",
                "One small shape is nearer to the large one", _equally_far_from_large),
    13: Problem("Each small shape has the same offset from its large one",
                "The small shapes have different offsets from the large ones", _same_offset),
    14: Problem("The three shapes are in a line", "The three shapes are not in a line", _in_a_line),
    15: Problem("The four shapes are the same", "All four shapes differ", _same_on_a_square),
    16: Problem("Each shape faces its mirror image across the vertical axis",
                "Each shape faces an unmirrored copy across the vertical axis", _mirror_images),
    17: Problem("The odd shape is equally far from the three others",
                "The odd shape is not equally far from the three others", _equally_far_from_odd),
    18: Problem("The shapes are placed symmetrically about the vertical axis",
                "The shapes are in pairs of equal height, with no symmetry", _placed_symmetrically),
    19: Problem("The two shapes are the same up to scale", "The two shapes differ at any scale",
                partial(_same_but_scaled, False)),
    20: Problem("The two shapes mirror each other about their bisector", "The two shapes differ",
                _mirrored_about_bisector),
    21: Problem("The two shapes are the same up to scale and rotation",
                "The two shapes differ at any scale and angle", partial(_same_but_scaled, True)),
    22: Problem("The three shapes are the same", "All three shapes differ", _same_in_a_line),
    23: Problem("One small shape is inside the large one, and one outside",
                "The small shapes are both inside the large one, or both outside",
                _one_inside_one_outside),
}
# fmt: on
SAME_DIFFERENT = (1, 5, 7, 15, 16, 19, 20, 21, 22)  # As Funke et al. count. The rest are spatial.


@lru_cache(maxsize=8)
def layout_of(problem: int, seed: int, stimulus_class: int) -> Layout:
    """A seed's two classes start from the same random numbers, so they mostly share shapes."""
    if problem not in PROBLEMS:
        raise PerturberError(f"SVRT has the problems 1 to {len(PROBLEMS)}, not {problem!r}.")
    random = seeded(problem, seed)
    while True:
        with suppress(NoRoom):
            return PROBLEMS[problem].lay_out(random, bool(stimulus_class))
