"""Distances between line segments. An array of them has one row each: x0, y0, x1, y1."""

import math

import numpy as np
from numba import njit


def segments_of(*lines: np.ndarray) -> np.ndarray:
    """The segments of lines that are each N x 2 points."""
    return np.vstack([np.empty((0, 4)), *(np.hstack([line[:-1], line[1:]]) for line in lines)])


@njit(cache=True, nogil=True, inline="always")
def distance_to(x: float, y: float, x0: float, y0: float, x1: float, y1: float) -> float:
    """From a point to a segment, which may have no length."""
    across, down = x1 - x0, y1 - y0
    along = ((x - x0) * across + (y - y0) * down) / max(across**2 + down**2, 1e-12)
    along = min(max(along, 0.0), 1.0)
    return math.sqrt((x - x0 - along * across) ** 2 + (y - y0 - along * down) ** 2)


@njit(cache=True, nogil=True)
def are_apart(these: np.ndarray, those: np.ndarray, least: float) -> bool:
    """Whether each of these segments is at least so far from each of those."""
    for i in range(len(these)):
        ax, ay, bx, by = these[i, 0], these[i, 1], these[i, 2], these[i, 3]
        left, right = min(ax, bx) - least, max(ax, bx) + least
        top, bottom = min(ay, by) - least, max(ay, by) + least
        for j in range(len(those)):
            cx, cy, dx, dy = those[j, 0], those[j, 1], those[j, 2], those[j, 3]
            if max(cx, dx) < left or min(cx, dx) > right:
                continue
            if max(cy, dy) < top or min(cy, dy) > bottom:
                continue
            if _are_on_both_sides(ax, ay, bx, by, cx, cy, dx, dy) and _are_on_both_sides(
                cx, cy, dx, dy, ax, ay, bx, by
            ):
                return False
            nearest = min(
                distance_to(ax, ay, cx, cy, dx, dy),
                distance_to(bx, by, cx, cy, dx, dy),
                distance_to(cx, cy, ax, ay, bx, by),
                distance_to(dx, dy, ax, ay, bx, by),
            )
            if nearest < least:
                return False
    return True


@njit(cache=True, nogil=True, inline="always")
def _are_on_both_sides(
    ax: float, ay: float, bx: float, by: float, cx: float, cy: float, dx: float, dy: float
) -> bool:
    """Whether the line through a and b parts c from d."""
    across, down = bx - ax, by - ay
    return (across * (cy - ay) - down * (cx - ax)) * (across * (dy - ay) - down * (dx - ax)) < 0
