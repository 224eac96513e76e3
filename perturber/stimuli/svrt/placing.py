"""Shapes in their places: inside the image, and apart, touching or one within another."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import RandomState

from perturber.stimuli.svrt.shapes import Shape

SIDE = 128
LEAST_GAP = 2  # Between two outlines' pixels, so that one white pixel parts them.
_TRIES = 200


class NoRoom(Exception):
    """These shapes were not placed. The problem starts again with others."""


class Placed(NamedTuple):
    shape: Shape
    centre: complex  # A whole pixel, so that copies of a shape have the same pixels.

    @property
    def outline(self) -> np.ndarray:
        return self.shape.outline + self.centre

    @property
    def pixels(self) -> np.ndarray:
        return self.shape.pixels + self.centre

    def is_in_image(self) -> bool:
        low, high = (corner + self.centre for corner in self.shape.box)
        return min(low.real, low.imag) >= 1 and max(high.real, high.imag) <= SIDE - 2

    def surrounds(self, other: "Placed") -> bool:
        """For outlines that do not cross."""
        point = other.pixels[0]
        return cv2.pointPolygonTest(as_xy(self.pixels), (point.real, point.imag), False) > 0


Layout = list[Placed]


def as_xy(pixels: np.ndarray) -> np.ndarray:
    return np.column_stack([pixels.real, pixels.imag]).astype(np.int32)


def gap(one: Placed, other: Placed) -> float:
    apart = one.pixels[:, None] - other.pixels
    return math.sqrt((apart.real**2 + apart.imag**2).min())


def are_apart(one: Placed, other: Placed, least: float = LEAST_GAP, may_nest: bool = False) -> bool:
    if abs(one.centre - other.centre) >= one.shape.reach + other.shape.reach + least:
        return True
    return (may_nest or not (one.surrounds(other) or other.surrounds(one))) and (
        gap(one, other) >= least
    )


def anywhere(random: RandomState, count: int) -> np.ndarray:
    return random.randint(SIDE, size=(count, 2)) @ np.array([1, 1j])


def place_for(random: RandomState, *group: Placed) -> complex:
    """A shift that leaves the whole group in the image."""
    corners = [corner + centre for shape, centre in group for corner in shape.box]
    x, y = [corner.real for corner in corners], [corner.imag for corner in corners]
    room = SIDE - 2 - (max(x) - min(x)), SIDE - 2 - (max(y) - min(y))
    if min(room) < 1:
        raise NoRoom
    return complex(
        1 - min(x) + int(random.random() * room[0]), 1 - min(y) + int(random.random() * room[1])
    )


def arranged(
    shapes: Sequence[Shape],
    centres: Callable[[], np.ndarray],
    accept: Callable[[np.ndarray], object] = lambda _: True,
    may_nest: bool = False,
    tries: int = _TRIES,
) -> Layout:
    """The first proposal of centres that is accepted, and where all the shapes fit."""
    for _ in range(tries):
        proposed = np.rint(centres())
        layout = list(map(Placed, shapes, proposed.tolist()))
        if (
            all(placed.is_in_image() for placed in layout)
            and accept(proposed)
            and all(are_apart(*pair, may_nest=may_nest) for pair in combinations(layout, 2))
        ):
            return layout
    raise NoRoom


def scattered(
    random: RandomState, groups: Sequence[Shape | Layout], least: float = LEAST_GAP
) -> Layout:
    """Each shape, or each group as a whole, anywhere clear of the earlier ones."""
    layout: Layout = []
    for group in groups:
        layout += _beside(
            random, layout, group if isinstance(group, list) else [Placed(group, 0)], least
        )
    return layout


def outside(random: RandomState, layout: Layout, shape: Shape, least: float = LEAST_GAP) -> Layout:
    return layout + _beside(random, layout, [Placed(shape, 0)], least)


def _beside(random: RandomState, layout: Layout, group: Layout, least: float) -> Layout:
    for _ in range(_TRIES):
        shift = place_for(random, *group)
        moved = [Placed(shape, centre + shift) for shape, centre in group]
        if all(are_apart(new, old, least) for new in moved for old in layout):
            return moved
    raise NoRoom


def inside(
    random: RandomState,
    layout: Layout,
    shape: Shape,
    least: float = LEAST_GAP,
    most: float = math.inf,
) -> Layout:
    """The layout with `shape` within its first one, between `least` and `most` from that edge."""
    outer, *others = layout
    within = np.zeros((SIDE, SIDE), np.uint8)
    cv2.fillPoly(within, [as_xy(outer.pixels)], (1,))
    within[tuple(as_xy(outer.pixels).T[::-1])] = 0
    depths = cv2.distanceTransform(within, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    room = np.argwhere(depths >= least)
    if len(room):
        centres = room[random.randint(len(room), size=_TRIES)]
        rows, columns = (centres[:, None] + as_xy(shape.pixels)[:, ::-1]).clip(0, SIDE - 1).T
        gaps = depths[rows, columns].min(0)
        for y, x in centres[(gaps >= least) & (gaps <= most)].tolist():
            placed = Placed(shape, complex(x, y))
            if all(are_apart(placed, other) for other in others):
                return [*layout, placed]
    raise NoRoom


def touching(random: RandomState, *shapes: Shape) -> Layout:
    """A group about 0. Each shape comes in from afar, until it shares a pixel with one before."""
    group = [Placed(shapes[0], 0)]
    for shape in shapes[1:]:
        meetings = (np.concatenate([old.pixels for old in group])[:, None] - shape.pixels).ravel()
        seen = meetings * np.exp(2j * np.pi * random.random())
        farthest = np.where(abs(seen.imag) <= 0.75, seen.real, -np.inf).argmax()
        group.append(Placed(shape, complex(meetings[farthest])))
    return group
