"""Patterns of centres, and how far other centres are from making them."""

from itertools import combinations, permutations

import numpy as np
from numpy.random import RandomState

from perturber.stimuli.svrt.placing import SIDE, anywhere

_LEAST_SPACING = 20
_ORDERS = np.array([(0, *rest) for rest in permutations((1, 2, 3))])
_UNIT_SQUARE = 1j ** np.arange(4)


def directions(random: RandomState, count: int) -> np.ndarray:
    return np.exp(2j * np.pi * random.random(count))


def line(random: RandomState) -> np.ndarray:
    """Three, in their order along it."""
    span = random.triangular(30, 125, 125) * directions(random, 1)
    return anywhere(random, 1) + span * np.array([0, random.uniform(0.15, 0.85), 1])


def square(random: RandomState) -> np.ndarray:
    side = np.rint(random.uniform(_LEAST_SPACING, 64) * directions(random, 1))
    return anywhere(random, 1) + side * np.array([0, 1, 1 + 1j, 1j])


def isosceles(random: RandomState) -> np.ndarray:
    """Its apex first."""
    leg = random.uniform(36, 110) * directions(random, 1)
    angle = np.radians(random.uniform(14, 40)) * (2 * random.randint(2) - 1)
    return anywhere(random, 1) + leg * np.array([0, 1, np.exp(1j * angle)])


def mirrored(centres: np.ndarray, axis: float = (SIDE - 1) / 2) -> np.ndarray:
    return 2 * axis - centres.conj()


def symmetric(random: RandomState) -> np.ndarray:
    """Three on either side, and then their mirror images."""
    firsts = random.randint(6, SIDE - 6, (3, 2)) @ np.array([1, 1j])
    return np.concatenate([firsts, mirrored(firsts)])


def level_pairs(random: RandomState) -> np.ndarray:
    x, y = random.randint(6, SIDE - 6, 6), random.randint(6, SIDE - 6, 3)
    return x + 1j * np.tile(y, 2)


def are_spread(centres: np.ndarray) -> bool:
    """No two are nearer than on the smallest square, so a close pair gives no class away."""
    return all(abs(one - other) >= _LEAST_SPACING for one, other in combinations(centres, 2))


def off_line(centres: np.ndarray) -> float:
    """The least height of their triangle."""
    sides = centres - np.roll(centres, 1)
    return float(abs((sides[0].conj() * sides[1]).imag) / max(abs(sides).max(), 1))


def off_square(centres: np.ndarray) -> float:
    """The root mean square of their distances from the corners of the nearest square."""
    corners = centres[_ORDERS] - centres.mean()
    fitted = (corners @ _UNIT_SQUARE.conj() / 4)[:, None] * _UNIT_SQUARE
    return float(np.sqrt((abs(corners - fitted) ** 2).mean(1).min()))


def off_symmetry(centres: np.ndarray) -> float:
    """How far some centre's mirror image is from all, about the image's axis or their own."""
    images = mirrored(centres), mirrored(centres, centres.real.mean())
    return float(min(abs(image[:, None] - centres).min(1).max() for image in images))
