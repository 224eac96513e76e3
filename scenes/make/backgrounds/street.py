"""A town street that runs away to the left, with a terrace of houses on its far side."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scenes.make.arrays import Floats
from scenes.make.paint import smoothstep

from . import nature
from .canvas import GROUND_DEPTH, GROUND_X, HORIZON, ROWS, Canvas, light, project, ramp

# The street's own axes, in the world's x and depth.
HEADING = np.radians(33)
ALONG = np.array([-np.sin(HEADING), np.cos(HEADING)])
ACROSS = np.array([np.cos(HEADING), np.sin(HEADING)])
KERB, HOUSE_FRONT = 19.0, 25.0
HOUSE_WIDTH, STOREY = 6.0, 2.3
WALLS = ("#a8664e", "#dccfb6", "#8c5646", "#c9b08c", "#e4e0d6", "#9a9c9e", "#b87c5c")
SHOP_FRONTS = ("#2f4a40", "#3a3d48", "#5c3a30", "#d8d2c2", "#34465e")


def draw() -> NDArray[np.uint8]:
    canvas = Canvas(seed=5)
    nature.sky(canvas, zenith="#6fa3e2", haze="#e2ebf2", cloudiness=0.4)
    _road(canvas)
    for number in range(24, 1, -1):
        _house(canvas, number)
        canvas.paint(light("#c4d2e0"), 0.012 * (ROWS < HORIZON + 20))
    for along in (112, 88, 66, 47, 25):
        x, depth = along * ALONG + (KERB + 2) * ACROSS
        nature.tree(canvas, x, depth, canvas.random.uniform(5.5, 6.5), nature.SPRING_LEAVES)
    for along in (77, 56, 36):
        _lamp_post(canvas, along)
    return canvas.photograph(far_blur=2.6)


def _road(canvas: Canvas) -> None:
    ground = np.stack([GROUND_X, GROUND_DEPTH], axis=-1)
    along, across = ground @ ALONG, ground @ ACROSS
    grit = canvas.ground_noise(0.014, 0.03, 2) * smoothstep(16, 3, GROUND_DEPTH)
    wear = 0.4 * canvas.noise(along / 9, across / 0.7) + 0.25 * canvas.ground_noise(0.5, 0.7, 5)
    tone = wear + 0.85 * grit + 1.3 * smoothstep(4, 25, GROUND_DEPTH)
    canvas.paint(ramp(tone, {-3: "#515256", 0: "#747476", 4: "#a5a39f"}), ROWS > HORIZON)

    joint = np.abs(across - 2.9 + 0.03 * canvas.ground_noise(0.5, 0.5, 4))
    canvas.shade("#d4d4d4", smoothstep(0.03, 0.005, joint) * smoothstep(14, 5, GROUND_DEPTH))
    lane_line = (np.abs(across - 4.6) < 0.06) & (along % 3.4 < 1.9)
    centre_lines = np.abs(np.abs(across - 9.5) - 0.2) < 0.09
    unworn = 0.85 * smoothstep(-2.2, 0, grit + wear) * (ROWS > HORIZON)
    canvas.paint(light("#e6e4dc"), lane_line * unworn)
    canvas.paint(light("#dcb84e"), centre_lines * unworn)

    pavement = (across > KERB) & (ROWS > HORIZON)
    canvas.paint(ramp(wear, {-2: "#aaa59b", 2: "#cfc9bd"}), pavement)
    canvas.shade("#9a9ca4", smoothstep(1.2, 0.6, np.abs(across - KERB)) * (ROWS > HORIZON))


def _house(canvas: Canvas, number: int) -> None:
    random = canvas.random
    start, end = number * HOUSE_WIDTH, (number + 1) * HOUSE_WIDTH
    wall = light(WALLS[number % len(WALLS)])
    storeys = int(random.integers(2, 5 if number < 9 else 4))
    eaves = storeys * STOREY + 0.7

    def front(along: tuple[float, float], height: tuple[float, float], colour: Floats) -> None:
        heights = np.repeat(height, 2)
        canvas.polygon(_see([*along, *along[::-1]], HOUSE_FRONT, heights), colour)

    gable = _see(start, HOUSE_FRONT + np.array([0, 7, 7, 0]), [0, 0, eaves, eaves])
    canvas.polygon(gable, 0.4 * wall)
    front((start, end), (0, eaves), wall)
    front((start, end), (eaves - 0.45, eaves), 0.35 * wall)
    front((start, end), (eaves - 0.2, eaves + 0.1), light("#d9d4c8"))
    front((start, start + 0.12), (0, eaves), 0.3 * wall)
    front((start + 0.3, end - 0.3), (0, 2.1), light(SHOP_FRONTS[number % len(SHOP_FRONTS)]))
    for bay in start + np.array([0.7, 2.5, 4.3]):
        front((bay, bay + 1.3), (0.4, 1.6), light("#2c3238") * random.uniform(0.5, 3))
        for sill in STOREY * np.arange(1, storeys) + 0.5:
            glass = ramp(random.random(1), {0: "#232a32", 0.7: "#46566a", 1: "#8ea6c0"})[0]
            front((bay - 0.12, bay + 1.12), (sill - 0.14, sill + 1.45), light("#e8e4da"))
            front((bay + 0.04, bay + 0.96), (sill, sill + 0.62), 0.6 * glass)
            front((bay + 0.04, bay + 0.96), (sill + 0.68, sill + 1.3), glass)


def _lamp_post(canvas: Canvas, along: float) -> None:
    post = _see(along, KERB + np.array([0.6, 0.6, 0.3, -0.5]), [0, 3.9, 4.3, 4.35])
    canvas.stroke(post, light("#33383a"), 190 / along)


def _see(along: ArrayLike, across: ArrayLike, height: ArrayLike) -> Floats:
    """Project points given in the street's axes."""
    x, depth = (np.outer(np.asarray(along), ALONG) + np.outer(np.asarray(across), ACROSS)).T
    return project(x, height, depth)
