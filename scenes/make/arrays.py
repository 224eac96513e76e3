"""Array types and the vector arithmetic that every generator needs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


def unit(vectors: ArrayLike) -> Floats:
    """Scale vectors along the last axis to length 1. Zero stays zero."""
    array = np.asarray(vectors, dtype=float)
    scaled: Floats = array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), 1e-20)
    return scaled


def face_normals(vertices: Floats, faces: Ints) -> Floats:
    """Normals of counter-clockwise faces, each as long as twice its face's area."""
    first, second, third = vertices[faces.T]
    return np.cross(second - first, third - first)


def vertex_normals(vertices: Floats, faces: Ints) -> Floats:
    """Unit normals, averaged by area over the faces that share each vertex."""
    total = np.zeros(vertices.shape)
    np.add.at(total, faces, face_normals(vertices, faces)[:, None])
    return unit(total)
