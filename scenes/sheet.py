"""Draw the contact sheet: `python -m scenes.sheet docs/images/contact-sheet.jpg`."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from perturber import State, render
from perturber.images import FRAME_SIZE

OBJECTS = {
    "dog": State(object="dog"),
    "cat": State(object="cat", background="room"),
    "firetruck": State(object="firetruck", background="street"),
    "racecar": State(object="racecar", background="beach"),
}
PERTURBATIONS = {
    "original": State(),
    "no lighting": State(lighting=0),
    "background blur": State(background_blur=6),
    "another background": State(background="snow"),
    "no texture": State(texture=0),
    "texture blur": State(texture_blur=6),
    "grey background": State(background_saturation=0),
    "silhouette": State(texture=0, lighting=0),
}
_GAP, _CAPTION, _HEADING = 10, 28, 48
_CELL = FRAME_SIZE + _GAP


def morph_grid(name: str, background: str) -> dict[str, State]:
    shares = (0, 0.5, 1)
    return {
        f"shape {shape:g}, texture {texture:g}": State(
            object=name, background=background, shape_morph=shape, texture_morph=texture
        )
        for texture in shares
        for shape in shares
    }


def block(heading: str, states: Mapping[str, State], columns: int) -> Image.Image:
    return captioned(heading, [(name, render(state)) for name, state in states.items()], columns)


def captioned(heading: str, frames: Sequence[tuple[str, np.ndarray]], columns: int) -> Image.Image:
    rows = -(-len(frames) // columns)
    image = Image.new("RGB", (columns * _CELL, _HEADING + rows * (_CELL + _CAPTION)), "white")
    pen = ImageDraw.Draw(image)
    pen.text((0, 14), heading, "#1b1f2a", ImageFont.load_default(22))
    for place, (caption, pixels) in enumerate(frames):
        row, column = divmod(place, columns)
        left, top = column * _CELL, _HEADING + row * (_CELL + _CAPTION)
        image.paste(Image.fromarray(pixels), (left, top))
        pen.text((left, top + FRAME_SIZE + 6), caption, "#475063", ImageFont.load_default(16))
    return image


def save_blocks(blocks: Sequence[Image.Image], path: Path) -> None:
    """One below another, as a JPEG. They must be equally wide."""
    stacked = Image.fromarray(np.vstack([np.asarray(one) for one in blocks]))
    ImageOps.expand(stacked, (_GAP, 0, 0, 0), "white").save(path, quality=88, subsampling=0)


def sheet() -> Image.Image:
    rows = [
        [block("Objects", OBJECTS, 2), block("Scene perturbations", PERTURBATIONS, 4)],
        [
            block("Dog to cat", morph_grid("dog", "grass"), 3),
            block("Fire engine to racing car", morph_grid("firetruck", "street"), 3),
        ],
    ]
    size = (6 * _CELL + 6 * _GAP, sum(row[0].height for row in rows))
    image, top = Image.new("RGB", size, "white"), 0
    for left, right in rows:
        image.paste(left, (2 * _GAP, top))
        image.paste(right, (left.width + 5 * _GAP, top))
        top += left.height
    return image


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m scenes.sheet", description=__doc__)
    parser.add_argument("output", type=Path, help="the image to write")
    sheet().save(parser.parse_args().output, quality=88, subsampling=0)
