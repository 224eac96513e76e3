"""PyTorch3D's rasteriser, on the GPU if there is one.

Tests load this file by its path under conda-forge's PyTorch3D, so it runs on Python 3.9 and
imports nothing of Perturber's.
"""

import numpy as np
import torch
from pytorch3d.renderer.mesh import rasterize_meshes
from pytorch3d.structures import Meshes


def rasterise(
    vertices: np.ndarray, faces: np.ndarray, size: int, layers: int, focal: float, near: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    view = torch.tensor(vertices, device=device)
    # A vertex beside the camera has no projection.
    depth = torch.where(view[:, 2:].abs() < 1e-6, 1e-6, view[:, 2:])
    projected = torch.cat([view[:, :2] * focal / depth, depth], dim=1)
    face, distance, barycentric, _ = rasterize_meshes(
        Meshes([projected], [torch.tensor(faces, dtype=torch.int64, device=device)]),
        image_size=size,
        faces_per_pixel=layers,
        # The default bins overflow, and drop faces, when a distant object falls into few of them.
        max_faces_per_bin=2 * len(faces),
        perspective_correct=True,
        z_clip_value=near,
    )
    barycentric[face < 0] = -1
    return (
        face[0].int().cpu().numpy(),
        barycentric[0].cpu().numpy(),
        distance[0].cpu().numpy(),
    )
