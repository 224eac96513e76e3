"""The racing car's livery: blue, white and yellow, with plain words in place of sponsors' names."""

import numpy as np

from . import car_details as details
from .car_details import BLUE, NAVY, SCARLET, YELLOW, louvres, number_board, sticker
from .drawing import Coat, Sheet, finish
from .finishes import (
    ALUMINIUM,
    BLACK,
    CARBON,
    RUBBER,
    SCREEN_WIDTH,
    STEEL,
    WHITE,
    WINDOW_HEIGHT,
    rear_window,
    side_windows,
    windscreen,
)

_WHOLE = (-4.0, 4.0)
_SMOKED_LENS = finish("#20262e", gloss=1)


def _stripes(sheet: Sheet, half_width: float = 0.26) -> None:
    """The band that runs over the car from nose to tail."""
    for reach, paint in ((1.3, YELLOW), (1.08, NAVY), (1, WHITE)):
        sheet.rect((-reach * half_width, reach * half_width), _WHOLE, paint)


def _swoosh(sheet: Sheet, lift: float, paint: np.ndarray) -> None:
    """Fill the flank below a line that climbs from the front wheel to the tail."""
    z = np.linspace(-2.4, 1.4, 30)
    edge = 0.6 + lift - 0.055 * z - 0.35 * np.maximum(z - 0.5, 0) ** 2
    sheet.polygon([(-2.4, 0), *zip(z, edge, strict=True), (1.4, 0)], paint)


def _side(sheet: Sheet) -> None:
    for lift, paint in ((0.07, YELLOW), (0.018, NAVY), (0, WHITE)):
        _swoosh(sheet, lift, paint)
    sheet.polygon(
        [(-2.4, 0), (-2.4, 0.42), (-1.4, 0.36), (-0.9, 0.23), (1.4, 0.21), (1.4, 0)], NAVY
    )
    sheet.rect((1.4, 2.4), (0, 0.19), YELLOW)
    sheet.line(
        [(0.7, 0.8), (0.72, 0.25), (-0.4, 0.25), (-0.58, 0.6), (-0.56, 0.86)], 0.007, BLACK, 0.6
    )
    sheet.polygon([(0.78, 0.26), (0.9, 0.26), (0.92, 0.62), (0.74, 0.56)], BLACK)
    sheet.polygon([(-0.93, 0.56), (-0.68, 0.68), (-0.66, 0.76), (-0.98, 0.76)], BLACK)
    number_board(sheet, (0.26, 0.66), (0.3, 0.66))
    sheet.text("TURBO", (-0.85, 0.18), (0.36, 0.54), SCARLET, slant=0.25)
    sheet.text("MOTORSPORT", (-0.62, 0.16), (0.265, 0.325), NAVY, slant=0.25)
    for words, z, ink, paper in (
        ("GRIP", -0.8, BLACK, YELLOW),
        ("OIL", -0.38, WHITE, SCARLET),
        ("FUEL", 0.04, WHITE, NAVY),
        ("TYRES", 0.46, NAVY, WHITE),
    ):
        sticker(sheet, words, (z, z + 0.28), (0.15, 0.2), ink, paper)
    sticker(sheet, "OIL", (1.79, 1.98), (0.44, 0.49), WHITE, SCARLET)
    sticker(sheet, "GRIP", (1.79, 1.98), (0.23, 0.275), BLACK, WHITE)
    sticker(sheet, "GT", (-2.02, -1.82), (0.5, 0.61), WHITE, SCARLET)


def _front(sheet: Sheet) -> None:
    _stripes(sheet)
    sheet.rect(_WHOLE, (0, 0.19), YELLOW)
    sheet.text("TURBO", (-0.22, 0.22), (0.45, 0.5), SCARLET, slant=0.25)
    for side in (-1, 1):
        duct = np.array([(0.6, 0.16), (0.84, 0.16), (0.85, 0.38), (0.54, 0.34)])
        sheet.polygon(duct * (side, 1), BLACK)
        sheet.line(np.array([(0.58, 0.25), (0.84, 0.26)]) * (side, 1), 0.012, STEEL)


def _back(sheet: Sheet) -> None:
    _stripes(sheet)
    sheet.rect(_WHOLE, (0, 0.42), NAVY)
    sheet.rect((-0.72, 0.72), (0.1, 0.46), BLACK, 0.05)
    sticker(sheet, "RACING", (-0.34, 0.34), (0.54, 0.66), SCARLET, WHITE)
    for x in (-0.5, -0.36, 0.36, 0.5):
        sheet.disc(x, 0.35, 0.055, ALUMINIUM)
        sheet.disc(x, 0.35, 0.04, BLACK)


def _bonnet(sheet: Sheet) -> None:
    _stripes(sheet)
    sheet.line(
        [(-0.6, 0.95), (-0.52, 1.9), (-0.3, 2.08), (0.3, 2.08), (0.52, 1.9), (0.6, 0.95)],
        0.008,
        BLACK,
        0.6,
    )
    sheet.text(details.NUMBER, (-0.2, 0.2), (1.62, 2.0), BLACK)
    louvres(sheet, (-0.3, 0.3), (1.24, 1.52))
    for side in (-1, 1):
        louvres(sheet, (min(side * 0.68, side * 0.85), max(side * 0.68, side * 0.85)), (1.15, 1.52))
        sticker(sheet, "GRIP", (side * 0.37, side * 0.6), (1.66, 1.78), BLACK, YELLOW)


def _side_windows(sheet: Sheet) -> None:
    sheet.rect((1.2, 3.0), WINDOW_HEIGHT, BLACK)  # Dark pillars make the panes read as one.
    side_windows(sheet)


def _windscreen(sheet: Sheet) -> None:
    windscreen(sheet)
    sheet.rect(SCREEN_WIDTH, (2.79, 2.97), WHITE)
    sheet.text("ENDURANCE", (-0.85, 0.85), (2.815, 2.945), NAVY, slant=0.25)
    sheet.line([(0.1, 2.21), (0.16, 2.71)], 0.03, BLACK)


def _roof(sheet: Sheet) -> None:
    _stripes(sheet, half_width=0.5)


def _fastback(sheet: Sheet) -> None:
    _stripes(sheet, half_width=0.42)
    rear_window(sheet)


def _wing(sheet: Sheet) -> None:
    sheet.text("PERTURBO", (-0.8, 0.8), (-2.32, -2.04), WHITE, slant=0.25)


def _wing_plate(sheet: Sheet) -> None:
    sheet.text("GT 27", (-2.37, -2.0), (1.18, 1.28), BLACK, slant=0.2)


def _locker_side(sheet: Sheet) -> None:
    """Only the fire engine's shape uncovers this, so it carries the flank's livery on upwards."""
    sheet.polygon([(-3.8, 1.95), (-3.8, 2.35), (0.9, 2.15), (0.9, 1.95)], YELLOW)
    sheet.text("TURBO", (-3.3, -0.7), (2.41, 2.85), WHITE, slant=0.25)
    number_board(sheet, (-0.3, 0.5), (2.3, 2.87))


_CABIN = {"side": _side_windows, "front": _windscreen, "back": _fastback, "top": _roof}
COATS = {
    "hull": Coat(BLUE, {"side": _side, "front": _front, "back": _back, "top": _bonnet}),
    "underside": Coat(BLACK),
    "arch_lips": Coat(CARBON),
    "cabin": Coat(BLUE, _CABIN, on="firetruck"),
    "tyres": Coat(RUBBER, {"side": details.tyres}),
    "rims": Coat(ALUMINIUM, {"side": details.rims}),
    "headlamps": Coat(_SMOKED_LENS, {"front": details.headlamps}),
    "tail_lamps": Coat(_SMOKED_LENS, {"back": details.tail_lamps}),
    "grille": Coat(BLACK, {"front": details.grille}),
    "bumper": Coat(CARBON),
    "rear_step": Coat(CARBON, {"back": details.diffuser}),
    "side_steps": Coat(CARBON),
    "mirrors": Coat(YELLOW),
    "mirror_arms": Coat(CARBON),
    "light_bar": Coat(WHITE),
    "wing": Coat(CARBON, {"top": _wing}),
    "wing_plates": Coat(YELLOW, {"side": _wing_plate}),
    "wing_struts": Coat(CARBON),
    "canards": Coat(CARBON),
    "lockers": Coat(BLUE, {"side": _locker_side, "back": _roof, "top": _roof}, on="firetruck"),
    "beacons": Coat(YELLOW),
    "turntable": Coat(NAVY),
    "ladder": Coat(WHITE),
    "hoses": Coat(NAVY),
    "couplings": Coat(CARBON),
    "handrails": Coat(CARBON),
    "horns": Coat(CARBON),
}
