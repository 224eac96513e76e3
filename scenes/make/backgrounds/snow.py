"""A snowfield below firs and mountains."""

import numpy as np
from numpy.typing import NDArray

from scenes.make.paint import smoothstep

from . import nature
from .canvas import COLUMNS, GROUND_DEPTH, HORIZON, ROWS, Canvas, light, project, ramp

SNOW = {-3.5: "#a0b6d0", -1.2: "#c8d6e5", 0.3: "#e4eaf0", 2: "#faf9f5"}
FIELD_END = 80


def draw() -> NDArray[np.uint8]:
    canvas = Canvas(seed=4)
    nature.sky(canvas, zenith="#3f8ad2", haze="#d0e6f4", cloudiness=0.2)
    _mountains(canvas, rise=185, haze=0.45)
    _mountains(canvas, rise=85, haze=0.25)
    _field(canvas)
    random = canvas.random
    for x in random.uniform(-30, 30, 70):
        _fir(canvas, x, 76, random.uniform(1.8, 3.6))
    canvas.paint(light("#c2d2e6"), 0.14 * (ROWS < HORIZON + 24))
    for x in (-17, -14.5, -12, -10, -8.3, -6.9, 7.6, 9.8, 11.5, 14, 16.5):
        _fir(canvas, x, random.uniform(40, 47), 0.5 * abs(x) + random.uniform(0, 1.5))
    return canvas.photograph(far_blur=2.0)


def _mountains(canvas: Canvas, rise: float, haze: float) -> None:
    skyline = HORIZON - rise * (1.2 - 0.3 * np.abs(nature.ridge(canvas, 330)))
    wander = 14 * canvas.upright_noise(70, 70)
    gullies = np.abs(canvas.noise((COLUMNS + wander + 0.4 * ROWS) / 130, ROWS / 210, 5))
    sunlit = 9 * (gullies - np.roll(gullies, 8, axis=1))
    covered = skyline < ROWS
    canvas.paint(ramp(sunlit, {-1: "#8fa6cc", 1: "#fbfaf8"}), covered)
    rock = smoothstep(0.5, 1.3, canvas.upright_noise(22, 16) - 0.4 * sunlit)
    canvas.paint(light("#55617a"), 0.8 * rock * covered)
    canvas.paint(light("#b4cae8"), haze * covered)


def _field(canvas: Canvas) -> None:
    drifts = nature.slope(canvas.ground_noise(1.5, 1.5, 3))
    crust = nature.slope(canvas.ground_noise(0.16, 0.2, 4))
    grains = canvas.ground_noise(0.01, 0.025, 1)
    near = smoothstep(40, 3, GROUND_DEPTH)
    relief = 0.65 * np.tanh(drifts / 1.5) * 1.5 + (0.35 * crust + 0.4 * grains) * near**3
    canvas.paint(ramp(0.2 + relief * (0.3 + 0.7 * near), SNOW), GROUND_DEPTH < FIELD_END)


def _fir(canvas: Canvas, x: float, depth: float, height: float) -> None:
    """Drooping boughs from the ground up, each with snow lying on it."""
    random = canvas.random
    canvas.stroke(project(x, [0, height], depth), light("#2a2622"), 3)
    for level in np.sort(random.uniform(0.12, 1, int(45 * height))):
        reach = 0.27 * height * (1.03 - level) * random.uniform(-1, 1)
        droop = np.array([0, 0.3, 0.5]) * abs(reach) + np.array([0, 0.05, 0.15])
        bough = project(x + reach * np.array([0, 0.55, 1]), level * height - droop, depth)
        canvas.stroke(bough, light("#22382e") * random.uniform(0.4, 1.6), 260 / depth)
        if random.random() < 0.4:
            snow = light("#f2f4f8" if reach < 0 else "#a9bad6")
            canvas.stroke(bough[1:] - (0, 3), snow, 130 / depth)
