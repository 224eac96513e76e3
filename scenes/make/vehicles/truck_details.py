"""The fire engine's fittings, drawn flat: shutters, gauges, lamps, badges and wheels."""

import numpy as np

from .drawing import Sheet, finish
from .finishes import (
    ALUMINIUM,
    AMBER_LENS,
    BLACK,
    CHROME,
    CLEAR_LENS,
    RED_LENS,
    RUBBER,
    STEEL,
    WHITE,
)
from .solids import Span
from .truck_shape import COUPLINGS, HULL

RED = finish("#cc1216", gloss=0.85)
GOLD = finish("#e0a82c", "#ffe070", gloss=0.7)
_TAGS = [finish(colour, gloss=0.4) for colour in ("#d02020", "#f0c020", "#2858b0", "#2c9048")]
_POLISHED = finish("#9da2a8", "#e8ebee", "#c0c5ca", "#f4f6f8", gloss=0.9)


def shutter(sheet: Sheet, u: Span, v: Span) -> None:
    sheet.framed(u, v, ALUMINIUM, BLACK, 0.04)
    sheet.framed(u, v, ALUMINIUM, _POLISHED, 0.028)
    for height in np.arange(v[0] + 0.07, v[1], 0.085):
        sheet.line([(u[0], height), (u[1], height)], 0.016, STEEL, opacity=0.75)
    sheet.rect(u, (v[1] - 0.05, v[1]), BLACK, opacity=0.45)
    sheet.framed((u[0] + 0.1, u[1] - 0.1), (v[0] + 0.1, v[0] + 0.12), _POLISHED, BLACK, 0.014)


def tread_plate(sheet: Sheet, u: Span, v: Span) -> None:
    sheet.rect(u, v, ALUMINIUM)
    for row, up in enumerate(np.arange(v[0] + 0.04, v[1] - 0.02, 0.08)):
        for column, across in enumerate(np.arange(u[0] + 0.04, u[1] - 0.02, 0.08)):
            tilt = 0.02 * (-1) ** (row + column)
            sheet.line([(across - 0.02, up - tilt), (across + 0.02, up + tilt)], 0.012, STEEL, 0.6)


def lamp(sheet: Sheet, u: float, v: float, lens: np.ndarray, size: Span = (0.1, 0.055)) -> None:
    across, up = (u - size[0], u + size[0]), (v - size[1], v + size[1])
    sheet.framed(across, up, lens, _POLISHED, 0.028, radius=0.015)
    sheet.framed(across, up, lens, BLACK, 0.008, radius=0.015)


def pump_panel(sheet: Sheet) -> None:
    sheet.framed((-0.2, 0.72), (0.56, 2.65), _POLISHED, BLACK, 0.02)
    sheet.rect((-0.16, 0.68), (1.85, 2.61), BLACK)
    for z in (0.1, 0.42):
        _gauge(sheet, z, 2.45, 0.105)
    for index, z in enumerate(np.linspace(-0.06, 0.58, 5)):
        _gauge(sheet, z, 2.21, 0.055)
        sheet.rect((z - 0.05, z + 0.05), (2.05, 2.1), _TAGS[index % 4])
        sheet.line([(z, 1.89), (z, 2.02)], 0.035, _POLISHED)
    for index, (y, z, radius) in enumerate(COUPLINGS):
        sheet.disc(z, y - 0.02, radius + 0.045, BLACK, opacity=0.7)
        sheet.disc(z, y, radius + 0.03, _TAGS[index % 2])
        sheet.disc(z, y, radius, CHROME)
    for y in (1.53, 1.63, 1.73):
        sheet.line([(0.16, y), (0.36, y)], 0.035, BLACK)


def _gauge(sheet: Sheet, u: float, v: float, radius: float) -> None:
    sheet.disc(u, v, radius, CHROME)
    sheet.disc(u, v, 0.78 * radius, WHITE)
    sheet.line([(u, v), (u + 0.5 * radius, v + 0.45 * radius)], 0.012, BLACK)


def badge(sheet: Sheet, u: float, v: float, radius: float) -> None:
    """The firefighters' cross."""
    for angle in np.arange(4) * np.pi / 2:
        fan = angle + np.array([-0.58, 0, 0.58])
        sheet.polygon(
            [(u, v), *zip(u + radius * np.cos(fan), v + radius * np.sin(fan), strict=True)], GOLD
        )
    sheet.disc(u, v, 0.5 * radius, WHITE)
    sheet.disc(u, v, 0.36 * radius, RED)


def headlamps(sheet: Sheet) -> None:
    for side in (-1, 1):
        for x, warning in ((0.755, RED_LENS), (0.985, AMBER_LENS)):
            lamp(sheet, side * x, 1.7, warning, (0.085, 0.07))
            lamp(sheet, side * x, 1.43, CLEAR_LENS, (0.09, 0.095))
            sheet.disc(side * x, 1.43, 0.03, STEEL, opacity=0.4)


def tail_lamps(sheet: Sheet) -> None:
    for x in (-0.97, 0.97):
        for y, lens in ((1.36, CLEAR_LENS), (1.55, AMBER_LENS), (1.74, RED_LENS)):
            lamp(sheet, x, y, lens, (0.09, 0.065))


def grille(sheet: Sheet) -> None:
    sheet.framed((-0.46, 0.46), (0.95, 1.69), BLACK, _POLISHED, 0.1, radius=0.03)
    for y in np.linspace(1.02, 1.62, 7):
        sheet.rect((-0.46, 0.46), (y - 0.014, y + 0.014), _POLISHED)
    for x in (-0.24, 0, 0.24):
        sheet.rect((x - 0.008, x + 0.008), (0.95, 1.69), _POLISHED)


def rims(sheet: Sheet) -> None:
    y = HULL.wheel_radius
    for z in HULL.axles:
        sheet.disc(z, y, 0.35, _POLISHED)
        sheet.disc(z, y, 0.295, STEEL)
        sheet.disc(z, y, 0.268, _POLISHED)
        for angle in np.arange(10) * np.pi / 5:
            across, up = np.cos(angle), np.sin(angle)
            sheet.disc(z + 0.21 * across, y + 0.21 * up, 0.03, BLACK)
            sheet.disc(z + 0.125 * across, y + 0.125 * up, 0.014, STEEL)
        sheet.disc(z, y, 0.092, BLACK)
        sheet.disc(z, y, 0.075, CHROME)


def tyres(sheet: Sheet) -> None:
    y = HULL.wheel_radius
    for z in HULL.axles:
        for angle in np.arange(32) * np.pi / 16:
            ray = np.array([np.cos(angle), np.sin(angle)])
            sheet.line([(z, y) + 0.52 * ray, (z, y) + 0.6 * ray], 0.025, BLACK)
        sheet.disc(z, y, 0.4, BLACK, opacity=0.5)
        sheet.disc(z, y, 0.38, RUBBER)
