"""The pixels of an SVRT image, and the mask of its shapes."""

import cv2
import numpy as np

from perturber.images import FRAME_SIZE, fill_square
from perturber.stimuli.svrt.placing import SIDE, as_xy
from perturber.stimuli.svrt.problems import layout_of


def draw(problem: int, seed: int, stimulus_class: int, size: int = FRAME_SIZE) -> np.ndarray:
    """size x size x 3 uint8. It is pure black and white at 128 px, and resized as a photo is."""
    levels = np.full((SIDE, SIDE), 255, np.uint8)
    for placed in layout_of(problem, seed, stimulus_class):
        x, y = as_xy(placed.pixels).T
        levels[y, x] = 0
    return cv2.cvtColor(fill_square(levels, size), cv2.COLOR_GRAY2RGB)


def mask_of(problem: int, seed: int, stimulus_class: int, size: int = FRAME_SIZE) -> np.ndarray:
    """size x size uint8: the shapes, filled."""
    mask = np.zeros((SIDE, SIDE), np.uint8)
    for placed in layout_of(problem, seed, stimulus_class):
        cv2.fillPoly(mask, [as_xy(placed.pixels)], (255,))
    return cv2.resize(mask, (size, size), interpolation=cv2.INTER_LINEAR)
