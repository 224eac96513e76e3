"""What passes from stage to stage."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Frame:
    """H x W x 3 RGB pixels, and the object's H x W coverage, both uint8.

    Frames are shared through caches, so their arrays are read-only.
    """

    pixels: np.ndarray
    mask: np.ndarray

    def __post_init__(self) -> None:
        self.pixels.flags.writeable = self.mask.flags.writeable = False
