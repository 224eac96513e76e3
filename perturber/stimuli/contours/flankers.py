"""The lines round the main contour. They keep clear of it and of each other."""

import numpy as np
from numba import njit

from perturber.stimuli.contours.curve import ANGLES, OPEN_ARC, arcs, random_curve
from perturber.stimuli.contours.plane import CLEARANCE, MARGIN, SIDE, TURN, generator, points_at
from perturber.stimuli.segments import are_apart, segments_of

_LENGTHS = 32, 64
_LEAST_ANGLE = np.pi / 4
_SHORTEST_SHARE = 0.25  # Of an asymmetric flanker's first segment, for its second.
_BENT_SHARE = 0.62  # Of the candidates. They fit less often, so about half of the flankers bend.
_BEYOND = 6  # The authors' flankers are as dense at the image's edge as in its middle.
_INDEPENDENT = 30
_CURVY_SIZE, _DASHED_SIZE = 50, 70


def straight_flankers(
    seed: int, count: int, asymmetry: float, avoided: np.ndarray
) -> list[np.ndarray]:
    """Lines of one segment or two, clear of the segments `avoided`. They may leave the image.

    There are fewer than `count` only where no more fit.
    """
    for tries in (500, 4_000, 32_000):
        if len(placed := _placed(_candidates(seed, tries), count, avoided)) == count:
            break
    placed[:, 2] += (placed[:, 1] - placed[:, 2]) * asymmetry * (1 - _SHORTEST_SHARE)
    return [line[:2] if line[1, 0] == line[2, 0] else line for line in placed]


def _candidates(seed: int, count: int) -> np.ndarray:
    """count x 3 points. A flanker of one segment repeats its end."""
    low = (-_BEYOND, -_BEYOND, _LENGTHS[0], 0, _LEAST_ANGLE, 0)
    high = (SIDE + _BEYOND, SIDE + _BEYOND, _LENGTHS[1], TURN, TURN - _LEAST_ANGLE, 1)
    x, y, length, heading, angle, kind = (
        generator(seed, "flankers").uniform(low, high, (count, 6)).T
    )
    corner = np.column_stack([x, y])
    start = corner + points_at(heading, length)
    end = corner + points_at(heading + angle, length * (kind < _BENT_SHARE))
    shows = np.zeros(count, bool)
    for point in (start, corner):
        shows |= (abs(point - SIDE / 2) < SIDE / 2 - 2).all(1)
    return np.stack([start, corner, end], 1)[shows]


@njit(cache=True, nogil=True)
def _placed(candidates: np.ndarray, count: int, avoided: np.ndarray) -> np.ndarray:
    """The first ones are spread as if nothing were to be avoided, and then those in the way are
    dropped. So another main contour takes away or adds some flankers, and moves none of these."""
    chosen, found = np.empty((count, 3, 2)), 0
    shown, spread = np.empty((2 * count, 4)), np.empty((2 * _INDEPENDENT, 4))
    line, spread_count = np.empty((2, 4)), 0
    for candidate in candidates:
        if found == count:
            break
        for i in range(2):
            for j in range(4):
                line[i, j] = candidate[i + j // 2, j % 2]
        if spread_count < _INDEPENDENT:
            if not are_apart(line, spread[: 2 * spread_count], CLEARANCE):
                continue
            _copy(line, spread[2 * spread_count :])
            spread_count += 1
        if are_apart(line, shown[: 2 * found], CLEARANCE) and are_apart(line, avoided, CLEARANCE):
            _copy(line, shown[2 * found :])
            _copy(candidate, chosen[found])
            found += 1
    return chosen[:found]


# Numba takes seconds longer to compile the assignment of a slice.
@njit(cache=True, nogil=True)
def _copy(rows: np.ndarray, into: np.ndarray) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            into[i, j] = rows[i, j]


def curvy_flanker(
    seed: int, index: int, is_dashed: bool, avoided: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """The lines of an open curvy contour or a dashed closed one, and its whole outline."""
    random = generator(seed, "curvy flanker", 0 if is_dashed else index + 1)
    curve, turn = random_curve(random), random.uniform(0, TURN)
    size = float(_DASHED_SIZE if is_dashed else _CURVY_SIZE)
    outline = points_at(ANGLES + turn, curve.radius(ANGLES))
    while True:
        low, high = MARGIN - size * outline.min(0), SIDE - MARGIN - size * outline.max(0)
        segments = size * segments_of(outline)
        for centre in random.uniform(low, high, (100, 2)):
            if are_apart(segments + np.tile(centre, 2), avoided, CLEARANCE):
                parts = arcs(0, 0.5, ANGLES) if is_dashed else arcs(OPEN_ARC, 0, ANGLES)
                lines = [centre + points_at(arc + turn, size * curve.radius(arc)) for arc in parts]
                return lines, centre + size * outline
        size *= 0.95  # A large main contour leaves little room.
