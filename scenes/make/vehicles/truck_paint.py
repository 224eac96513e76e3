"""The fire engine's paint: red, with reflective stripes and gold lettering."""

from itertools import product

import numpy as np

from . import truck_details as details
from .drawing import Coat, Sheet, finish
from .finishes import (
    ALUMINIUM,
    AMBER_LENS,
    BLACK,
    CARBON,
    CHROME,
    CLEAR_LENS,
    RED_LENS,
    RUBBER,
    STEEL,
    WHITE,
    rear_window,
    side_windows,
    windscreen,
)
from .truck_details import GOLD, RED, badge, lamp, shutter, tread_plate

# Darker low down, where it mirrors the road.
_RED_PANEL = finish("#a80c10", "#c81216", "#d61a1a", "#d82020", gloss=0.85)
_SEAM = finish("#3c0608", gloss=0.2)
_REFLECTIVE = finish("#f0dc28", gloss=0.5)
_CANVAS = finish("#d8c070", gloss=0.1)
_WHOLE = (-4.0, 4.0)


def _paintwork(sheet: Sheet) -> None:
    sheet.rect(_WHOLE, (0.4, 3.25), _RED_PANEL)


def _stripes(sheet: Sheet) -> None:
    sheet.rect(_WHOLE, (0.98, 1.14), WHITE)
    for y in (0.93, 1.19):
        sheet.rect(_WHOLE, (y - 0.012, y + 0.012), GOLD)


def _side(sheet: Sheet) -> None:
    _paintwork(sheet)
    _stripes(sheet)
    sheet.rect((0.77, 0.87), (0.4, 3.25), BLACK)
    sheet.rect((-3.8, 0.77), (0.4, 0.53), ALUMINIUM)
    shutter(sheet, (-3.52, -2.78), (0.62, 2.61))
    shutter(sheet, (-2.62, -1.3), (1.55, 2.61))
    shutter(sheet, (-1.14, -0.34), (0.62, 2.61))
    details.pump_panel(sheet)
    sheet.text("FIRE & RESCUE", (-2.95, -0.3), (2.72, 2.91), GOLD)
    for z, lens in ((-3.38, RED_LENS), (0.1, CLEAR_LENS), (0.48, RED_LENS)):
        lamp(sheet, z, 2.81, lens)
    _cab_doors(sheet)


def _cab_doors(sheet: Sheet) -> None:
    sheet.line([(1.04, 2.15), (1.04, 0.56), (1.3, 0.56)], 0.016, _SEAM)
    sheet.line([(1.84, 2.15), (1.84, 1.25)], 0.016, _SEAM)
    sheet.line([(2.52, 2.15), (2.52, 1.05)], 0.016, _SEAM)
    sheet.line([(3.33, 2.15), (3.33, 0.8), (2.7, 0.8)], 0.016, _SEAM)
    tread_plate(sheet, (2.74, 3.3), (0.44, 0.76))
    sheet.rect((2.8, 3.24), (0.54, 0.7), BLACK, 0.02, opacity=0.8)
    for z in (1.12, 2.58):
        sheet.framed((z, z + 0.16), (1.92, 1.955), ALUMINIUM, BLACK, 0.012)
    badge(sheet, 2.95, 1.62, 0.24)
    sheet.text("ENGINE", (1.14, 1.78), (1.55, 1.72), GOLD)
    sheet.text("12", (2.0, 2.36), (1.52, 1.85), WHITE)
    lamp(sheet, 3.1, 0.87, AMBER_LENS, (0.05, 0.018))


def _front(sheet: Sheet) -> None:
    _paintwork(sheet)
    _stripes(sheet)
    sheet.text("FIRE DEPT", (-0.56, 0.56), (1.87, 2.02), GOLD)


def _back(sheet: Sheet) -> None:
    _paintwork(sheet)
    for y in np.arange(-0.8, 3.05, 0.48):
        chevron = [
            (-1.3, y),
            (0, y + 1.3),
            (1.3, y),
            (1.3, y + 0.24),
            (0, y + 1.54),
            (-1.3, y + 0.24),
        ]
        sheet.polygon(chevron, _REFLECTIVE)
    shutter(sheet, (-0.58, 0.58), (0.7, 2.61))
    for x, lens in ((-0.95, RED_LENS), (-0.3, AMBER_LENS), (0.3, AMBER_LENS), (0.95, RED_LENS)):
        lamp(sheet, x, 2.81, lens)


def _bonnet(sheet: Sheet) -> None:
    """The hull's top, which only the racing car's shape uncovers."""
    badge(sheet, 0, 2.5, 0.4)
    tread_plate(sheet, (-0.8, 0.8), (-3.6, -2.8))


def _deck(sheet: Sheet) -> None:
    tread_plate(sheet, (-0.7, 0.7), (-3.62, 0.72))
    for x, z in product(((-1.12, -0.76), (0.76, 1.12)), (-3.2, -1.9, -0.6)):
        sheet.framed(x, (z, z + 1.2), RED, _SEAM, 0.014)
    sheet.rect((-0.62, 0.62), (-1.9, 0.4), BLACK)
    for x in np.linspace(-0.54, 0.54, 9):
        sheet.rect((x - 0.052, x + 0.052), (-1.85, 0.35), _CANVAS, 0.05)


def _cab_side(sheet: Sheet) -> None:
    _paintwork(sheet)
    sheet.rect(_WHOLE, (3.0, 3.03), ALUMINIUM)  # The gutter.
    for z in (1.04, 1.84, 2.52):
        sheet.line([(z, 2.1), (z, 3.0)], 0.016, _SEAM)
    side_windows(sheet)


def _cab_front(sheet: Sheet) -> None:
    _paintwork(sheet)
    sheet.rect((-1.12, 1.12), (2.16, 3.01), ALUMINIUM, 0.11)
    windscreen(sheet)
    sheet.line([(0, 2.2), (0, 2.97)], 0.04, BLACK)
    for x in (-0.8, 0.25):
        sheet.line([(x, 2.19), (x + 0.3, 2.35), (x + 0.62, 2.41)], 0.022, BLACK)
    for x in (-0.85, -0.2, 0, 0.2, 0.85):
        sheet.rect((x - 0.04, x + 0.04), (3.04, 3.07), AMBER_LENS)


def _cab_roof(sheet: Sheet) -> None:
    sheet.framed((-0.95, 0.95), (1.1, 2.7), RED, _SEAM, 0.012, radius=0.08)
    tread_plate(sheet, (-0.3, 0.3), (1.1, 2.7))


def _light_bar(sheet: Sheet) -> None:
    for x in (-0.38, 0.38):
        lamp(sheet, x, 3.23, CLEAR_LENS, (0.1, 0.05))
    for x in (-0.78, 0, 0.78):
        sheet.line([(x, 3.1), (x, 3.35)], 0.02, _SEAM)
    sheet.rect(_WHOLE, (3.05, 3.15), STEEL)


def _bumper(sheet: Sheet) -> None:
    sheet.rect(_WHOLE, (0.49, 0.81), CHROME)
    sheet.rect((-1.16, 1.16), (0.53, 0.77), RED)
    for side, x in product((-1, 1), (0.2, 0.56, 0.92)):
        band = np.array([(x - 0.12, 0.77), (x + 0.06, 0.77), (x + 0.24, 0.53), (x + 0.06, 0.53)])
        sheet.polygon(band * (side, 1), _REFLECTIVE)
    sheet.framed((-0.17, 0.17), (0.58, 0.69), WHITE, BLACK, 0.01)
    sheet.text("E 12", (-0.13, 0.13), (0.6, 0.67), BLACK)


def _bumper_top(sheet: Sheet) -> None:
    tread_plate(sheet, (-1.17, 1.17), (3.3, 3.8))


_BODY = {"side": _side, "front": _front, "back": _back, "top": _bonnet}
_CAB = {"side": _cab_side, "front": _cab_front, "back": rear_window, "top": _cab_roof}
COATS = {
    "hull": Coat(RED, _BODY),
    "underside": Coat(BLACK),
    "arch_lips": Coat(ALUMINIUM),
    "cabin": Coat(RED, _CAB),
    "tyres": Coat(RUBBER, {"side": details.tyres}),
    "rims": Coat(ALUMINIUM, {"side": details.rims}),
    "headlamps": Coat(ALUMINIUM, {"front": details.headlamps}),
    "tail_lamps": Coat(ALUMINIUM, {"back": details.tail_lamps}),
    "grille": Coat(ALUMINIUM, {"front": details.grille}),
    "bumper": Coat(CHROME, {"front": _bumper, "top": _bumper_top}),
    "rear_step": Coat(ALUMINIUM),
    "side_steps": Coat(ALUMINIUM),
    "mirrors": Coat(CHROME),
    "mirror_arms": Coat(CARBON),
    "light_bar": Coat(RED_LENS, dict.fromkeys(("front", "back"), _light_bar)),
    "lockers": Coat(RED, {"side": _side, "back": _back, "top": _deck}),
    "beacons": Coat(RED_LENS),
    "turntable": Coat(RED),
    "ladder": Coat(finish("#b4b8bc", "#e6e8ea", gloss=0.6)),
    "hoses": Coat(_CANVAS),
    "couplings": Coat(CHROME),
    "handrails": Coat(CHROME),
    "horns": Coat(CHROME),
    "wing": Coat(ALUMINIUM),
    "wing_plates": Coat(RED),
    "wing_struts": Coat(ALUMINIUM),
    "canards": Coat(ALUMINIUM),
}
