"""Plane geometry written out plainly, with nothing of the generators' in it."""

from itertools import pairwise

import numpy as np


def to_line(points, line):
    """Each point's distance from a line of straight parts."""
    corners = line @ [1, 1j]
    parts = np.diff(corners)
    rays = (np.atleast_2d(points) @ [1, 1j])[:, None] - corners[:-1][parts != 0]
    parts = parts[parts != 0]
    return abs(rays - parts * (rays / parts).real.clip(0, 1)).min(1)


def along(line, step=0.25):
    """Points all along a line, at most `step` apart."""
    parts = [np.linspace(a, b, int(np.hypot(*(b - a)) / step) + 2) for a, b in pairwise(line)]
    return np.vstack(parts)


def between(one, other):
    """The distance between two lines, up to an eighth of a pixel too large."""
    return to_line(along(one), other).min()


def length(line):
    return sum(np.hypot(*(b - a)) for a, b in pairwise(line))


def winds_round(line, point):
    rays = (line - point) @ [1, 1j]
    return abs(np.angle(np.roll(rays, -1) / rays).sum()) > np.pi
