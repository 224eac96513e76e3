"""Draw the stimuli for the docs: `python -m tools.make_stimulus_sheets`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from perturber.stimuli import contours, svrt

IMAGES = Path(__file__).parent.parent / "docs" / "images"
_BETWEEN, _CAPTION = 18, 26


def sheet(groups: Mapping[str, Sequence[np.ndarray]], columns: int) -> Image.Image:
    """Each group's pictures side by side, under its caption."""
    first = next(iter(groups.values()))
    side = len(first[0]) + 2
    width, height = len(first) * (side + 2) + _BETWEEN, side + _CAPTION + _BETWEEN // 2
    size = columns * width + _BETWEEN, -(-len(groups) // columns) * height + _BETWEEN
    image = Image.new("L", size, "white")
    pen = ImageDraw.Draw(image)
    for place, (caption, pictures) in enumerate(groups.items()):
        left, top = _BETWEEN + place % columns * width, _BETWEEN // 2 + place // columns * height
        pen.text((left, top + 3), caption, 40, ImageFont.load_default(16))
        for n, pixels in enumerate(pictures):
            framed = ImageOps.expand(Image.fromarray(pixels[..., 0]), 1, 190)
            image.paste(framed, (left + n * (side + 2), top + _CAPTION))
    return image


if __name__ == "__main__":
    sets = {
        name: [contours.draw(seed, kind, contours.sampled(seed, name), size=160) for kind in (1, 0)]
        for seed, name in enumerate(contours.SETS)
    }
    sheet(sets, 4).save(IMAGES / "contours.png", optimize=True)
    problems = {
        f"svrt-{problem}": [svrt.draw(problem, 0, kind, svrt.SIDE) for kind in (1, 0)]
        for problem in svrt.PROBLEMS
    }
    sheet(problems, 5).save(IMAGES / "svrt.png", optimize=True)
