"""The one interface in front of the two rasterisers."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from perturber.errors import PerturberError, first_line, note
from perturber.scene.camera import FOCAL, NEAR

_HOW_TO_INSTALL = (
    "Install it from conda-forge (conda install -c conda-forge pytorch3d) or from its source "
    '(pip install --no-build-isolation "git+https://github.com/facebookresearch/pytorch3d.git"), '
    "or choose the builtin renderer."
)


class Fragments(NamedTuple):
    """The K nearest faces at each pixel's centre, nearest first. All three are -1 where none is."""

    face: np.ndarray  # H x W x K int32
    barycentric: np.ndarray  # H x W x K x 3 float32, corrected for perspective
    depth: np.ndarray  # H x W x K float32, along the view's +Z


def has_pytorch3d() -> bool:
    return find_spec("pytorch3d") is not None


@cache
def pytorch3d_device() -> str:
    """The GPU, if PyTorch3D draws a triangle there. It may have been built without CUDA."""
    from perturber.devices import has_gpu  # The builtin renderer does without torch.

    if not has_gpu():
        return "cpu"
    triangle = np.array([[-1, -1, 2], [1, -1, 2], [0, 1, 2]], np.float32), np.array([[0, 1, 2]])
    try:
        module = import_module("perturber.scene.raster_pytorch3d")
        module.rasterise(*triangle, 32, 1, FOCAL, NEAR, "cuda")
    except (ImportError, RuntimeError) as error:
        note(f"PyTorch3D cannot use the GPU: {first_line(error)}. Frames are drawn on the CPU.")
        return "cpu"
    return "cuda"


def rasterise(
    renderer: str, vertices: np.ndarray, faces: np.ndarray, size: int, layers: int = 1
) -> Fragments:
    """Vertices are in view space. Faces are seen from both sides, and cut at the near plane."""
    try:
        module = import_module(f"perturber.scene.raster_{renderer}")
    except ImportError as error:
        state = f"does not load ({first_line(error)})" if has_pytorch3d() else "is not installed"
        raise PerturberError(f"PyTorch3D {state}. {_HOW_TO_INSTALL}") from None
    where = {"device": pytorch3d_device()} if renderer == "pytorch3d" else {}
    return Fragments(*module.rasterise(vertices, faces, size, layers, FOCAL, NEAR, **where))
