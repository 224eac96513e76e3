"""Each SVRT rule as a measure of outlines: how many pixels they are from keeping it."""

from itertools import combinations, permutations

import numpy as np
from scipy.spatial.distance import cdist

from tests.stimuli import slow


class Outline:
    def __init__(self, points):
        self.points = np.asarray(points, complex)
        self.line = xy(np.append(self.points, self.points[0]))
        (x, y), (u, v) = self.line[:-1].T, self.line[1:].T
        cross = x * v - u * y
        self.size = abs(cross.sum() / 2) ** 0.5
        self.centre = complex((x + u) @ cross, (y + v) @ cross) / (3 * cross.sum())
        self.own = self.points - self.centre


def xy(points):
    return np.column_stack([points.real, points.imag])


def hausdorff(these, those):
    one, other = Outline(these), Outline(those)
    return max(slow.to_line(one.line, other.line).max(), slow.to_line(other.line, one.line).max())


def unlike(a, b):
    return hausdorff(a.own, b.own)


def unlike_scaled(a, b, turn=1):
    size = min(a.size, b.size)
    return hausdorff(a.own * size / a.size, b.own * turn * size / b.size)


def unlike_turned(a, b):
    tips = a.own[abs(a.own).argmax()] / b.own[abs(b.own).argmax()]
    turns = np.append(np.exp(1j * np.radians(np.arange(0, 360, 4))), tips / abs(tips))
    likely = sorted(
        turns, key=lambda t: cdist(xy(a.own / a.size), xy(b.own * t / b.size)).min(0).sum()
    )
    return min(unlike_scaled(a, b, turn) for turn in likely[:4])


def gap(a, b):
    return min(slow.to_line(a.line, b.line).min(), slow.to_line(b.line, a.line).min())


def is_inside(small, large):
    return slow.winds_round(large.line, np.array([small.centre.real, small.centre.imag]))


def off_line(shapes):
    ends = max(combinations(shapes, 2), key=lambda pair: apart(*pair))
    return slow.to_line(xy(centres(shapes)), xy(centres(ends))).max()


def off_square(shapes):
    """The worst miss of two corners, when the two others are taken as a diagonal."""
    return min(
        max(abs(b - (a + c) / 2 - 1j * (a - c) / 2), abs(d - (a + c) / 2 + 1j * (a - c) / 2))
        for a, b, c, d in permutations(centres(shapes))
    )


def off_symmetry(shapes):
    return max(abs(centres(shapes) - (127 - shape.centre.conjugate())).min() for shape in shapes)


def centres(shapes):
    return np.array([shape.centre for shape in shapes])


def apart(a, b):
    return abs(a.centre - b.centre)


def groups(shapes, distance, within):
    """The sets of shapes that chains of near ones join, the smallest first."""
    found = []
    for shape in shapes:
        near = [group for group in found if any(distance(shape, s) <= within for s in group)]
        found = [group for group in found if group not in near] + [sum(near, [shape])]
    return sorted(found, key=len)


def copies(shapes):
    return groups(shapes, unlike, 0.01)


def counts(found):
    return [len(group) for group in found]


def mirror_miss(a, b):
    normal = (b.centre - a.centre) / apart(a, b)
    return hausdorff(a.own - 2 * normal * (a.own / normal).real, b.own)


def spacing_miss(shapes):
    one, other = copies(shapes)
    return abs(apart(*one) - apart(*other))


def offset_miss(shapes):
    a, b, *smalls = centres(shapes)
    return min(abs((c - a) - (d - b)) for c, d in permutations(smalls))


def odd_one_miss(shapes):
    (odd,), others = copies(shapes)
    return np.ptp([apart(odd, other) for other in others])


def mirror_images_miss(shapes):
    facing = [min(shapes, key=lambda b: abs(127 - a.centre.conjugate() - b.centre)) for a in shapes]
    return max(hausdorff(-a.own.conj(), b.own) for a, b in zip(shapes, facing, strict=True))


def end_miss(shapes):
    large, one, other = shapes
    return 0 if apart(one, other) < max(apart(large, one), apart(large, other)) else np.inf


def unless(holds, miss=0):
    return miss if holds else np.inf


# The measure of shapes sorted from the largest, its most in class 1, and its least in class 0.
RULES = {
    1: (lambda s: unlike(*s), 0.01, 2),
    2: (lambda s: gap(*s), 4.5, 13.5),
    3: (lambda s: unless(counts(groups(s, gap, 5)) == [2, 2]), 0, 1),
    4: (lambda s: 0 if is_inside(s[1], s[0]) else gap(*s), 0, 8.5),
    5: (lambda s: sorted(unlike(*pair) for pair in combinations(s, 2))[1], 0.01, 1.5),
    6: (spacing_miss, 1.5, 14.9),
    7: (lambda s: unless(counts(copies(s)) == [3, 3]), 0, 1),
    8: (lambda s: unless(is_inside(s[1], s[0]), unlike_scaled(*s)), 0.01, 4),
    9: (end_miss, 0, 1),
    10: (off_square, 0.01, 8),
    11: (lambda s: gap(*s), 1.5, 14.5),
    12: (lambda s: abs(apart(s[0], s[1]) - apart(s[0], s[2])), 1.5, 13.5),
    13: (offset_miss, 0.01, 14.9),
    14: (off_line, 1.5, 6.9),
    15: (lambda s: min(unlike(*pair) for pair in combinations(s, 2)), 0.01, 1.5),
    16: (mirror_images_miss, 0.01, 2.5),
    17: (odd_one_miss, 1.5, 14.9),
    18: (off_symmetry, 0.01, 14.9),
    19: (lambda s: unlike_scaled(*s), 0.01, 1.5),
    20: (lambda s: mirror_miss(*s), 0.01, 1.5),
    21: (lambda s: unlike_turned(*s), 0.01, 1.5),
    22: (lambda s: min(unlike(*pair) for pair in combinations(s, 2)), 0.01, 1.5),
    23: (lambda s: unless(is_inside(s[1], s[0]) != is_inside(s[2], s[0])), 0, 1),
}

# How many copies there are of each shape, in class 0 and in class 1.
COPIES = {
    1: ([1, 1], [2]),
    5: ([1, 1, 1, 1], [2, 2]),
    6: ([2, 2], [2, 2]),
    7: ([2, 2, 2], [3, 3]),
    9: ([1, 2], [1, 2]),
    10: ([4], [4]),
    12: ([1, 1, 1], [1, 1, 1]),
    13: ([2, 2], [2, 2]),
    14: ([3], [3]),
    15: ([1, 1, 1, 1], [4]),
    16: ([6], [3, 3]),
    17: ([1, 3], [1, 3]),
    18: ([6], [6]),
    22: ([1, 1, 1], [3]),
}

# What both classes keep, so that it tells nothing. Each is true of the shapes and their class.
ALSO = {
    2: lambda s, _: is_inside(s[1], s[0]),
    3: lambda s, kind: (
        counts(groups(s, gap, 8.5)) == counts(groups(s, gap, 1.5)) == [1 + kind, 3 - kind]
    ),
    8: lambda s, _: is_inside(s[1], s[0]) or unlike_scaled(*s) < 0.01,
    9: lambda s, _: off_line(s) < 1.5 and unlike_scaled(*s[:2]) < 0.01,
    15: lambda s, _: off_square(s) < 0.01,
    16: lambda s, _: off_symmetry(s) < 0.01,
    18: lambda s, _: np.allclose(*np.sort(centres(s).imag).reshape(3, 2).T),
    22: lambda s, _: off_line(s) < 1.5,
}
