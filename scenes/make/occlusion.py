"""Ambient occlusion for any triangle mesh, open or closed, by marching rays through voxels."""

import numpy as np
import trimesh

from scenes.make.arrays import Floats, Ints, unit

_VOXELS_ALONG_LONGEST_SIDE = 256
# Rays start this many voxels above the surface, clear of the voxels that it fills itself.
_LIFT = 2.0


def ambient_occlusion(
    vertices: Floats, faces: Ints, normals: Floats, reach: float = 0.25, rays: int = 128
) -> Floats:
    """The cosine-weighted share of each vertex's sky that is open: 1 open, 0 hidden.

    A surface hides less the further off it is, and nothing beyond `reach`, in the mesh's units.
    """
    voxel = np.ptp(vertices, axis=0).max() / _VOXELS_ALONG_LONGEST_SIDE
    # An empty shell of voxels lets rays that leave the grid be clamped to its edge.
    in_voxels = (vertices - vertices.min(axis=0)) / voxel + 1.5
    solid = _voxelise(in_voxels, faces)
    last = np.array(solid.shape) - 1
    starts = in_voxels + _LIFT * normals
    steps = np.arange(1.0, reach / voxel, 0.75)
    shade_at_step = 1 - (steps * voxel / reach) ** 2

    hidden, total = np.zeros(len(vertices)), np.zeros(len(vertices))
    for direction in _sphere_directions(rays):
        cosine = normals @ direction
        facing = np.flatnonzero(cosine > 0)
        cells = (starts[facing, None] + steps[:, None] * direction).astype(np.int32).clip(0, last)
        hits = solid[cells[..., 0], cells[..., 1], cells[..., 2]]
        hidden[facing] += cosine[facing] * (hits * shade_at_step).max(axis=1)
        total[facing] += cosine[facing]
    return 1 - hidden / np.maximum(total, 1e-9)


def _voxelise(vertices: Floats, faces: Ints) -> np.ndarray:
    """Mark the unit voxels that the surface passes through."""
    surface = trimesh.Trimesh(vertices, faces, process=False)
    samples = trimesh.sample.sample_surface(surface, int(surface.area * 8), seed=0)[0]
    solid = np.zeros(vertices.max(axis=0).astype(int) + 2, dtype=bool)
    solid[tuple(samples.astype(int).T)] = True
    return solid


def _sphere_directions(count: int) -> Floats:
    """Evenly spread directions: the Fibonacci spiral."""
    height = 1 - (2 * np.arange(count) + 1) / count
    turn = np.arange(count) * np.pi * (3 - np.sqrt(5))
    ring = np.sqrt(1 - height**2)
    return unit(np.column_stack([ring * np.cos(turn), height, ring * np.sin(turn)]))
