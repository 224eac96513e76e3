import numpy as np
import pytest

from perturber.scene import Frame


@pytest.fixture(scope="session")
def frame():
    """Random pixels, with the mask copied from the red channel so that its moves can be told."""
    pixels = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)
    return Frame(pixels, pixels[..., 0].copy())
