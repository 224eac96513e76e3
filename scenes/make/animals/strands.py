"""Hair that stands clear of the skin: tufts, which soften the outline, and whiskers.

A strand is a three-sided spike. It takes its normals and texture coordinates from the skin at
its root, so it needs no texels of its own and has the colour of whichever coat is worn.
"""

from dataclasses import dataclass

import numpy as np

from scenes.make.animals.fur import comb
from scenes.make.animals.skin import Skin
from scenes.make.arrays import Floats, Ints, face_normals, unit
from scenes.make.paint import smoothstep

_TUFTS = 2500
_TUFT_BASE = 0.5  # as a share of the face that it stands on
_WHISKER_RADIUS = 0.0075  # as a share of the length
_WHISKER_RINGS = 4
# Degrees above the horizontal, and relative length.
_WHISKERS = ((16, 0.8), (6, 1.0), (-3, 0.9), (-11, 1.0), (-21, 0.85), (-33, 0.65))


@dataclass(frozen=True)
class Strands:
    """S strands of R rings and a tip: each has 3 R + 1 vertices."""

    roots: Ints  # S x 3, the corners of the face that each grows from
    weights: Floats  # (3 R + 1) x 3, the place on that face that each vertex copies

    def inherit(self, per_vertex: Floats) -> Floats:
        """Carry values from the skin's vertices to the strands'."""
        values = np.einsum("vk,sk...->sv...", self.weights, per_vertex[self.roots])
        return np.asarray(values.reshape(-1, *per_vertex.shape[1:]))

    @property
    def faces(self) -> Ints:
        tip = len(self.weights) - 1
        one = []
        for corner in range(tip):
            following = corner - corner % 3 + (corner + 1) % 3
            one.append((corner, following, min(following + 3, tip)))
            if corner + 3 < tip:
                one.append((corner, following + 3, corner + 3))
        firsts = np.arange(len(self.roots)) * len(self.weights)
        return (firsts[:, None, None] + np.array(one)).reshape(-1, 3)


def plant_tufts(skin: Skin, faces: Ints, hair_length: Floats) -> Strands:
    """Choose faces for tufts, most densely where the hair is long."""
    areas = np.linalg.norm(face_normals(skin.points, faces), axis=1)
    in_sight = smoothstep(1, 3, skin.points[:, 1])
    chance = areas * (smoothstep(2.4, 5, hair_length) * in_sight)[faces].min(axis=1)
    random = np.random.default_rng(0)
    chosen = random.choice(len(faces), _TUFTS, replace=False, p=chance / chance.sum())
    base = _TUFT_BASE * np.eye(3) + (1 - _TUFT_BASE) / 3
    return Strands(faces[np.sort(chosen)], np.vstack([base, np.full(3, 1 / 3)]))


def tuft_points(tufts: Strands, skin: Skin, hair_length: Floats) -> Floats:
    """Lay each tuft along the coat, with its tip a little raised."""
    random = np.random.default_rng(1)
    count = len(tufts.roots)
    points = tufts.inherit(skin.points).reshape(count, 4, 3)
    flow, length = (each[tufts.roots].mean(axis=1) for each in (comb(skin), hair_length))
    # A tip below its own face would turn the tuft inside out.
    normal = unit(face_normals(skin.points, tufts.roots))
    flow += random.normal(0, 0.06, (count, 3))
    flow -= normal * (flow * normal).sum(axis=1, keepdims=True)
    lie = flow + normal * random.uniform(0.1, 0.38, (count, 1))
    points[:, 3] += lie * ((1.6 + 0.35 * length) * random.uniform(0.7, 1.25, count))[:, None]
    points[:, 3, 1] = np.maximum(points[:, 3, 1], skin.points[:, 1].min())
    return points.reshape(-1, 3)


def plant_whiskers(skin: Skin, faces: Ints) -> Strands:
    """Choose faces down the side of each upper lip: the left's, then the right's."""
    middles = skin.head[faces].mean(axis=1)
    roots = []
    for side, lip in zip((1, -1), skin.anatomy.named("lip"), strict=True):
        along, _, sideways = lip.axes.T
        radius = np.linalg.norm(sideways)
        for rise, _ in _WHISKERS:
            spot = lip.centre + 0.7 * along + radius * np.array([0.9 * side, rise / 90, 0.45])
            roots.append(faces[np.linalg.norm(middles - spot, axis=1).argmin()])
    return Strands(np.array(roots), np.full((3 * _WHISKER_RINGS + 1, 3), 1 / 3))


def whisker_points(whiskers: Strands, skin: Skin, length: float) -> Floats:
    """Fan the whiskers out sideways, drooping and thinning towards their tips."""
    rotation = skin.anatomy.head_frame.rotation
    share = np.linspace(0, 1, _WHISKER_RINGS + 1)[:, None]
    turns = np.arange(3)[:, None] * 2 * np.pi / 3
    fan = [(side, np.radians(rise), size) for side in (1, -1) for rise, size in _WHISKERS]
    points = []
    for root, (side, rise, size) in zip(skin.points[whiskers.roots].mean(axis=1), fan, strict=True):
        # The longest sweep furthest back, so that the fan is not flat when seen from the side.
        heading = unit((side * np.cos(rise), np.sin(rise), 0.05 + 1.2 * (1 - size)))
        path = length * size * (share * heading + share**2 * (0, -0.2, -0.2))
        first = unit(np.cross(heading, (0, 1, 0)))
        ring = np.cos(turns) * first + np.sin(turns) * np.cross(heading, first)
        rings = path[:-1, None] + _WHISKER_RADIUS * length * (1 - 0.6 * share[:-1, None]) * ring
        points.append(root + np.vstack([*rings, path[-1]]) @ rotation.T)
    return np.vstack(points)
