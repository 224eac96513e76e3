"""The solids that vehicles are built from. Lengths are in metres; +X is left, +Y up, +Z ahead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from scenes.make.arrays import Floats, unit

Span = tuple[float, float]
FACINGS = (("left", "right"), ("top", "bottom"), ("front", "back"))
_MIRRORED = {"left": "right", "right": "left"}


@dataclass(frozen=True, eq=False)
class Patch:
    """A rows x columns x 3 grid. A step down its rows, crossed with one along a row, points out."""

    points: Floats
    facing: str  # Which of a vehicle's drawings is projected on it.


Part = list[Patch]


def warped(part: Part, warp: Callable[[Floats], Floats]) -> Part:
    return [Patch(warp(patch.points), patch.facing) for patch in part]


def pair(part: Part) -> Part:
    """A part on the left, and its mirror image on the right."""
    return part + [
        Patch(patch.points[::-1] * (-1, 1, 1), _MIRRORED.get(patch.facing, patch.facing))
        for patch in part
    ]


def fitted(part: Part, x: Span, y: Span, z: Span) -> Part:
    """Stretch a part so that it exactly fills a box."""
    points = np.vstack([patch.points.reshape(-1, 3) for patch in part])
    low, high = np.array([x, y, z]).T
    scale = (high - low) / np.ptp(points, axis=0)
    return warped(part, lambda each: low + (each - points.min(axis=0)) * scale)


def knots(landmarks: Sequence[float], steps: Sequence[int]) -> Floats:
    """Divide the gap after each landmark into its number of even steps."""
    return np.interp(np.arange(sum(steps) + 1), np.cumsum([0, *steps]), landmarks)


def cage(*axes: Floats) -> Part:
    """The six faces of a sharp box, ruled at the given x, y and z."""
    faces = []
    for axis, (positive, negative) in enumerate(FACINGS):
        down, along = (axis + 1) % 3, (axis + 2) % 3
        for end, facing, order in ((-1, positive, 1), (0, negative, -1)):
            points = np.full((len(axes[down]), len(axes[along]), 3), axes[axis][end])
            points[..., down], points[..., along] = axes[down][::order, None], axes[along]
            faces.append(Patch(points, facing))
    return faces


def round_off(points: Floats, low: ArrayLike, high: ArrayLike, radii: ArrayLike) -> Floats:
    """Pull points on a sharp box in to the same box with elliptical edges."""
    radii = np.asarray(radii)
    core = np.clip(points, np.add(low, radii), np.subtract(high, radii))
    rounded: Floats = core + unit((points - core) / radii) * radii
    return rounded


def box(x: Span, y: Span, z: Span, bevel: float, steps: Sequence[int] = (1, 1, 1)) -> Part:
    """A box with rounded edges. More `steps` let a face bend, or carry a shadow."""
    low, high = np.array([x, y, z], float).T
    radii = np.minimum(bevel, 0.45 * (high - low))
    axes = [
        knots([start, start + radius, end - radius, end], [1, count, 1])
        for start, end, radius, count in zip(low, high, radii, steps, strict=True)
    ]
    return warped(cage(*axes), lambda points: round_off(points, low, high, radii))


def lathe(profile: ArrayLike, origin: ArrayLike, axis: ArrayLike, sides: int) -> Part:
    """Turn (radius, distance along the axis) pairs. The outside is where the distance grows."""
    along = unit(axis)
    first = unit(np.cross(along, (0, 0, 1) if abs(along[2]) < 0.9 else (1, 0, 0)))
    angles = np.arange(sides + 1) % sides * 2 * np.pi / sides
    spokes = np.outer(np.cos(angles), first) + np.outer(np.sin(angles), np.cross(along, first))
    radius, distance = np.asarray(profile, float).T[..., None]
    points = np.asarray(origin) + distance * along + radius * spokes[:, None]
    main = int(np.abs(along).argmax())
    return [Patch(points, FACINGS[main][int(along[main] < 0)])]


def rod(start: ArrayLike, end: ArrayLike, radius: float, steps: int = 2) -> Part:
    """A thin tube with open ends."""
    axis = np.subtract(end, start)
    distances = np.linspace(0, np.linalg.norm(axis), steps + 1)
    return lathe([(radius, distance) for distance in distances], start, axis, sides=5)


def drum(start: ArrayLike, end: ArrayLike, radius: float, sides: int = 10) -> Part:
    """A closed cylinder with eased ends."""
    axis = np.subtract(end, start)
    length = float(np.linalg.norm(axis))
    ease = 0.2 * min(radius, length)
    near = [(0, 0), (radius - ease, 0), (radius, ease)]
    far = [(reach, length - distance) for reach, distance in reversed(near)]
    return lathe(near + far, start, axis, sides)
