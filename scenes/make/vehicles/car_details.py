"""The racing car's fittings, drawn flat: vents, lamps, stickers and wheels."""

import numpy as np

from .car_shape import HULL
from .drawing import Sheet, finish
from .finishes import ALUMINIUM, AMBER_LENS, BLACK, CARBON, CLEAR_LENS, RED_LENS, STEEL, WHITE
from .solids import Span

BLUE = finish("#1450c4", gloss=0.9)
NAVY = finish("#0c1c54", gloss=0.9)
YELLOW = finish("#fac814", gloss=0.85)
SCARLET = finish("#e02420", gloss=0.85)
NUMBER = "27"
_BRAKE = finish("#3c3e42", gloss=0.4)


def sticker(sheet: Sheet, words: str, u: Span, v: Span, ink: np.ndarray, paper: np.ndarray) -> None:
    sheet.framed(u, v, paper, paper, 0.016)
    sheet.text(words, u, v, ink, slant=0.15)


def number_board(sheet: Sheet, u: Span, v: Span) -> None:
    (left, right), (bottom, top) = u, v
    width, height = right - left, top - bottom
    sheet.framed(u, v, WHITE, BLACK, 0.008, radius=0.015)
    sheet.text(
        NUMBER,
        (left + 0.12 * width, right - 0.12 * width),
        (bottom + 0.17 * height, top - 0.17 * height),
        BLACK,
    )


def louvres(sheet: Sheet, u: Span, v: Span) -> None:
    sheet.rect(u, v, BLACK, 0.02)
    for height in np.arange(v[0] + 0.04, v[1] - 0.02, 0.055):
        sheet.line([(u[0] + 0.01, height), (u[1] - 0.01, height)], 0.012, STEEL, opacity=0.7)


def grille(sheet: Sheet) -> None:
    for x in np.arange(-0.6, 0.6, 0.04):
        sheet.line([(x, 0.1), (x, 0.5)], 0.004, STEEL, opacity=0.25)
    sheet.line([(-0.6, 0.25), (0.6, 0.25)], 0.014, STEEL, opacity=0.7)
    for x in (-0.33, 0.33):
        sheet.disc(x, 0.185, 0.036, YELLOW)
        sheet.disc(x, 0.185, 0.018, CLEAR_LENS)


def headlamps(sheet: Sheet) -> None:
    for side in (-1, 1):
        for x, y, radius in ((0.6, 0.532, 0.036), (0.71, 0.568, 0.046)):
            sheet.disc(side * x, y, radius + 0.01, STEEL)
            sheet.disc(side * x, y, radius, CLEAR_LENS)
        running_light = np.array([(0.52, 0.475), (0.7, 0.495), (0.8, 0.54), (0.8, 0.63)])
        sheet.line(running_light * (side, 1), 0.016, WHITE)


def tail_lamps(sheet: Sheet) -> None:
    for x in (-0.7, -0.52, 0.52, 0.7):
        sheet.disc(x, 0.725, 0.062, RED_LENS)
        sheet.disc(x, 0.725, 0.025, AMBER_LENS)


def rims(sheet: Sheet) -> None:
    y = HULL.wheel_radius
    for z in HULL.axles:
        sheet.disc(z, y, 0.228, BLACK)
        sheet.disc(z, y, 0.18, _BRAKE)
        sheet.rect((z - 0.19, z - 0.115), (y - 0.085, y + 0.085), SCARLET, 0.03)
        for angle in np.arange(7) * 2 * np.pi / 7:
            for fork in (-0.19, 0.19):
                root = (z + 0.05 * np.cos(angle), y + 0.05 * np.sin(angle))
                tip = (z + 0.235 * np.cos(angle + fork), y + 0.235 * np.sin(angle + fork))
                sheet.line([root, tip], 0.016, ALUMINIUM)
        sheet.disc(z, y, 0.062, ALUMINIUM)
        sheet.disc(z, y, 0.032, SCARLET)


def tyres(sheet: Sheet) -> None:
    """A slick's sidewall has its maker's name twice; at this size that is a broken arc."""
    y = HULL.wheel_radius
    for z in HULL.axles:
        for start in (0.9, 0.9 + np.pi):
            for letter in start + 0.16 * np.arange(6):
                arc = np.array([letter, letter + 0.11])
                sheet.line(
                    np.column_stack([z + 0.295 * np.cos(arc), y + 0.295 * np.sin(arc)]),
                    0.028,
                    YELLOW,
                )


def diffuser(sheet: Sheet) -> None:
    sheet.rect((-1, 1), (0, 0.3), BLACK)
    for x in np.linspace(-0.6, 0.6, 7):
        sheet.line([(x, 0.05), (x, 0.25)], 0.02, CARBON)
