"""The two solids that animals are sculpted from, as signed distances: negative inside."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from scenes.make.arrays import Floats, unit

Vector = tuple[float, float, float]
Record = TypeVar("Record", "Ball", "Limb", "Frame")


@dataclass(frozen=True)
class Frame:
    """A place, a turn and a size, in which a group of solids is described."""

    origin: Vector = (0, 0, 0)
    turn: Vector = (0, 0, 0)  # degrees about x, y and z, in that order
    scale: float = 1.0

    @cached_property
    def rotation(self) -> Floats:
        return np.asarray(Rotation.from_euler("xyz", self.turn, degrees=True).as_matrix())

    def to_local(self, points: Floats) -> Floats:
        return (points - np.array(self.origin)) @ self.rotation / self.scale

    def to_world(self, points: Floats) -> Floats:
        return points @ self.rotation.T * self.scale + np.array(self.origin)


@dataclass(frozen=True)
class Ball:
    """An ellipsoid. `blend` is the width of its fillet; a negative one carves it out instead."""

    name: str
    centre: Vector
    radii: Vector
    blend: float
    turn: Vector = (0, 0, 0)

    @cached_property
    def axes(self) -> Floats:
        """Columns: the semi-axes."""
        return Frame(turn=self.turn).rotation * np.array(self.radii)

    @property
    def reach(self) -> float:
        return max(self.radii)

    def distance(self, points: Floats) -> Floats:
        inverse = np.linalg.inv(self.axes)
        return _stretched_distance((points - np.array(self.centre)) @ inverse.T, 1.0, inverse)


@dataclass(frozen=True)
class Limb:
    """Two spheres and the cone between them, scaled by `flatten` along `facing`."""

    name: str
    start: Vector
    end: Vector
    radii: tuple[float, float]
    blend: float
    flatten: float = 1.0
    facing: Vector = (1, 0, 0)

    @property
    def centre(self) -> Floats:
        return (np.array(self.start) + np.array(self.end)) / 2

    @property
    def half_length(self) -> float:
        return float(np.linalg.norm(np.subtract(self.end, self.start))) / 2

    @property
    def reach(self) -> float:
        return self.half_length + max(self.radii) * max(self.flatten, 1)

    @cached_property
    def directions(self) -> Floats:
        """Columns: along the limb, across it, and the way it faces."""
        along = unit(np.subtract(self.end, self.start))
        across = unit(np.cross(self.facing, along))
        return np.column_stack([along, across, np.cross(along, across)])

    @property
    def axes(self) -> Floats:
        """Columns: the semi-axes of an ellipsoid of about this limb's shape."""
        radius = sum(self.radii) / 2
        return self.directions * (self.half_length + radius / 2, radius, radius * self.flatten)

    def distance(self, points: Floats) -> Floats:
        inverse = (self.directions / (1, 1, self.flatten)).T
        local = (points - self.centre) @ inverse.T
        taper = (self.radii[1] - self.radii[0]) / (2 * self.half_length)
        # The limb is a family of spheres along its axis; the nearest lies along the cone's normal.
        lean = taper / np.sqrt(max(1 - taper**2, 1e-6)) * np.hypot(local[:, 1], local[:, 2])
        nearest = np.clip(local[:, 0] + lean, -self.half_length, self.half_length)
        local[:, 0] -= nearest
        return _stretched_distance(local, sum(self.radii) / 2 + taper * nearest, inverse)


Solid = Ball | Limb


def _stretched_distance(local: Floats, radius: Floats | float, inverse: Floats) -> Floats:
    """Distance to a sphere that `inverse` un-stretches: exact on its surface, to first order."""
    length = np.sqrt(np.einsum("ij,ij->i", local, local)) + 1e-12
    slope = local @ inverse
    distance: Floats = (length - radius) * length
    return distance / (np.sqrt(np.einsum("ij,ij->i", slope, slope)) + 1e-12)


def smooth_min(first: Floats, second: Floats, width: float) -> Floats:
    """The minimum, rounded where the two are within `width` of each other."""
    overlap = np.maximum(width - np.abs(first - second), 0)
    rounded: Floats = np.minimum(first, second) - overlap**2 / (4 * width)
    return rounded


def mirrored(solids: Sequence[Solid]) -> list[Solid]:
    """Each solid, followed by its reflection in the plane x = 0."""
    return [each for solid in solids for each in (solid, _reflect(solid))]


def _reflect(solid: Solid) -> Solid:
    def flip(vector: Vector) -> Vector:
        return (-vector[0], vector[1], vector[2])

    if isinstance(solid, Ball):
        pitch, yaw, roll = solid.turn
        return replace(solid, centre=flip(solid.centre), turn=(pitch, -yaw, -roll))
    return replace(solid, start=flip(solid.start), end=flip(solid.end), facing=flip(solid.facing))


def between(first: Record, second: Record, share: float) -> Record:
    """Interpolate every number of two solids, or two frames."""
    changes = {}
    for field in fields(first):
        low, high = getattr(first, field.name), getattr(second, field.name)
        if not isinstance(low, str):
            changes[field.name] = (np.add(low, share * np.subtract(high, low))).tolist()
    return replace(first, **changes)
