"""Lay a mesh out in a texture, and find the point of the surface behind each texel.

atlas = unwrap(vertices, faces)
texels = Texels.of(atlas.uv, atlas.faces)
image = texels.image(paint(texels.interpolate(vertices[atlas.source])))
"""

from dataclasses import dataclass

import numpy as np
import xatlas
from scipy.ndimage import distance_transform_edt

from scenes.make.arrays import Floats, Ints

TEXTURE_SIZE = 1024
GUTTER = 8


@dataclass(frozen=True)
class Atlas:
    """A mesh cut into charts. Faces keep their order; vertices on a seam are repeated."""

    source: Ints  # for each vertex, the original that it copies
    faces: Ints
    uv: Floats  # glTF's convention: (0, 0) is the image's top left corner


def unwrap(vertices: Floats, faces: Ints, size: int = TEXTURE_SIZE, max_cost: float = 2.0) -> Atlas:
    """Cut a mesh into charts and pack them `GUTTER` texels apart in a square texture.

    Texels are shared out by area, so pass a copy of the mesh with a part enlarged to give that
    part more. A higher `max_cost` gives fewer, larger and more distorted charts.
    """
    charting = xatlas.ChartOptions()
    charting.max_cost = max_cost
    packer = xatlas.Atlas()
    # xatlas drops faces below a fixed area, which a unit-sized mesh's details fall under.
    packer.add_mesh((vertices * size).astype(np.float32), faces.astype(np.uint32))
    return _pack(packer, charting, size)


def pack(uv: Floats, faces: Ints, size: int = TEXTURE_SIZE) -> Atlas:
    """Pack charts that are already flat, keeping their relative sizes. They may overlap."""
    packer = xatlas.Atlas()
    packer.add_uv_mesh((uv * size).astype(np.float32), faces.astype(np.uint32))
    return _pack(packer, xatlas.ChartOptions(), size)


def _pack(packer: xatlas.Atlas, charting: xatlas.ChartOptions, size: int) -> Atlas:
    packing = xatlas.PackOptions()
    packing.resolution = size
    packing.bruteForce = True
    # xatlas treats the resolution as a hint and overshoots; shrinking its result narrows the
    # gutters, so they are asked for wider.
    packing.padding = GUTTER * 3 // 4
    packer.generate(charting, packing)
    source, faces, uv = packer[0]
    margin = GUTTER / 2 / size
    return Atlas(source.astype(np.int64), faces.astype(np.int64), margin + uv * (1 - 2 * margin))


@dataclass(frozen=True)
class Texels:
    """The N texels whose centres lie on a mesh, in the image's row order."""

    face: Ints  # N
    corners: Ints  # N x 3, that face's vertices
    barycentrics: Floats  # N x 3
    nearest: Ints  # size x size: for every pixel of the image, the nearest of the N

    @classmethod
    def of(cls, uv: Floats, faces: Ints, size: int = TEXTURE_SIZE) -> "Texels":
        owner = np.full((size, size), -1)
        weights = np.zeros((size, size, 3))
        for index, triangle in enumerate(uv[faces].astype(float) * size - 0.5):
            columns, rows, inside = _cover(triangle, size)
            owner[rows, columns] = index
            weights[rows, columns] = inside
        covered = owner >= 0
        number = np.cumsum(covered).reshape(size, size) - 1
        closest = distance_transform_edt(~covered, return_distances=False, return_indices=True)
        return cls(owner[covered], faces[owner[covered]], weights[covered], number[tuple(closest)])

    def interpolate(self, per_vertex: Floats) -> Floats:
        """Carry values (V, or V x C) from the vertices to the texels."""
        values: Floats = np.einsum("nk,nk...->n...", self.barycentrics, per_vertex[self.corners])
        return values

    def image(self, per_texel: Floats) -> Floats:
        """Arrange values as an image. Gutters repeat the nearest texel, so mip-maps stay clean."""
        return per_texel[self.nearest]


def _cover(triangle: Floats, size: int) -> tuple[Ints, Ints, Floats]:
    """Columns, rows and barycentrics of the whole-numbered points in a 2D triangle."""
    left, top = np.maximum(np.ceil(triangle.min(axis=0)), 0).astype(int)
    right, bottom = np.minimum(np.floor(triangle.max(axis=0)), size - 1).astype(int)
    homogeneous = np.column_stack([triangle, np.ones(3)])
    if right < left or bottom < top or abs(np.linalg.det(homogeneous)) < 1e-9:
        return np.empty(0, int), np.empty(0, int), np.empty((0, 3))
    rows, columns = np.mgrid[top : bottom + 1, left : right + 1].reshape(2, -1)
    weights = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(homogeneous)
    inside = (weights > -1e-9).all(axis=1)
    return columns[inside], rows[inside], weights[inside]
