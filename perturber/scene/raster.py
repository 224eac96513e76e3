"""The one interface in front of the two rasterisers."""

from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from perturber.errors import PerturberError, first_line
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


def rasterise(
    renderer: str, vertices: np.ndarray, faces: np.ndarray, size: int, layers: int = 1
) -> Fragments:
    """Vertices are in view space. Faces are seen from both sides, and cut at the near plane."""
    try:
        module = import_module(f"perturber.scene.raster_{renderer}")
    except ImportError as error:
        state = f"does not load ({first_line(error)})" if has_pytorch3d() else "is not installed"
        raise PerturberError(f"PyTorch3D {state}. {_HOW_TO_INSTALL}") from None
    return Fragments(*module.rasterise(vertices, faces, size, layers, FOCAL, NEAR))
