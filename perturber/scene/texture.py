"""A surface's colour, filtered so that it cannot alias, and blurred on request."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from perturber.scene.mesh import Mesh, Shape, texels_of
from perturber.scene.mipmaps import MipMap, mipmap_of

SAMPLES = 150_000
_MARGIN = 3  # Cells around the object, so that no lookup leaves the grid.
FINEST_CELL = 0.014  # In radii: a pixel and a half at distance 1.

Rgba = tuple[float, float, float, float]


class Volume(NamedTuple):
    """Colour and gloss on a grid in the object's space. `share` weighs it against the texture."""

    cells: np.ndarray
    origin: np.ndarray
    spacing: float
    share: float


NO_BLUR = Volume(np.zeros((2, 2, 2, 4), np.float32), np.zeros(3, np.float32), 1.0, 0.0)


@dataclass(frozen=True, eq=False)
class Texture:
    image: np.ndarray
    mipmap: MipMap

    @classmethod
    def of(cls, image: np.ndarray) -> "Texture":
        return cls(image, mipmap_of(image))


@lru_cache(maxsize=4)
def texture_of(name: str, morph: float) -> Texture:
    return Texture.of(texels_of(name, morph))


@lru_cache(maxsize=2)
def blurred(mesh: Mesh, texture: Texture, sigma: float) -> Volume:
    """The texture blurred in the object's own space, by `sigma` radii.

    A blur of the atlas would show its seams, and mix parts that only lie side by side there.
    """
    if sigma == 0:
        return NO_BLUR
    positions, uv = _surface_points(mesh)
    return volume_of(mesh, positions, _colours(uv, *texture.mipmap), sigma)


def volume_of(mesh: Shape, positions: np.ndarray, colours: np.ndarray, sigma: float) -> Volume:
    """The colours at some points of the surface, blurred by `sigma` radii."""
    spacing = max(sigma, FINEST_CELL)
    origin = mesh.positions.min(axis=0) - np.float32(_MARGIN * spacing)
    shape = np.ceil((mesh.positions.max(axis=0) - origin) / spacing).astype(int) + _MARGIN
    sums = np.zeros((*shape, 5), np.float32)
    _splat(sums, (positions - origin) / np.float32(spacing), colours)
    # Splatting, a box of three and the lookup have variances of 1/6, 2/3 and 1/6 of a cell squared.
    for axis in range(3):
        rows = sums.reshape(math.prod(shape[: axis + 1]), -1)
        sums = cv2.blur(rows, (1, 3)).reshape(sums.shape)
    cells = sums[..., :4] / np.maximum(sums[..., 4:], 1e-12)
    return Volume(cells, origin, spacing, min(1.0, sigma / FINEST_CELL))


@lru_cache(maxsize=2)
def _surface_points(mesh: Mesh) -> list[np.ndarray]:
    return mesh.scatter(SAMPLES, mesh.positions, mesh.uv)


@njit(cache=True, nogil=True)
def _colours(uv: np.ndarray, texels: np.ndarray, levels: np.ndarray) -> np.ndarray:
    colours = np.empty((len(uv), 4))
    for n in range(len(uv)):
        colour = _bilinear(texels, levels, min(1, len(levels) - 1), uv[n, 0], uv[n, 1])
        colours[n, 0], colours[n, 1], colours[n, 2], colours[n, 3] = colour
    return colours


@njit(cache=True, nogil=True)
def _splat(sums: np.ndarray, points: np.ndarray, colours: np.ndarray) -> None:
    for n in range(len(points)):
        for corner in range(8):
            i, j, k, weight = _corner(points[n, 0], points[n, 1], points[n, 2], corner)
            for channel in range(4):
                sums[i, j, k, channel] += weight * colours[n, channel]
            sums[i, j, k, 4] += weight


@njit(cache=True, inline="always")
def _corner(x: float, y: float, z: float, corner: int) -> tuple[int, int, int, float]:
    i, j, k = int(x) + (corner & 1), int(y) + (corner >> 1 & 1), int(z) + (corner >> 2)
    return i, j, k, (1 - abs(x - i)) * (1 - abs(y - j)) * (1 - abs(z - k))


@njit(cache=True, inline="always")
def mix(a: Rgba, b: Rgba, share: float) -> Rgba:
    return (
        a[0] + (b[0] - a[0]) * share,
        a[1] + (b[1] - a[1]) * share,
        a[2] + (b[2] - a[2]) * share,
        a[3] + (b[3] - a[3]) * share,
    )


@njit(cache=True, inline="always")
def texel(texels: np.ndarray, at: int) -> Rgba:
    return float(texels[at, 0]), float(texels[at, 1]), float(texels[at, 2]), float(texels[at, 3])


@njit(cache=True, inline="always")
def _bilinear(texels: np.ndarray, levels: np.ndarray, level: int, u: float, v: float) -> Rgba:
    start, width, height = levels[level, 0], levels[level, 1], levels[level, 2]
    x = min(max(u * width - 0.5, 0.0), width - 1.0)
    y = min(max(v * height - 0.5, 0.0), height - 1.0)
    left, top = int(x), int(y)
    right = min(left + 1, width - 1)
    above, below = start + top * width, start + min(top + 1, height - 1) * width
    return mix(
        mix(texel(texels, above + left), texel(texels, above + right), x - left),
        mix(texel(texels, below + left), texel(texels, below + right), x - left),
        y - top,
    )


@njit(cache=True, inline="always")
def trilinear(texels: np.ndarray, levels: np.ndarray, u: float, v: float, level: float) -> Rgba:
    """The colour at (u, v), on the scale 0 to 255, averaged over about 2 ** level texels."""
    level = min(max(level, 0.0), len(levels) - 1.0)
    finer = int(level)
    colour = _bilinear(texels, levels, finer, u, v)
    if level > finer:
        colour = mix(colour, _bilinear(texels, levels, finer + 1, u, v), level - finer)
    return colour


@njit(cache=True, inline="always")
def look_up(cells: np.ndarray, x: float, y: float, z: float) -> Rgba:
    """The volume's colour at a point given in cells."""
    red = green = blue = gloss = 0.0
    for corner in range(8):
        i, j, k, weight = _corner(x, y, z, corner)
        red += weight * cells[i, j, k, 0]
        green += weight * cells[i, j, k, 1]
        blue += weight * cells[i, j, k, 2]
        gloss += weight * cells[i, j, k, 3]
    return red, green, blue, gloss
