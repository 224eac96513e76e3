"""PyTorch3D's rasteriser.

Tests load this file by its path under conda-forge's PyTorch3D, so it runs on Python 3.9 and
imports nothing of Perturber's.
"""

import numpy as np
import torch
from pytorch3d.renderer.mesh import rasterize_meshes
from pytorch3d.structures import Meshes
from torch import Tensor

_MOST_BINS_ACROSS = 16  # PyTorch3D refuses 22.
_MOST_PLACES = 2**26  # In all bins together, at four bytes each.
_SLACK = 0.01  # Pixels, for the rounding in PyTorch3D's own comparisons.


def rasterise(
    vertices: np.ndarray,
    faces: np.ndarray,
    size: int,
    layers: int,
    focal: float,
    near: float,
    device: str = "cpu",
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    view = torch.tensor(vertices, device=device)
    # A vertex beside the camera has no projection.
    depth = torch.where(view[:, 2:].abs() < 1e-6, 1e-6, view[:, 2:])
    projected = torch.cat([view[:, :2] * focal / depth, depth], dim=1)
    corners = torch.tensor(faces, dtype=torch.int64, device=device)
    numbers, boxes, pieces = _in_reach(projected[corners], size, near)
    if not len(numbers):
        none = np.full((size, size, layers, 3), -1, np.float32)
        return none[..., 0].astype(np.int32), none, none[..., 0].copy()
    side, room = (0, 0) if device == "cpu" else _bins(boxes, pieces, size)  # A CPU uses none.
    face, distance, barycentric, _ = rasterize_meshes(
        Meshes([projected], [corners[numbers]]),
        image_size=size,
        faces_per_pixel=layers,
        bin_size=side,
        max_faces_per_bin=room,
        perspective_correct=True,
        z_clip_value=near,
    )
    barycentric[face < 0] = -1
    return (
        torch.where(face < 0, face, numbers[face])[0].int().cpu().numpy(),
        barycentric[0].cpu().numpy(),
        distance[0].cpu().numpy(),
    )


def _in_reach(triangles: Tensor, size: int, near: float) -> tuple[Tensor, Tensor, Tensor]:
    """The faces whose box holds a pixel's centre, which most of a dense mesh's do not.

    It gives their numbers, their boxes in pixels as N x (least, most) x (x, y), and the number of
    pieces that each may be cut into.
    """
    places = (triangles[..., :2] + 1) * (size / 2)
    least = (places.amin(1) - _SLACK).clamp(min=0)
    most = (places.amax(1) + _SLACK).clamp(max=size - _SLACK)
    # Where the near plane cuts a face, its corners do not say where it lies.
    behind = triangles[..., 2] < near
    is_cut = behind.any(1)
    least[is_cut], most[is_cut] = 0, size - _SLACK
    has_centre = ((least - 0.5).ceil() <= (most - 0.5).floor()).all(1)
    numbers = (has_centre & ~behind.all(1)).nonzero()[:, 0]
    return numbers, torch.stack([least, most], 1)[numbers].long(), 1 + is_cut[numbers].long()


def _bins(boxes: Tensor, pieces: Tensor, size: int) -> tuple[int, int]:
    """A bin's side in pixels, and the number of faces in the fullest.

    PyTorch3D drops the faces that a bin has no room for. But it gives every bin the same room, and
    searches all of that for each pixel, so room to spare costs memory and time.
    """
    side = -(-size // _MOST_BINS_ACROSS)
    while True:
        across = -(-size // side)
        (left, low), (right, high) = (boxes[:, 0] // side).T, (boxes[:, 1] // side + 1).T
        # Marks at the corners of a box add up to a count in each bin that it touches.
        marks = pieces.new_zeros(across + 1, across + 1)
        for x, y, sign in ((left, low, 1), (right, low, -1), (left, high, -1), (right, high, 1)):
            marks.view(-1).index_add_(0, y * (across + 1) + x, sign * pieces)
        room = int(marks.cumsum(0).cumsum(1).max())
        if across**2 * room <= _MOST_PLACES or across == 1:
            return side, room
        side *= 2
