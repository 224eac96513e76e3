"""Cutting polygons into triangles. A fan alone would fill in the concave ones."""

import mapbox_earcut
import numpy as np


def triangulate(points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Rows of three indices into `points`, which lists each polygon's corners in turn."""
    starts = np.cumsum(sizes) - sizes
    triangles = [np.empty((0, 3), np.int64)]
    for size in np.unique(sizes[sizes >= 3]):
        rings = starts[sizes == size, None] + np.arange(size)
        if size > 3:
            corners = points[rings] - points[rings[:, :1]]
            normals = np.cross(corners, np.roll(corners, -1, axis=1)).sum(axis=1)
            fan = np.cross(corners[:, 1:-1], corners[:, 2:])
            folds = (np.einsum("pkc,pc->pk", fan, normals) < 0).any(axis=1)
            triangles += [rings[p][_ears(corners[p], normals[p])] for p in np.flatnonzero(folds)]
            rings = rings[~folds]
        apex = np.broadcast_to(rings[:, :1], rings[:, 2:].shape)
        triangles.append(np.stack([apex, rings[:, 1:-1], rings[:, 2:]], axis=2).reshape(-1, 3))
    return np.concatenate(triangles)


def _ears(corners: np.ndarray, normal: np.ndarray) -> np.ndarray:
    flat = np.ascontiguousarray(np.delete(corners, np.abs(normal).argmax(), axis=1), np.float64)
    ears = mapbox_earcut.triangulate_float64(flat, np.array([len(flat)], np.uint32)).reshape(-1, 3)
    a, b, c = corners[ears.T]
    return ears if np.cross(b - a, c - a).sum(axis=0) @ normal >= 0 else ears[:, ::-1]
