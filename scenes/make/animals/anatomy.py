"""An animal as a list of named solids, melted together in order.

The body is measured in hundredths of the finished object's unit: x to the animal's left, y up,
z forward. The head is measured in a real animal's centimetres, from the middle of its skull.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from scenes.make.animals.solids import Ball, Frame, Limb, Solid, Vector, between, smooth_min
from scenes.make.arrays import Floats, unit

_FAR = 8.0  # distances are cut off here, so that solids further away need not be evaluated


@dataclass(frozen=True)
class Anatomy:
    """Two anatomies that morph list the same parts in the same order."""

    body: Sequence[Solid]
    head: Sequence[Solid]
    head_frame: Frame

    def placed(self) -> Iterator[tuple[Solid, Frame]]:
        for solids, frame in ((self.body, Frame()), (self.head, self.head_frame)):
            yield from ((solid, frame) for solid in solids)

    def named(self, name: str) -> list[Solid]:
        """The solids of one part; of a pair, the left comes first."""
        return [solid for solid, _ in self.placed() if solid.name == name]

    def distance(self, points: Floats) -> Floats:
        """Signed distance to the skin."""
        total = np.full(len(points), _FAR)
        squares = np.einsum("ij,ij->i", points, points)
        for solid, frame in self.placed():
            centre = frame.to_world(np.array(solid.centre))
            width = abs(solid.blend) * frame.scale
            bound = solid.reach * frame.scale + width + np.abs(total)
            near = np.flatnonzero(squares - 2 * points @ centre + centre @ centre < bound**2)
            own = solid.distance(frame.to_local(points[near])) * frame.scale
            sign = np.sign(solid.blend)
            total[near] = sign * smooth_min(sign * total[near], own, width)
        return total

    def normals(self, points: Floats) -> Floats:
        slopes = [self.distance(points + d) - self.distance(points - d) for d in np.eye(3) * 0.05]
        return unit(np.column_stack(slopes))

    def distance_to(self, points: Floats, *names: str) -> Floats:
        """Signed distance to the nearest solid of the named parts."""
        distances = [
            solid.distance(frame.to_local(points)) * frame.scale
            for solid, frame in self.placed()
            if solid.name in names
        ]
        return np.asarray(np.min(distances, axis=0))

    def towards(self, other: "Anatomy", share: float) -> "Anatomy":
        """The creature `share` of the way from this one to another."""
        return Anatomy(
            [_solid_between(*pair, share) for pair in zip(self.body, other.body, strict=True)],
            [_solid_between(*pair, share) for pair in zip(self.head, other.head, strict=True)],
            between(self.head_frame, other.head_frame, share),
        )


def _solid_between(first: Solid, second: Solid, share: float) -> Solid:
    if first.name == second.name:
        if isinstance(first, Ball) and isinstance(second, Ball):
            return between(first, second, share)
        if isinstance(first, Limb) and isinstance(second, Limb):
            return between(first, second, share)
    raise ValueError(f"{first} does not correspond to {second}")


def paw(centre: Vector, width: float, splay: float = 0.0) -> list[Solid]:
    """A paw with four toes, turned outward by `splay` degrees."""
    frame = Frame(centre, (0, splay, 0), width / 2)
    solids: list[Solid] = [Ball("paw", centre, _scaled((0.92, 0.74, 1.1), frame), 2.0, frame.turn)]
    for across, forward in ((-0.76, 0.55), (-0.27, 0.98), (0.27, 0.98), (0.76, 0.55)):
        x, y, z = frame.to_world(np.array([across, -0.22, forward]))
        solids.append(Ball("toe", (x, y, z), _scaled((0.33, 0.48, 0.56), frame), 0.5, frame.turn))
    return solids


def _scaled(radii: Vector, frame: Frame) -> Vector:
    return (radii[0] * frame.scale, radii[1] * frame.scale, radii[2] * frame.scale)


def tail(*joints: tuple[Vector, float]) -> list[Solid]:
    """A tail through the given points and radii. Only its root is filleted: joints would bulge."""
    return [
        Limb("tail", start, end, (first, second), 3.0 if index == 0 else 0.2, facing=(0, 1, 0))
        for index, ((start, first), (end, second)) in enumerate(pairwise(joints))
    ]
