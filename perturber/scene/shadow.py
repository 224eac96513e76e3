"""A soft shadow on the level ground under the object."""

from functools import lru_cache

import cv2
import numpy as np

from perturber.scene.camera import Camera, pixel_slopes
from perturber.scene.mesh import Shape

_POINTS = 16_000
_CELLS = 112
_REACH = 1.6  # The map covers this many radii on each side of the object.
# Height up to which the surface counts, blur in radii, and darkness: sharp and dark at the feet.
_BANDS = ((0.08, 0.03, 0.85), (0.45, 0.07, 0.5), (np.inf, 0.13, 0.5))
_LEAN = 0.4  # A contact shadow leans away from the light, but stays under the object.


def shadow_of(mesh: Shape, camera: Camera, light: np.ndarray, size: int) -> np.ndarray:
    """How dark the ground is at each pixel, from 0 to 1."""
    slopes = pixel_slopes(size).astype(np.float32)
    left, up, ahead = camera.axes.T
    x, y, z = (left[i] * slopes + (up[i] * slopes + ahead[i])[:, None] for i in range(3))
    height = float(camera.eye[1]) - mesh.floor
    if height <= 0:
        return np.zeros((size, size), np.float32)
    reach = height / np.maximum(-y, 1e-4 * height)  # Rays above the horizon land far off the map.
    columns, rows = _to_cells(camera.eye[0] + reach * x), _to_cells(camera.eye[2] + reach * z)
    return cv2.remap(_ground_map(mesh, light), columns, rows, cv2.INTER_LINEAR)


def _to_cells(coordinate: np.ndarray) -> np.ndarray:
    return coordinate * (_CELLS / (2 * _REACH)) + (_CELLS - 1) / 2


@lru_cache(maxsize=4)
def _points_by_height(mesh: Shape) -> np.ndarray:
    (points,) = mesh.scatter(_POINTS, mesh.positions)
    points[:, 1] -= mesh.floor
    return np.ascontiguousarray(points[points[:, 1].argsort(kind="stable")].T)


def _ground_map(mesh: Shape, light: np.ndarray) -> np.ndarray:
    x, height, z = _points_by_height(mesh)
    columns, rows = (
        np.rint(_to_cells(along - _LEAN * height * away)).clip(0, _CELLS - 1).astype(np.intp)
        for along, away in ((x, light[0]), (z, light[2]))
    )
    cells = rows * _CELLS + columns
    cell_side = 2 * _REACH / _CELLS
    # How many times over one point's share of the surface covers a cell.
    layers_per_point = np.float32(mesh.areas.sum() / _POINTS / cell_side**2)
    daylight = np.ones((_CELLS, _CELLS), np.float32)
    for top, blur, darkness in _BANDS:
        counts = np.bincount(cells[: np.searchsorted(height, top)], minlength=_CELLS**2)
        layers = counts.reshape(_CELLS, _CELLS).astype(np.float32) * layers_per_point
        covered = 1 - np.exp(-cv2.GaussianBlur(layers, (0, 0), 0.7))
        daylight *= 1 - darkness * cv2.GaussianBlur(covered, (0, 0), blur / cell_side)
    return 1 - daylight
