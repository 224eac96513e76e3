"""A contour of straight edges, as its radius at each angle from the corner that opens."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit

from perturber.stimuli.contours.plane import CLEARANCE, TURN, generator
from perturber.stimuli.segments import distance_to
from perturber.stimuli.settings import LIMITS, Contour

DIAMETER = 128.0
WIDEST_GAP = float(LIMITS["gap"][1])
_LEAST_RADIUS = 6.0
_MOST_EDGES = int(LIMITS["edges"][1])
# With these gaps the corners keep their clearance, and so they do with any between the last two.
_CHECKED_GAPS = (0.0, Contour.gap, WIDEST_GAP)


class Polygon(NamedTuple):
    """The first corner is at angle 0, and comes again as the last, a full turn later."""

    angles: np.ndarray
    radii: np.ndarray

    def radius(self, angles: np.ndarray, gap: float) -> np.ndarray:
        """The gap moves the first corner outwards, and the last as far inwards."""
        radii = self.radii.copy()
        radii[[0, -1]] += gap / 2, -gap / 2
        after = np.searchsorted(self.angles, angles).clip(1, len(radii) - 1)
        start, end = self.angles[after - 1], self.angles[after]
        inverse = np.sin(end - angles) / radii[after - 1] + np.sin(angles - start) / radii[after]
        return np.sin(end - start) / inverse

    def has_clearance(self, gap: float) -> bool:
        return bool(_has_clearance(self.angles, self.radii, gap))


def polygon_of(seed: int, edges: int) -> Polygon:
    angles, radii = _corners(seed)[:edges].T
    order = np.argsort(angles)
    return Polygon(np.append(angles[order], TURN), np.append(radii[order], radii[0]))


@lru_cache(maxsize=8)
def _corners(seed: int) -> np.ndarray:
    """Angles and radii, in an order that makes a polygon of the first three, four and so on."""
    random = generator(seed, "polygon")
    while True:
        candidates = random.uniform((0, _LEAST_RADIUS), (TURN, DIAMETER / 2), (600, 2))
        if len(corners := _chosen(candidates)) == _MOST_EDGES:
            return corners


@njit(cache=True, nogil=True)
def _chosen(candidates: np.ndarray) -> np.ndarray:
    corners, count, used = np.zeros((_MOST_EDGES, 2)), 0, 0
    while count < _MOST_EDGES and used + 3 <= len(candidates):
        more = 1 if count else 3
        for i in range(more):
            corners[count + i, 0] = candidates[used + i, 0] if count + i else 0.0
            corners[count + i, 1] = candidates[used + i, 1]
        used += more
        if _is_sound(corners[: count + more]):
            count += more
    return corners[:count]


@njit(cache=True, nogil=True)
def _is_sound(corners: np.ndarray) -> bool:
    count = len(corners)
    angles, radii = np.full(count + 1, TURN), np.full(count + 1, corners[0, 1])
    for i in range(count):
        rank = 0
        for j in range(count):
            rank += corners[j, 0] < corners[i, 0]
        angles[rank], radii[rank] = corners[i, 0], corners[i, 1]
    for i in range(count):
        if angles[i + 1] - angles[i] > 0.97 * math.pi:  # The centre must lie inside.
            return False
    for gap in _CHECKED_GAPS:
        if radii[0] < gap / 2 + 2 or not _has_clearance(angles, radii, gap):
            return False
    return True


@njit(cache=True, nogil=True)
def _has_clearance(angles: np.ndarray, radii: np.ndarray, gap: float) -> bool:
    last = len(angles) - 1
    x, y = np.empty(last + 1), np.empty(last + 1)
    for i in range(last + 1):
        radius = radii[i] + gap / 2 * ((i == 0) - (i == last))
        x[i], y[i] = radius * math.cos(angles[i]), radius * math.sin(angles[i])
    corners = last + 1 if gap else last
    for i in range(corners):
        for edge in range(last):
            if i != edge and i != (edge + 1) % corners:
                ends = x[edge], y[edge], x[edge + 1], y[edge + 1]
                if distance_to(x[i], y[i], ends[0], ends[1], ends[2], ends[3]) < CLEARANCE:
                    return False
    return True
