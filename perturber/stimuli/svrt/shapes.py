"""Random outlines. Points are complex numbers, x + iy, in pixels of the 128 px image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState


@dataclass(frozen=True, eq=False)
class Shape:
    """A closed outline, with the centre of its area at 0."""

    outline: np.ndarray

    def times(self, factor: complex) -> "Shape":
        """Scaled, and turned by the factor's angle."""
        return Shape(self.outline * factor)

    def mirrored(self, normal: complex = 1) -> "Shape":
        """About the line through its centre that has this normal. By default, left to right."""
        return Shape(-self.outline.conj() * normal / np.conj(normal))

    @cached_property
    def size(self) -> float:
        """The square root of its area."""
        return float(np.sqrt(abs(_triangles(self.outline).sum())))

    @cached_property
    def pixels(self) -> np.ndarray:
        """A line one pixel thin. A mirrored shape has exactly the mirrored pixels."""
        corners = np.rint(self.outline)
        edges = np.roll(corners, -1) - corners
        counts = np.maximum(abs(edges.real), abs(edges.imag)).astype(int)
        edge = np.repeat(np.arange(len(corners)), counts)
        step = np.arange(len(edge)) - (counts.cumsum() - counts)[edge]
        chain = (corners[edge] + np.rint(edges[edge] * step / counts[edge])).tolist()
        thin = chain[:1]
        for pixel, following in pairwise([*chain[1:], chain[0]]):
            # The corner of a stair is not needed to join its neighbours.
            if not 1 < abs(following - thin[-1]) < 2:
                thin.append(pixel)
        return np.array(thin)

    @cached_property
    def reach(self) -> float:
        return float(abs(self.pixels).max())

    @cached_property
    def box(self) -> tuple[complex, complex]:
        x, y = self.pixels.real, self.pixels.imag
        return complex(x.min(), y.min()), complex(x.max(), y.max())


class Kind(NamedTuple):
    """The least, commonest and greatest diameter, and how near its corners may be to its middle."""

    diameters: tuple[float, float, float]
    least_radius: float = 0.25


def random_shape(random: RandomState, kind: Kind) -> Shape:
    """Four corners, whose edges are bent at their middles, again and again."""
    diameter = random.triangular(*kind.diameters)
    while True:
        angles = random.random() + (np.arange(4) + random.uniform(-0.4, 0.4, 4)) / 4
        points = random.uniform(kind.least_radius, 1, 4) * np.exp(2j * np.pi * angles)
        while len(points) < diameter:
            outwards = (kind.least_radius - 0.25) / 4 if len(points) == 4 else 0
            roughness = 0.3 * len(points) ** -0.2
            along, across = random.uniform(-1, 1, (2, len(points)))
            bends = 0.5 + 0.15 * along + 1j * (roughness * across - outwards)
            middles = points + (np.roll(points, -1) - points) * bends
            points = np.column_stack([points, middles]).ravel()
        distances = abs(points[:, None] - points)
        scale = diameter / distances.max()
        if not _has_neck(scale * points, scale * distances):
            areas = _triangles(points)
            centre = (areas * (points + np.roll(points, -1))).sum() / (3 * areas.sum())
            return Shape(scale * (points - centre))


def _triangles(points: np.ndarray) -> np.ndarray:
    """The signed area between 0 and each edge."""
    return (points.conj() * np.roll(points, -1)).imag / 2


def _has_neck(points: np.ndarray, distances: np.ndarray) -> bool:
    """Whether two points are near each other, though far apart along the outline."""
    travelled = abs(points - np.roll(points, 1)).cumsum()
    ways = abs(travelled[:, None] - travelled)
    return bool((distances < np.minimum(np.minimum(ways, travelled[-1] - ways) / 5, 3)).any())


Alignments = Callable[[Shape, Shape], tuple[np.ndarray, np.ndarray]]


def as_they_are(one: Shape, other: Shape) -> tuple[np.ndarray, np.ndarray]:
    return one.outline, other.outline[None]


def at_one_size(one: Shape, other: Shape) -> tuple[np.ndarray, np.ndarray]:
    """The smaller one's, since it shows the least."""
    size = min(one.size, other.size)
    return one.outline * size / one.size, other.outline[None] * size / other.size


def at_any_angle(one: Shape, other: Shape) -> tuple[np.ndarray, np.ndarray]:
    outline, others = at_one_size(one, other)
    return outline, others * np.exp(2j * np.pi * np.arange(36) / 36)[:, None]


def look_different(
    one: Shape, other: Shape, aligned: Alignments = as_they_are, least: float = 2
) -> bool:
    """However they are aligned, a part of one is `least` pixels from the other, more if large."""
    outline, others = aligned(one, other)
    margin = max(least, min(one.size, other.size) / 6)
    is_far = [
        (_distances(these, those) >= margin).any(-1)
        for these, those in ((outline[None], others), (others, outline[None]))
    ]
    return bool((is_far[0] | is_far[1]).all())


def _distances(points: np.ndarray, outlines: np.ndarray) -> np.ndarray:
    """From each point to its outline, with the middles of the edges for their whole length."""
    dense = np.hstack([outlines, (outlines + np.roll(outlines, 1, -1)) / 2]).astype(np.complex64)
    apart = points.astype(np.complex64)[..., None] - dense[:, None]
    return np.sqrt((apart.real**2 + apart.imag**2).min(-1))


def different_shapes(random: RandomState, kind: Kind, count: int) -> list[Shape]:
    """Each is as likely to be any of them, so a class that uses only the first gains no cue."""
    shapes: list[Shape] = []
    while len(shapes) < count:
        shape = random_shape(random, kind)
        if all(look_different(shape, other) for other in shapes):
            shapes.append(shape)
    return [shapes[i] for i in random.permutation(count)]
