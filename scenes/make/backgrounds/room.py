"""A bright living room with an oak floor, seen from close to the boards."""

import cv2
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
    SIZE,
    Canvas,
    light,
    project,
    ramp,
)

WALL_DEPTH = 24
FLOOR_ROW = round(HORIZON + FOCAL_LENGTH / WALL_DEPTH)
# Where each pixel's ray meets the wall.
WALL_X = (COLUMNS - SIZE / 2) * WALL_DEPTH / FOCAL_LENGTH
WALL_HEIGHT = (FLOOR_ROW - ROWS) * WALL_DEPTH / FOCAL_LENGTH
OAK = {-3: "#7a5434", 0: "#b08658", 3: "#d4b284"}
BOARD_WIDTH, BOARD_LENGTH = 0.24, 2.6
WINDOW_X = -3.6
WOODWORK = "#f1eee8"


def draw() -> NDArray[np.uint8]:
    canvas = Canvas(seed=2)
    _wall(canvas)
    _window(canvas)
    _sideboard(canvas)
    _plant(canvas)
    _floor(canvas)
    return canvas.photograph(far_blur=2.6)


def _wall(canvas: Canvas) -> None:
    daylight = -np.hypot(WALL_X + 1, 1.2 * (WALL_HEIGHT - 3.5))
    canvas.paint(ramp(daylight, {-12: "#aaa59a", -2: "#dcd8cd"}))
    canvas.panel((-10, 10), (0, 0.42), WALL_DEPTH, light("#a09a90"))
    canvas.panel((-10, 10), (0, 0.38), WALL_DEPTH, light(WOODWORK))


def _window(canvas: Canvas) -> None:
    offset = np.abs(WALL_X - WINDOW_X)
    canvas.panel((WINDOW_X - 1.9, WINDOW_X + 1.9), (1.3, 8), WALL_DEPTH, light(WOODWORK))
    garden = canvas.upright_noise(45, 45) + 0.9 * (WALL_HEIGHT - 3.4)
    view = 1.25 * ramp(garden, {-2.5: "#6f9058", -0.3: "#b9d09c", 1: "#eef5ff"})
    panes = (offset > 0.09) & (offset < 1.7) & (WALL_HEIGHT > 1.5) & (WALL_HEIGHT % 1.5 > 0.12)
    canvas.paint(view, panes)
    canvas.panel((WINDOW_X - 2, WINDOW_X + 2), (1.18, 1.3), WALL_DEPTH, light("#aaa59c"))

    folds = np.sin(17 * WALL_X + 1.2 * canvas.upright_noise(40, 700, 1))
    curtains = (np.abs(offset - 2.05) < 0.52) & (0.2 + 0.03 * folds < WALL_HEIGHT)
    canvas.paint(ramp(folds, {-1: "#8c969c", 1: "#c6cdd0"}), curtains)


def _sideboard(canvas: Canvas) -> None:
    random = canvas.random
    behind = smoothstep(2.6, 1.9, np.abs(WALL_X - 3.1)) * smoothstep(2.1, 0.8, WALL_HEIGHT)
    canvas.shade("#96928e", behind)
    for leg in (1.1, 4.6):
        canvas.panel((leg, leg + 0.12), (0, 0.5), WALL_DEPTH, light("#3c2c20"))
    canvas.panel((0.8, 5), (0.5, 1.8), WALL_DEPTH, light("#4e3826"))
    for door in (0.88, 2.24, 3.6):
        walnut = light("#7e5a3a") * random.uniform(0.85, 1.15)
        canvas.panel((door, door + 1.31), (0.58, 1.7), WALL_DEPTH, walnut)
    for book in np.arange(3.7, 4.7, 0.14):
        cover = ramp(random.random(1), {0: "#3c5468", 0.5: "#d9d0bc", 1: "#9c5a44"})[0]
        canvas.panel((book, book + 0.12), (1.8, random.uniform(2.3, 2.5)), WALL_DEPTH, cover)
    canvas.dab(project(1.5, 2.08, WALL_DEPTH), (17, 21), light("#e8e6e0"))

    for inset, colour in ((0, "#4a4038"), (0.07, "#f2f0ea")):
        x, height = (1.7 + inset, 4 - inset), (3 + inset, 4.7 - inset)
        canvas.panel(x, height, WALL_DEPTH, light(colour))
    picture = (np.abs(WALL_X - 2.85) < 0.85) & (np.abs(WALL_HEIGHT - 3.85) < 0.55)
    hills = WALL_HEIGHT + 0.1 * canvas.upright_noise(70, 50)
    canvas.paint(ramp(hills, {3.3: "#b49a68", 3.7: "#6c8a88", 3.9: "#cfdce0"}), picture)


def _plant(canvas: Canvas) -> None:
    pot = project([5.65, 6.25, 6.4, 5.5], [0, 0, 0.9, 0.9], WALL_DEPTH)
    canvas.stroke(project(5.95, [0.9, 2.5], WALL_DEPTH), light("#4a3c2c"), 5)
    canvas.polygon(pot, light("#b4795a"))
    foliage = project(5.95, 2.6, WALL_DEPTH)
    nature.crown(canvas, foliage, (65, 110), 11, nature.SUMMER_LEAVES, clumps=24)


def _floor(canvas: Canvas) -> None:
    # Laid askew, so that the boards do not all point at the subject.
    across = (0.94 * GROUND_X + 0.34 * GROUND_DEPTH) / BOARD_WIDTH
    along = (0.94 * GROUND_DEPTH - 0.34 * GROUND_X) / BOARD_LENGTH
    course = np.floor(across).astype(int) % 64
    along = along + canvas.random.random(64)[course]
    board_tone = canvas.random.normal(size=(64, 64))[course, np.floor(along).astype(int) % 64]
    grain = canvas.noise(across * 9, along * 2.5 + 9 * board_tone)
    oak = ramp(0.55 * board_tone + 0.55 * grain, OAK)
    oak[(across % 1 < 0.03) | (along % 1 < 0.005)] *= 0.45
    floor = ROWS >= FLOOR_ROW
    canvas.paint(oak, floor)

    # Varnish mirrors the wall, most strongly at a grazing angle.
    mirrored = canvas.pixels[np.clip(2 * FLOOR_ROW - np.arange(SIZE), 0, FLOOR_ROW - 1)]
    sheen = cv2.GaussianBlur(mirrored, (0, 0), sigmaX=14, sigmaY=45)
    canvas.paint(sheen, (0.03 + 0.36 * smoothstep(2, 15, GROUND_DEPTH)) * floor)
    canvas.shade("#a8a098", smoothstep(18, WALL_DEPTH, GROUND_DEPTH) * floor)
