"""A z-buffer in Numba, which visits only the pixels near each face.

It works in homogeneous coordinates (Olano and Greer 1997): a pixel's ray d meets the triangle abc
at weights proportional to d·(b×c), d·(c×a) and d·(a×b). These are right in perspective, and stay
so for a face that reaches behind the camera, so clipping is a test of each pixel's depth.
"""

import math

import numpy as np
from numba import njit

Vector = tuple[float, float, float]


def rasterise(
    vertices: np.ndarray, faces: np.ndarray, size: int, layers: int, focal: float, near: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    face = np.full((size, size, layers), -1, np.int32)
    barycentric = np.full((size, size, layers, 3), -1, np.float32)
    depth = np.full((size, size, layers), -1, np.float32)
    _draw(to_pixel_space(vertices, size, focal), faces, near, face, barycentric, depth)
    return face, barycentric, depth


def to_pixel_space(vertices: np.ndarray, size: int, focal: float) -> np.ndarray:
    """(column · z, row · z, z), so that the ray through a pixel's centre is (column, row, 1)."""
    scale, centre = -focal * size / 2, (size - 1) / 2
    return vertices @ np.array([[scale, 0, 0], [0, scale, 0], [centre, centre, 1]])


@njit(cache=True, inline="always")
def vector(rows: np.ndarray, index: int) -> Vector:
    return rows[index, 0], rows[index, 1], rows[index, 2]


@njit(cache=True, inline="always")
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(cache=True, inline="always")
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True, inline="always", error_model="numpy")
def _span(a: Vector, b: Vector, c: Vector, axis: int, near: float, size: int) -> tuple[int, int]:
    """The range of columns or rows that the part of the face beyond the near plane covers."""
    low, high = float(size), -1.0
    for start, end in ((a, b), (b, c), (c, a)):
        if start[2] >= near:
            at = start[axis] / start[2]
            low, high = min(low, at), max(high, at)
        if (start[2] >= near) != (end[2] >= near):
            share = (near - start[2]) / (end[2] - start[2])
            at = (start[axis] + share * (end[axis] - start[axis])) / near
            low, high = min(low, at), max(high, at)
    return math.ceil(max(low - 1e-6, 0.0)), math.floor(min(high + 1e-6, size - 1.0)) + 1


# No fast maths: an edge must give exactly opposite values in the two faces that share it.
@njit(cache=True, nogil=True, error_model="numpy")
def _draw(
    points: np.ndarray,
    faces: np.ndarray,
    near: float,
    face: np.ndarray,
    barycentric: np.ndarray,
    depth: np.ndarray,
) -> None:
    size, _, layers = face.shape
    for index in range(len(faces)):
        a = vector(points, faces[index, 0])
        b = vector(points, faces[index, 1])
        c = vector(points, faces[index, 2])
        left, right = _span(a, b, c, 0, near, size)
        top, bottom = _span(a, b, c, 1, near, size)
        edge_a, edge_b, edge_c = cross(b, c), cross(c, a), cross(a, b)
        volume = dot(a, edge_a)
        side = 1.0 if volume > 0 else -1.0
        for row in range(top, bottom):
            for column in range(left, right):
                ray = (side * column, side * row, side)
                weight_a, weight_b, weight_c = dot(ray, edge_a), dot(ray, edge_b), dot(ray, edge_c)
                if min(weight_a, weight_b, weight_c) < 0:
                    continue
                scale = 1 / (weight_a + weight_b + weight_c)
                z = abs(volume) * scale
                if not near <= z < math.inf:
                    continue
                slot = layers
                while slot and (
                    face[row, column, slot - 1] < 0 or z < depth[row, column, slot - 1]
                ):
                    slot -= 1
                if slot == layers:
                    continue
                for behind in range(layers - 1, slot, -1):
                    face[row, column, behind] = face[row, column, behind - 1]
                    depth[row, column, behind] = depth[row, column, behind - 1]
                    for k in range(3):
                        barycentric[row, column, behind, k] = barycentric[
                            row, column, behind - 1, k
                        ]
                face[row, column, slot] = index
                depth[row, column, slot] = z
                barycentric[row, column, slot, 0] = weight_a * scale
                barycentric[row, column, slot, 1] = weight_b * scale
                barycentric[row, column, slot, 2] = weight_c * scale
