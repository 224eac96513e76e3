"""A picture in linear light, seen by a level pinhole camera one unit above a flat ground."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from scenes.make.arrays import Floats
from scenes.make.noise import fractal
from scenes.make.paint import rgb

OUTPUT_SIZE = 320
SUPERSAMPLING = 4
SIZE = OUTPUT_SIZE * SUPERSAMPLING
# A third of the way down the central 224 pixels, which a 30 degree lens spans.
HORIZON = (48 + 72) * SUPERSAMPLING
FOCAL_LENGTH = 112 / np.tan(np.radians(15)) * SUPERSAMPLING
SUBJECT_DEPTH = 3.8
GAMMA = 2.2

ROWS, COLUMNS = np.indices((SIZE, SIZE), dtype=np.float32)
# Where each pixel's ray meets the ground. Rows above the horizon repeat the farthest one.
GROUND_DEPTH = FOCAL_LENGTH / np.maximum(ROWS - HORIZON, 1)
GROUND_X = (COLUMNS - SIZE / 2) * GROUND_DEPTH / FOCAL_LENGTH
# Cutting solid noise at a slant hides the rows and columns of its lattice.
_OBLIQUE_SLICE = np.array([[2, 1, 2], [-2, 2, 1]]) / 3


def light(colour: str) -> Floats:
    """The linear RGB of a colour written as #rrggbb."""
    return rgb(colour) ** GAMMA


def ramp(values: Floats, stops: Mapping[float, str] | Mapping[int, str]) -> Floats:
    """Colour the values by a gradient whose stops rise."""
    colours = np.array([light(colour) for colour in stops.values()])
    return np.stack([np.interp(values, list(stops), channel) for channel in colours.T], axis=-1)


def project(x: ArrayLike, height: ArrayLike, depth: ArrayLike) -> Floats:
    """The column and row at which points of the world appear."""
    scale = FOCAL_LENGTH / np.asarray(depth)
    column = SIZE / 2 + np.asarray(x) * scale
    row = HORIZON + (1 - np.asarray(height)) * scale
    return np.stack(np.broadcast_arrays(column, row), axis=-1)


class Canvas:
    """Painted from back to front, then photographed."""

    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.pixels = np.zeros((SIZE, SIZE, 3), np.float32)

    def noise(self, across: Floats, down: Floats, octaves: int = 4) -> Floats:
        """Fresh fractal noise of about unit variance, whose largest features are one unit wide."""
        # Every other pixel is enough, since the picture is reduced by four.
        plane = np.stack([across[::2, ::2], down[::2, ::2]], axis=-1)
        points = plane.reshape(-1, 2) @ _OBLIQUE_SLICE
        values = fractal(points, 1, int(self.random.integers(1 << 20)), octaves)
        coarse = values.reshape(plane.shape[:2]).astype(np.float32)
        return np.asarray(cv2.resize(coarse, (SIZE, SIZE)), np.float32)

    def ground_noise(self, width: float, length: float, octaves: int = 4) -> Floats:
        """Noise that lies on the ground, and so shrinks and flattens with distance."""
        return self.noise(GROUND_X / width, GROUND_DEPTH / length, octaves)

    def upright_noise(self, width: float, height: float, octaves: int = 4) -> Floats:
        """Noise that faces the camera, with its largest features measured in pixels."""
        return self.noise(COLUMNS / width, ROWS / height, octaves)

    def paint(self, colour: Floats, coverage: NDArray[np.floating | np.bool_] | float = 1) -> None:
        """Lay a colour, or a picture, over what is there."""
        self.pixels += (colour - self.pixels) * np.asarray(coverage)[..., None]

    def shade(self, tint: str, coverage: Floats) -> None:
        """Multiply by a tint, as a shadow lit only by the sky does."""
        self.paint(self.pixels * light(tint), coverage)

    def polygon(self, corners: ArrayLike, colour: Floats) -> None:
        cv2.fillPoly(self.pixels, [np.rint(corners).astype(np.int32)], colour.tolist())

    def stroke(self, points: ArrayLike, colour: Floats, width: float) -> None:
        path = np.rint(points).astype(np.int32)
        cv2.polylines(self.pixels, [path], False, colour.tolist(), max(1, round(width)))

    def dab(self, centre: Floats, radii: Sequence[float], colour: Floats, tilt: float = 0) -> None:
        """Fill an ellipse, tilted by some degrees."""
        column, row = (round(value) for value in centre)
        axes = [round(radius) for radius in radii]
        cv2.ellipse(self.pixels, (column, row), axes, tilt, 0, 360, colour.tolist(), cv2.FILLED)

    def panel(
        self, x: Sequence[float], height: Sequence[float], depth: float, colour: Floats
    ) -> None:
        """Fill an upright rectangle of the world that faces the camera."""
        (left, right), (bottom, top) = x, height
        corners = project([left, right, right, left], [bottom, bottom, top, top], depth)
        self.polygon(corners, colour)

    def scatter(self, count: int, farthest: float) -> tuple[Floats, Floats]:
        """The x and depth of spots on the ground, even over the picture, the farthest first."""
        below_horizon = np.sort(
            self.random.uniform(FOCAL_LENGTH / farthest, 1.08 * (SIZE - HORIZON), count)
        )
        depth = FOCAL_LENGTH / below_horizon
        return self.random.uniform(-0.52, 0.52, count) * SIZE / below_horizon, depth

    def photograph(self, far_blur: float) -> NDArray[np.uint8]:
        """Focus on the subject, with a blur of `far_blur` output pixels' radius at the horizon."""
        defocus = np.minimum(np.abs(1 - SUBJECT_DEPTH / GROUND_DEPTH), 1) ** 1.6
        radii = np.linspace(0, far_blur * SUPERSAMPLING, 7)
        level = defocus * (len(radii) - 1)
        picture = np.zeros_like(self.pixels)
        for index, radius in enumerate(radii):
            weight = np.clip(1 - np.abs(level - index), 0, 1)
            picture += cv2.filter2D(self.pixels, -1, _aperture(radius)) * weight[..., None]
        reduced = cv2.resize(picture, (OUTPUT_SIZE, OUTPUT_SIZE), interpolation=cv2.INTER_AREA)
        encoded = np.clip(reduced, 0, 1) ** (1 / GAMMA) * 255
        # A little sensor noise keeps the sky and the blurred distance from banding.
        encoded += self.random.normal(0, 0.6, (OUTPUT_SIZE, OUTPUT_SIZE, 1))
        return np.clip(np.rint(encoded), 0, 255).astype(np.uint8)


def sample(field: Floats, points: Floats) -> Floats:
    """The field's values at some columns and rows."""
    return np.asarray(ndimage.map_coordinates(field, points.T[::-1], order=0, mode="nearest"))


def _aperture(radius: float) -> Floats:
    """A disc, which turns highlights into a lens's round bokeh where a Gaussian smears them."""
    reach = np.arange(-np.ceil(radius), np.ceil(radius) + 1)
    disc = np.clip(radius + 0.5 - np.hypot(*np.meshgrid(reach, reach)), 0, 1)
    return np.asarray(disc / disc.sum(), np.float32)
