"""A sunny lawn in a park."""

import numpy as np
from numpy.typing import NDArray

from scenes.make.paint import smoothstep

from . import nature
from .canvas import GROUND_DEPTH, HORIZON, ROWS, Canvas, light, project, ramp, sample

LAWN = {-2.5: "#365222", -0.5: "#62823a", 1: "#8ba450", 2.5: "#b7bf74", 3.5: "#d6cf9a"}
LAWN_END = 42


def draw() -> NDArray[np.uint8]:
    canvas = Canvas(seed=3)
    nature.sky(canvas, zenith="#9cc0ea", haze="#eef3f2", cloudiness=0.5)
    _wood(canvas)
    _lawn(canvas)
    return canvas.photograph(far_blur=2.8)


def _wood(canvas: Canvas) -> None:
    random = canvas.random
    undergrowth = canvas.upright_noise(70, 60)
    top = HORIZON - 230 + 25 * undergrowth
    canvas.paint(ramp(undergrowth, {-2: "#1a2a1c", 2: "#3f5a34"}), top < ROWS)
    for x in np.arange(-26, 27, 5.2):
        nature.tree(canvas, x + random.normal(), 62, random.uniform(11, 18), nature.SUMMER_LEAVES)
    canvas.paint(light("#b4c8c0"), 0.03)
    for x, height in ((-17, 12), (-9.5, 10), (6, 8.5), (13, 13)):
        nature.tree(canvas, x, 46, height, nature.SPRING_LEAVES)
    for x in np.arange(-18, 19, 2.8):
        palette = nature.SPRING_LEAVES if random.random() < 0.3 else nature.SUMMER_LEAVES
        nature.shrub(canvas, x + random.normal(0, 0.6), 43, random.uniform(1.3, 2.8), palette)


def _lawn(canvas: Canvas) -> None:
    random = canvas.random
    vigour = 0.3 * canvas.ground_noise(1.6, 1.8) + 0.27 * canvas.ground_noise(0.13, 0.2, 2)
    vigour += 0.7 * smoothstep(4, 14, GROUND_DEPTH)
    thatch = 0.4 + 0.5 * smoothstep(4, 14, GROUND_DEPTH)
    canvas.paint(ramp(vigour, LAWN) * thatch[..., None], GROUND_DEPTH < LAWN_END)

    x, depth = canvas.scatter(85_000, farthest=24)
    tufts = sample(canvas.ground_noise(0.07, 0.1, 2), project(x, 0, depth))
    height = random.uniform(0.03, 0.075, len(x)) * (1 + 0.2 * tufts)
    tone = sample(vigour, project(x, 0, depth)) + random.normal(0.2, 0.95, len(x))
    nature.blades(canvas, x, depth, height, ramp(tone, LAWN))

    tree_shadows = smoothstep(19, 36, GROUND_DEPTH + 5 * canvas.ground_noise(5, 7, 2).clip(-2, 2))
    canvas.shade("#8fa3ad", tree_shadows * (GROUND_DEPTH < LAWN_END))
