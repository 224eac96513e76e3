"""Whether twins can be told apart by closure. Where they cannot, neither has a class."""

from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from perturber.stimuli.contours.drawing import GREY, coverage, main_line_width
from perturber.stimuli.contours.layout import layout_of
from perturber.stimuli.settings import Contour

_LEAST_CONTRAST = 8  # Grey levels.
_LEAST_OPENING = 1.5  # Pixels free of ink.
_LEAST_LOOP = 20  # Pixels. A sharp corner may shut in a few.


@lru_cache(maxsize=8)
def why_no_class(seed: int, settings: Contour) -> str | None:
    """The reason, to follow "since" or "where".

    The closed twin loses its class too, or an accuracy over it alone would pass for one over both.
    """
    if not settings.gap:
        return "the gap is 0"
    is_faint = abs(255 * settings.line_colour - GREY) < _LEAST_CONTRAST
    if is_faint and settings.line_style != "outlined":
        return "the lines have the background's grey"
    if settings.dashes and settings.dashed_flanker:
        return "a closed dashed flanker lies beside a dashed contour"
    layout = layout_of(seed, settings)
    opened, closed = layout.undashed
    width = main_line_width(seed, settings) + _LEAST_OPENING
    if _has_loop(opened, width):
        return "the line's width shuts the open twin"
    if not _has_loop(closed, width):
        return "the line's width fills the closed twin"
    if settings.dashes:
        spaces = [np.linalg.norm(b[0] - a[-1]) for a, b in pairwise(layout.twins[1])]
        if np.linalg.norm(opened[0] - opened[-1]) < 2 * np.median(spaces):
            return "the gap is less than twice the space between dashes"
    return None


def _has_loop(line: np.ndarray, width: float) -> bool:
    free = (coverage([line], [width]) < 0.5).view(np.uint8)
    # Label 0 is the ink, and the largest of the others is the outside.
    areas = cv2.connectedComponentsWithStats(free, connectivity=4)[2][1:, cv2.CC_STAT_AREA]
    return bool((areas >= _LEAST_LOOP).sum() > 1)
