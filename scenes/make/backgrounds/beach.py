"""Sand, surf and a far headland."""

import numpy as np
from numpy.typing import NDArray

from scenes.make.paint import smoothstep

from . import nature
from .canvas import (
    COLUMNS,
    FOCAL_LENGTH,
    GROUND_DEPTH,
    GROUND_X,
    HORIZON,
    ROWS,
    Canvas,
    light,
    project,
    ramp,
)

SAND = {-3.5: "#9c8462", -1: "#cbb48c", 0.5: "#dfcba4", 3: "#f3e6c8"}
# By the distance from the water's edge.
SEA = {0: "#b4c4b4", 5: "#6cbcb8", 22: "#3c9cb0", 80: "#2a74a0", 400: "#3a6c9c"}
WATERS_EDGE = 19


def draw() -> NDArray[np.uint8]:
    canvas = Canvas(seed=11)
    nature.sky(canvas, zenith="#4a8fdc", haze="#d6e8f4", cloudiness=0.3)
    _headland(canvas)
    _sand(canvas)
    _sea(canvas)
    return canvas.photograph(far_blur=1.3)


def _headland(canvas: Canvas) -> None:
    rise = smoothstep(760, 1150, COLUMNS) ** 0.6 * (70 + 9 * nature.ridge(canvas, 120))
    cover = canvas.upright_noise(30, 14) + (HORIZON - ROWS) / 22
    canvas.paint(ramp(cover, {-1: "#a9aaa6", 0.6: "#74888e", 3: "#5f7c80"}), HORIZON - rise < ROWS)


def _sand(canvas: Canvas) -> None:
    random = canvas.random
    hollows = nature.slope(canvas.ground_noise(0.24, 0.26, 3))
    trodden = smoothstep(-1.5, 1.5, canvas.ground_noise(1, 1.4, 2))
    grains = canvas.ground_noise(0.008, 0.02, 1)
    near = smoothstep(15, 3, GROUND_DEPTH)
    tone = (hollows * (0.25 + 0.55 * trodden) + 0.55 * grains) * near
    canvas.paint(ramp(tone + 0.25 * canvas.ground_noise(2, 1), SAND), ROWS >= HORIZON)
    for x, depth in zip(*canvas.scatter(130, farthest=11), strict=True):
        radius = random.uniform(0.003, 0.009) * FOCAL_LENGTH / depth
        pebble = ramp(random.random(1), {0: "#6e6252", 1: "#faf4e8"})[0]
        canvas.dab(project(x + 0.004, -0.003, depth), (radius, radius / 2), light("#8c785c"))
        canvas.dab(project(x, 0, depth), (radius, radius / 1.6), pebble)


def _sea(canvas: Canvas) -> None:
    offshore = GROUND_DEPTH - WATERS_EDGE - 0.5 * GROUND_X + canvas.ground_noise(3, 9, 3)
    below_horizon = ROWS >= HORIZON
    canvas.shade("#d2cec8", smoothstep(-7.5, -5, offshore) * below_horizon)
    canvas.paint(light("#b9cedc"), 0.55 * smoothstep(-5, 0, offshore) * below_horizon)
    swell = 1 + 0.14 * canvas.upright_noise(60, 4, 3)
    canvas.paint(ramp(offshore, SEA) * swell[..., None], (offshore > 0) & below_horizon)
    froth = canvas.upright_noise(70, 9)
    for distance, width, strength in ((0.5, 1, 1.6), (7, 2.5, 0.6), (22, 6, -0.1)):
        wave = smoothstep(width, 0.3 * width, np.abs(offshore - distance))
        canvas.paint(light("#fbfcfc"), wave * smoothstep(-0.6, 0.6, froth + strength))
