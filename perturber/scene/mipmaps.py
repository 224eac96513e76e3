"""Ever smaller copies of a texture, so that it cannot alias."""

from typing import NamedTuple

import cv2
import numpy as np


class MipMap(NamedTuple):
    """The copies lie end to end. A row of `levels` is start, width, height."""

    texels: np.ndarray
    levels: np.ndarray


def mipmap_of(image: np.ndarray) -> MipMap:
    copies = [image]
    while min(copies[-1].shape[:2]) > 1:
        height, width = copies[-1].shape[:2]
        half = (width // 2, height // 2)
        copies.append(cv2.resize(copies[-1], half, interpolation=cv2.INTER_AREA))
    starts = np.cumsum([0] + [copy.size // 4 for copy in copies])
    levels = [(starts[i], copy.shape[1], copy.shape[0]) for i, copy in enumerate(copies)]
    texels = np.concatenate([copy.reshape(-1, 4) for copy in copies])
    return MipMap(texels, np.array(levels, np.int64))
