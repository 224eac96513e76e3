"""The pixels of a contour's image, and the mask of its main contour."""

import cv2
import numpy as np
from numba import njit

from perturber.images import FRAME_SIZE, fill_square, to_bytes
from perturber.stimuli.contours.layout import Lines, layout_of
from perturber.stimuli.contours.plane import SIDE
from perturber.stimuli.segments import distance_to, segments_of
from perturber.stimuli.settings import Contour

GREY = 118
# Measured on the authors' images: a line of 2.5 px holds 1.82 px of ink, its edge fades over
# 0.5 px, and its width differs from line to line by a deviation of 7%.
_INK_SHARE = 1.82 / 2.5
_FADE = 0.5
_WIDTH_SPREAD = 0.1


def draw(
    seed: int,
    is_closed: bool | int,
    settings: Contour,
    backdrop: np.ndarray | None = None,
    size: int = FRAME_SIZE,
) -> np.ndarray:
    """size x size x 3 uint8. It is drawn at 256 px, and resized as a photo of that size would be.

    `backdrop` is 256 x 256 x 3, from 0 to 255, in place of the plain grey.
    """
    layout = layout_of(seed, settings)
    lines = [*layout.twins[is_closed], *layout.flankers, *layout.curvy_flankers]
    main_width = main_line_width(seed, settings)
    widths = [main_width] * len(layout.twins[is_closed])
    widths += [_width(settings, line[0, 0]) for line in lines[len(widths) :]]
    colour = 255 * settings.line_colour
    if settings.line_style == "binarised":
        # At the final size, or resizing would bring the greys back. Under 1 px a line would break.
        scale = size / SIDE
        widths = [max(width * scale, 1) for width in widths]
        inked = coverage([line * scale for line in lines], widths, size) >= 0.5
        behind = np.uint8(GREY) if backdrop is None else fill_square(to_bytes(backdrop), size)
        return np.where(np.dstack([inked] * 3), np.uint8(round(colour)), behind)
    outer = coverage(lines, widths)
    inner = outer
    if settings.line_style == "outlined":
        inner = coverage(lines, [width / 3 for width in widths])
    if backdrop is None:
        grey = fill_square(to_bytes(GREY * (1 - outer) + colour * inner), size)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    return fill_square(
        to_bytes(backdrop * (1 - outer[..., None]) + colour * inner[..., None]), size
    )


def mask_of(
    seed: int, is_closed: bool | int, settings: Contour, size: int = FRAME_SIZE
) -> np.ndarray:
    """size x size uint8: the main contour and what it surrounds, once its ends are joined."""
    line = layout_of(seed, settings).undashed[is_closed]
    mask = to_bytes(255 * coverage([line], [main_line_width(seed, settings)]))
    cv2.fillPoly(mask, [np.rint(16 * (line - 0.5)).astype(np.int32)], (255,), shift=4)
    return cv2.resize(mask, (size, size), interpolation=cv2.INTER_AREA)


def main_line_width(seed: int, settings: Contour) -> float:
    return _width(settings, seed * 0.618034)


def _width(settings: Contour, tied_to: float) -> float:
    """Of ink. The fraction of `tied_to` stands for a random number that stays with the line."""
    return settings.line_width * _INK_SHARE * (1 + _WIDTH_SPREAD * (2 * (tied_to % 1) - 1))


def coverage(lines: Lines, widths: list[float], side: int = SIDE) -> np.ndarray:
    """side x side float32, from 0 to 1."""
    radii = np.repeat(widths, [len(line) - 1 for line in lines]) / 2
    return _coverage(segments_of(*lines), radii, side)


@njit(cache=True, nogil=True)
def _coverage(segments: np.ndarray, radii: np.ndarray, side: int) -> np.ndarray:
    covered = np.zeros((side, side), np.float32)
    for i in range(len(segments)):
        x0, y0, x1, y1 = segments[i, 0], segments[i, 1], segments[i, 2], segments[i, 3]
        reach = radii[i] + _FADE + 1
        left, right = max(int(min(x0, x1) - reach), 0), min(int(max(x0, x1) + reach), side)
        for y in range(max(int(min(y0, y1) - reach), 0), min(int(max(y0, y1) + reach), side)):
            for x in range(left, right):
                depth = radii[i] - distance_to(x + 0.5, y + 0.5, x0, y0, x1, y1)
                covered[y, x] = max(covered[y, x], min(depth / _FADE + 0.5, 1.0))
    return covered
