"""Flat drawings in metres, and their projection on a vehicle."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import map_coordinates

from scenes.make.arrays import Floats
from scenes.make.paint import rgb

from .solids import Span

_PIXELS_PER_METRE = 220
_SUBPIXEL_BITS = 4
# For each facing: its drawing, the axes that run across and up it, and whether across is leftward.
_VIEWS = {
    "left": ("side", 2, 1, True),
    "right": ("side", 2, 1, False),
    "front": ("front", 0, 1, False),
    "back": ("back", 0, 1, True),
    "top": ("top", 0, 2, False),
}


def finish(*colours: str, gloss: float) -> Floats:
    """Rows of red, green, blue and gloss. Several colours make a gradient, from the bottom up."""
    return np.array([[*rgb(colour), gloss] for colour in colours])


def graded(paint: Floats, height: Floats) -> Floats:
    """A finish at heights from 0 to 1."""
    stops = np.linspace(0, 1, len(paint))
    return np.stack([np.interp(height, stops, channel) for channel in paint.T], axis=-1)


class Sheet:
    """One view, covering just the points that will be read. Later marks cover earlier ones."""

    def __init__(self, points: Floats, base: Floats, letter_order: tuple[int, int]) -> None:
        self._origin = points.min(axis=0) - 0.05
        width, height = ((np.ptp(points, axis=0) + 0.1) * _PIXELS_PER_METRE).astype(int)
        self._pixels = np.full((height, width, 4), base.mean(axis=0), np.float32)
        self._letter_order = letter_order

    def polygon(self, corners: ArrayLike, paint: Floats, opacity: float = 1) -> None:
        points = self._to_pixels(corners)
        low = np.floor(points.min(axis=0)).astype(int) - 1
        mask = np.zeros(np.ceil(points.max(axis=0) - low).astype(int)[::-1] + 2, np.uint8)
        fixed = np.rint((points - low) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(mask, [fixed], (255,), cv2.LINE_8, _SUBPIXEL_BITS)
        self._lay(mask / 255 * opacity, low, paint)

    def rect(self, u: Span, v: Span, paint: Floats, radius: float = 0, opacity: float = 1) -> None:
        (left, right), (bottom, top) = sorted(u), sorted(v)
        across, up = (right - radius, left + radius), (top - radius, bottom + radius)
        corners = [
            (across[i] + radius * np.cos(angle), up[j] + radius * np.sin(angle))
            for quarter, (i, j) in enumerate(((0, 0), (1, 0), (1, 1), (0, 1)))
            for angle in (quarter + np.linspace(0, 1, 9)) * np.pi / 2
        ]
        self.polygon(corners, paint, opacity)

    def framed(
        self, u: Span, v: Span, paint: Floats, frame: Floats, border: float, radius: float = 0
    ) -> None:
        """A rectangle with a border outside it."""
        outer_u, outer_v = ((min(span) - border, max(span) + border) for span in (u, v))
        self.rect(outer_u, outer_v, frame, radius + border)
        self.rect(u, v, paint, radius)

    def disc(self, u: float, v: float, radius: float, paint: Floats, opacity: float = 1) -> None:
        self.rect((u - radius, u + radius), (v - radius, v + radius), paint, radius, opacity)

    def line(self, path: ArrayLike, width: float, paint: Floats, opacity: float = 1) -> None:
        points = np.asarray(path, float)
        for start, end in pairwise(points):
            aside = (end - start)[::-1] * (1, -1) * width / 2 / np.linalg.norm(end - start)
            self.polygon([start - aside, end - aside, end + aside, start + aside], paint, opacity)

    def text(self, words: str, u: Span, v: Span, paint: Floats, slant: float = 0) -> None:
        """Bold lettering that fills a rectangle, and reads correctly from outside the vehicle."""
        page = Image.new("L", (110 * len(words) + 100, 150))
        font = ImageFont.load_default(100)
        ImageDraw.Draw(page).text((50, 10), words, 255, font, stroke_width=4)
        page = page.transform(page.size, Image.Transform.AFFINE, (1, slant, 0, 0, 1, 0))
        low, high = np.rint(self._to_pixels(np.sort([u, v]).T)).astype(int)
        letters = page.crop(page.getbbox()).resize(tuple(high - low), Image.Resampling.BOX)
        down, along = self._letter_order
        self._lay(np.asarray(letters)[::down, ::along] / 255, low, paint)

    def read(self, points: Floats) -> Floats:
        # A texel covers a few pixels, and would alias without the blur.
        softened = cv2.GaussianBlur(self._pixels, (0, 0), 0.7)
        where = self._to_pixels(points).T[::-1]
        return np.stack([map_coordinates(softened[..., c], where, order=1) for c in range(4)], -1)

    def _to_pixels(self, points: ArrayLike) -> Floats:
        pixels: Floats = (np.asarray(points) - self._origin) * _PIXELS_PER_METRE
        return pixels

    def _lay(self, mask: Floats, corner: np.ndarray, paint: Floats) -> None:
        start = np.maximum(corner[::-1], 0)
        stop = np.minimum(corner[::-1] + mask.shape, self._pixels.shape[:2])
        if (stop <= start).any():
            return
        rows, columns = map(slice, start - corner[::-1], stop - corner[::-1])
        colours = graded(paint, np.linspace(0, 1, len(mask)))[rows, None]
        under = self._pixels[start[0] : stop[0], start[1] : stop[1]]
        under += (colours - under) * mask[rows, columns, None]


@dataclass(frozen=True, eq=False)
class Coat:
    """How a part is painted: a base finish, and drawings of its side, front, back and top.

    A base with a gradient follows the surface's tilt, as polished metal mirrors ground and sky.
    The drawings are measured on the shape of the vehicle named by `on`, or else on the wearer's.
    """

    base: Floats
    drawings: Mapping[str, Callable[[Sheet], None]] = field(default_factory=dict)
    on: str | None = None

    def is_drawn(self, facing: str) -> bool:
        return facing in _VIEWS and _VIEWS[facing][0] in self.drawings

    def paint(self, facing: str, points: Floats, normals: Floats) -> Floats:
        """Colour and gloss at points that all face one way."""
        if not self.is_drawn(facing):
            return graded(self.base, (normals[:, 1] + 1) / 2)
        view, across, up, leftward = _VIEWS[facing]
        flat = points[:, [across, up]]
        # A sheet's rows climb; from above, they come towards a reader who stands in front.
        sheet = Sheet(flat, self.base, (1 if view == "top" else -1, -1 if leftward else 1))
        self.drawings[view](sheet)
        return sheet.read(flat)
