"""Fur, painted as overlapping locks of hair that lie along the way the coat is combed."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from scenes.make.animals.skin import Skin
from scenes.make.arrays import Floats, Ints, unit
from scenes.make.noise import noise
from scenes.make.paint import mix, smoothstep

_SLENDERNESS = 4.5  # a lock's length over its width
_LAYERS = 5  # how many locks lie over a typical point
_HAIRS = 7  # across one lock
_BATCH = 400  # locks laid at once


def comb(skin: Skin) -> Floats:
    """The way hair lies: away from the nose, down the trunk and legs, out to each tip."""
    x, y, z = skin.points.T
    flow = mix((0, -1, -0.55), (0, -1, 0.1), np.maximum(skin.on_legs, smoothstep(4, 16, z)))
    flow[:, 0] -= 0.045 * x * smoothstep(10, 18, z) * smoothstep(58, 46, y) * (1 - skin.on_legs)
    flow = mix(flow, (0, -0.5, 1), skin.on("paw", "toe", "hind foot", fade=3))
    flow = mix(flow, skin.tail_course[1], skin.on_tail)

    frame = skin.anatomy.head_frame
    nose = frame.to_world(np.array(skin.anatomy.named("nose")[0].centre))
    flow = mix(flow, unit(skin.points - nose), skin.on_head)
    flow = mix(flow, frame.rotation[:, 1], skin.on_ears)
    flow += 0.13 * np.column_stack([noise(skin.points, 0.22, seed) for seed in range(3)])
    return unit(flow - skin.normals * (flow * skin.normals).sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Fur:
    """The topmost hair at each point of a skin."""

    source: Ints  # the point whose colour it carries, which frays the edges of markings
    shade: Floats  # light and dark among the hairs: mean 0, standard deviation about 1

    @classmethod
    def grow(cls, skin: Skin, length: Floats, area: Floats, seed: int) -> "Fur":
        """Cover a skin, given each point's hair `length` and the `area` that it stands for."""
        random = np.random.default_rng(seed)
        chance = _LAYERS * _SLENDERNESS * area / length**2
        middles = np.flatnonzero(random.random(len(area)) < chance)
        sizes = length[middles] * random.uniform(0.7, 1.35, len(middles))
        flow = comb(skin[middles])
        tree = KDTree(skin.points)

        source = np.arange(len(area))
        top = np.full(len(area), -np.inf)
        shade = np.full(len(area), -1.0)  # the undercoat, where no lock covers it
        # Locks of about one size can share a search radius.
        for batch in np.array_split(np.argsort(sizes), len(sizes) // _BATCH + 1):
            locks = skin[middles[batch]]
            lock, point, along, across = _reach(
                locks, flow[batch], sizes[batch], skin, tree, random
            )
            height, tone = _hairs(lock, along, across, random)
            np.maximum.at(top, point, height)
            won = np.isfinite(height) & (height == top[point])
            shade[point[won]], source[point[won]] = tone[won], middles[batch][lock[won]]
        return cls(source, (shade - shade.mean()) / shade.std())


def _reach(
    locks: Skin, flow: Floats, sizes: Floats, skin: Skin, tree: KDTree, random: np.random.Generator
) -> tuple[Ints, Ints, Floats, Floats]:
    """Each pair of a lock and a point under it, and where on the lock it lies, in lock lengths."""
    pairs = KDTree(locks.points).sparse_distance_matrix(
        tree, sizes.max() / 2, output_type="ndarray"
    )
    lock, point = pairs["i"], pairs["j"]
    stray = random.normal(0, 0.14, (len(flow), 1))
    forward = unit(flow + stray * np.cross(locks.normals, flow))
    offsets = (skin.points[point] - locks.points[lock]) / sizes[lock, None]
    across = np.einsum("ij,ij->i", offsets, np.cross(locks.normals, forward)[lock])
    near = np.abs(across) < 0.7 / _SLENDERNESS
    # A lock must not show through on the far side of an ear.
    near[near] = np.einsum("ij,ij->i", skin.normals[point[near]], locks.normals[lock[near]]) > 0.2
    along = 0.5 + np.einsum("ij,ij->i", offsets[near], forward[lock[near]])
    return lock[near], point[near], along, across[near]


def _hairs(
    lock: Ints, along: Floats, across: Floats, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Height and tone on locks, whose hairs rise from the root (0) and gather at the tip (1)."""
    count = lock.max() + 1
    across = across - random.normal(0, 0.2, count)[lock] * (along - 0.5) ** 2
    side = across * 2 * _SLENDERNESS / (1 - 0.85 * along.clip(0, 1) ** 1.5)
    hair = ((side + 1) / 2 * _HAIRS).astype(int).clip(0, _HAIRS - 1)
    reach = random.uniform(0.55, 1, (count, _HAIRS))[lock, hair]
    lightness = random.normal(0, 0.5, (count, _HAIRS))[lock, hair]
    height = along + random.uniform(0, 0.45, count)[lock] - 0.15 * side**2 + 0.25 * lightness
    # Roots and edges lie in their neighbours' shadow.
    tone = 2.0 * (along - 0.6) - 0.5 * side**2 + lightness + random.normal(0, 0.4, count)[lock]
    return np.where((np.abs(side) < 1) & (along < reach), height, -np.inf), tone
