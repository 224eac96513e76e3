"""One mesh for two animals.

The creature half-way between them is meshed, and that mesh is carried out to each in small
steps. Every vertex moves with the solids beneath it, so an eye's vertices stay on the eye.
"""

import numpy as np
import trimesh
from gpytoolbox import remesh_botsch
from scipy.special import softmax
from skimage.measure import marching_cubes

from scenes.make.animals.anatomy import Anatomy
from scenes.make.arrays import Floats, Ints, unit, vertex_normals
from scenes.make.paint import smoothstep

_BOUNDS = np.array([(-32.0, -4.0, -50.0), (44.0, 108.0, 44.0)])
_VOXEL = 0.4
_COARSE = 4  # voxels a side in the cells that are first tested for holding any skin
_EDGE_LENGTHS = (
    (0.62, ("eye", "socket", "nose", "tongue", "jaw", "lip")),
    (1.0, ("ear", "brow", "cheek", "bridge", "toe")),
    (1.9, ()),
)


def mesh(anatomy: Anatomy) -> tuple[Floats, Ints]:
    """A closed mesh of even triangles, finest on the face."""
    vertices, faces, _, _ = marching_cubes(_sample(anatomy), 0, spacing=(_VOXEL,) * 3)
    pieces = trimesh.Trimesh(vertices + _BOUNDS[0], faces).split(only_watertight=False)
    skin = max(pieces, key=lambda piece: len(piece.faces))  # the rest are bubbles between solids
    vertices, faces = np.array(skin.vertices), np.array(skin.faces, dtype=np.int32)
    # The remesher takes one edge length: each pass pins its parts, and the next coarsens the rest.
    pinned = np.empty(0, dtype=np.int32)
    finished: tuple[str, ...] = ()
    for edge, parts in _EDGE_LENGTHS:
        vertices, faces = remesh_botsch(vertices, faces, 8, edge, True, pinned)
        finished += parts
        pinned = np.flatnonzero(anatomy.distance_to(vertices, *finished) < edge).astype(np.int32)
    return _settle(anatomy, vertices, faces), faces.astype(np.int64)


def _sample(anatomy: Anatomy) -> Floats:
    """The distance on a grid: exact near the skin, and a coarse cell's elsewhere."""
    cells = (np.ptp(_BOUNDS, axis=0) / (_VOXEL * _COARSE)).astype(int)
    centres = np.indices(cells).reshape(3, -1).T * _COARSE + (_COARSE - 1) / 2
    coarse = anatomy.distance(_BOUNDS[0] + centres * _VOXEL).reshape(cells)
    grid: Floats = np.kron(coarse, np.ones((_COARSE,) * 3))
    near = np.abs(grid) < 1.3 * _COARSE * _VOXEL
    grid[near] = anatomy.distance(_BOUNDS[0] + np.argwhere(near) * _VOXEL)
    return grid


def carry(
    vertices: Floats, faces: Ints, source: Anatomy, target: Anatomy, steps: int = 6
) -> Floats:
    """Move a mesh of `source` onto `target`."""
    previous = source
    for step in range(1, steps + 1):
        following = source.towards(target, step / steps)
        vertices = _settle(following, _follow_solids(vertices, previous, following), faces)
        previous = following
    return vertices


def _follow_solids(vertices: Floats, before: Anatomy, after: Anatomy) -> Floats:
    """Linear blend skinning, with the solids as bones and weights that fall with distance."""
    distances, moved = [], []
    for (old, old_frame), (new, new_frame) in zip(before.placed(), after.placed(), strict=True):
        local = old_frame.to_local(vertices)
        distances.append(np.abs(old.distance(local)) * old_frame.scale)
        stretch = new.axes @ np.linalg.inv(old.axes)
        offset = (local - np.array(old.centre)) @ stretch.T
        moved.append(new_frame.to_world(offset + np.array(new.centre)))
    weights = softmax(-np.array(distances) / 0.5, axis=0)
    return np.asarray(np.einsum("sv,svk->vk", weights, np.array(moved)))


def _settle(anatomy: Anatomy, vertices: Floats, faces: Ints, rounds: int = 4) -> Floats:
    """Even out the triangles, which undoes any fold, while pressing them onto the skin."""
    average = trimesh.smoothing.laplacian_calculation(
        trimesh.Trimesh(vertices, faces, process=False)
    )
    # Sliding over the eyes would move one animal's pupil off the other's.
    freedom = 0.05 + 0.45 * smoothstep(0, 1.5, anatomy.distance_to(vertices, "eye"))[:, None]
    for _ in range(rounds):
        vertices = vertices + freedom * (average @ vertices - vertices)
        outward = unit(average @ vertex_normals(vertices, faces))
        for _ in range(2):
            vertices = (
                vertices - 0.85 * outward * anatomy.distance(vertices).clip(-0.5, 0.5)[:, None]
            )
    return vertices
