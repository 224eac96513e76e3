"""Seeded solid noise. It depends on 3D position only, so it never shows an atlas's seams."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates

from scenes.make.arrays import Floats

_PERIOD = 64
# Smooth interpolation of unit normals leaves this standard deviation.
_INTERPOLATED_SPREAD = 0.64


def noise(points: Floats, frequency: ArrayLike, seed: int = 0) -> Floats:
    """Smooth noise at N x 3 points, with mean 0 and standard deviation about 1.

    `frequency` is in cells a unit: one number, or one an axis for streaks.
    """
    lattice = np.random.default_rng(seed).standard_normal((_PERIOD,) * 3)
    cell, within = np.divmod(points * np.asarray(frequency), 1.0)
    eased = cell + within * within * (3 - 2 * within)
    values: Floats = map_coordinates(lattice, eased.T, order=1, mode="grid-wrap")
    return values / _INTERPOLATED_SPREAD


def fractal(points: Floats, frequency: ArrayLike, seed: int = 0, octaves: int = 3) -> Floats:
    """Octaves of `noise`, each twice as fine and half as strong; standard deviation about 1."""
    weights = 0.5 ** np.arange(octaves)
    # 2.03 and not 2, so that the octaves' lattices do not line up.
    layers = [
        noise(points, np.asarray(frequency) * 2.03**octave, seed * octaves + octave)
        for octave in range(octaves)
    ]
    total: Floats = weights @ np.array(layers) / np.linalg.norm(weights)
    return total
