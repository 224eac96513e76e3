"""A clearing in a beech wood, with dappled light on fallen leaves."""

import numpy as np
from numpy.typing import NDArray

from scenes.make.arrays import Floats
from scenes.make.paint import smoothstep

from . import nature
from .canvas import (
    COLUMNS,
    FOCAL_LENGTH,
    GROUND_DEPTH,
    GROUND_X,
    HORIZON,
    ROWS,
    SIZE,
    Canvas,
    light,
    project,
    ramp,
    sample,
)

LITTER = {-2.2: "#35281c", -0.7: "#6e5034", 0.5: "#9a7446", 1.6: "#bd9a62", 2.6: "#d8c496"}
MOSS = {-2: "#2c401c", 0: "#587430", 2: "#98ac50"}
MIST = "#c9d8a4"


def draw() -> NDArray[np.uint8]:
    canvas = Canvas(seed=8)
    glow = canvas.upright_noise(60, 70) + 2 * smoothstep(HORIZON, 0, ROWS)
    canvas.paint(ramp(glow, {-2: "#2c4428", 0.5: "#6f8f48", 2: "#b9cf7c", 3: "#ffffff"}))
    _floor(canvas)
    _trees(canvas)
    return canvas.photograph(far_blur=2.8)


def _floor(canvas: Canvas) -> None:
    random = canvas.random
    canvas.paint(ramp(canvas.ground_noise(0.1, 0.2) * 0.6 - 1, LITTER), GROUND_DEPTH < 70)
    drifts = 0.35 * canvas.ground_noise(0.7, 1)
    x, depth = canvas.scatter(34_000, farthest=30)
    spots = project(x, 0, depth)
    colours = ramp(sample(drifts, spots) + random.normal(0, 0.9, len(x)), LITTER)
    lengths = random.uniform(0.012, 0.028, len(x)) * FOCAL_LENGTH / depth
    for leaf in random.permutation(len(x)):
        radii = (lengths[leaf], lengths[leaf] * random.uniform(0.25, 0.55))
        tilt = random.normal(0, 22)
        canvas.dab(spots[leaf] + (1, 0.3 * radii[0]), radii, 0.25 * colours[leaf], tilt)
        canvas.dab(spots[leaf], radii, colours[leaf], tilt)

    # Green grows thicker away from the path up the middle.
    green = 0.6 * canvas.ground_noise(0.8, 1.6) + 1.1 * np.minimum(np.abs(GROUND_X), 2.1) - 1.3
    moss = ramp(canvas.ground_noise(0.25, 0.6), MOSS)
    canvas.paint(moss, 0.85 * smoothstep(0, 1.2, green) * (GROUND_DEPTH < 70))
    x, depth = canvas.scatter(22_000, farthest=25)
    grows = sample(green, project(x, 0, depth)) > random.normal(0.6, 0.45, len(x))
    x, depth = x[grows], depth[grows]
    heights = random.uniform(0.03, 0.11, len(x))
    nature.blades(canvas, x, depth, heights, ramp(random.normal(0.4, 1, len(x)), MOSS))

    shadow = smoothstep(0.7, -0.5, canvas.ground_noise(1.1, 1.1, 3))
    canvas.shade("#a9b2b8", shadow * smoothstep(2, 7, GROUND_DEPTH) * (ROWS > HORIZON))


def _trees(canvas: Canvas) -> None:
    random = canvas.random
    bark = canvas.upright_noise(9, 60, 3) * 0.25 + canvas.upright_noise(50, 70, 2) * 0.2
    for depth, trunks in ((75, 22), (55, 13), (40, 9), (29, 5)):
        reach = SIZE / 2 / FOCAL_LENGTH * depth
        for x in np.linspace(-reach, reach, trunks) + random.normal(
            0, 0.5 * reach / trunks, trunks
        ):
            _trunk(canvas, x, depth * random.uniform(0.92, 1.08), random.uniform(0.13, 0.3), bark)
        for x in random.uniform(-reach, reach, trunks):
            bough = project(x, 1 + depth * random.uniform(0.11, 0.28), depth)
            nature.crown(canvas, bough, (130, 50), 3.5, nature.SPRING_LEAVES, clumps=22)
            if abs(x) > 0.15 * reach:
                nature.shrub(canvas, x, 0.9 * depth, random.uniform(0.6, 1.3), nature.SPRING_LEAVES)
        canvas.paint(light(MIST), 0.0018 * depth * smoothstep(depth / 2, depth, GROUND_DEPTH))
    for x, depth in ((-4.9, 22), (5.3, 21)):
        _trunk(canvas, x, depth, 0.36, bark)


def _trunk(canvas: Canvas, x: float, depth: float, radius: float, bark: Floats) -> None:
    column, foot = project(x, 0, depth)
    scale = FOCAL_LENGTH / depth
    height = np.maximum(foot - ROWS, 0) / scale
    lean, sway = canvas.random.normal(0, 0.035, 2)
    axis = column + scale * (lean * height + 2 * sway * np.sin(0.8 * height))
    flare = 1 + 0.7 * np.exp(-3.5 * height) - 0.015 * height
    side = (COLUMNS - axis) / (radius * scale * flare)
    inside = np.abs(side) < 1
    inside &= foot > ROWS
    lit = bark[inside] - side[inside]
    canvas.pixels[inside] = ramp(lit, {-1: "#241f1a", 0.2: "#4c4434", 1.2: "#9c9072"})
