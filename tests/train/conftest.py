import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def tiny():
    script = Path(__file__).with_name("tiny_run.py")
    names = runpy.run_path(str(script))
    return SimpleNamespace(script=script, network=names["network"], recipe=names["RECIPE"])


@pytest.fixture(scope="session")
def colours(tmp_path_factory):
    """Class folders of noisy images, each tinted as its class is named."""
    folder, random = tmp_path_factory.mktemp("colours"), np.random.default_rng(0)
    for channel, name in enumerate(["red", "green", "blue"]):
        (folder / name).mkdir()
        for number in range(8):
            pixels = random.integers(40, 140, (40, 48, 3), np.uint8)
            pixels[..., channel] += 80
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    return folder
