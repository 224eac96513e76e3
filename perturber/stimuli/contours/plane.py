"""What the parts of a contour's image share: its size, its spacing and its random numbers."""

import numpy as np

from perturber.stimuli.seeding import seeded

SIDE = 256
CLEARANCE = 10.0  # Between a line and any other, and between a corner and a line that it is not on.
MARGIN = 6.0  # Between the image's edge and a contour that must show whole.
TURN = 2 * np.pi

_PARTS = ("polygon", "curve", "place", "flankers", "curvy flanker", "widths", "settings")


def generator(seed: int, part: str, index: int = 0) -> np.random.RandomState:
    """Each part has its own numbers, so that a change to one leaves the others as they are."""
    return seeded(_PARTS.index(part), index, seed)


def points_at(angles: np.ndarray, radii: np.ndarray) -> np.ndarray:
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
