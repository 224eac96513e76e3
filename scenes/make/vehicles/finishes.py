"""The materials that both vehicles use, and the windows that both have in the same places."""

from .drawing import Sheet, finish

BLACK = finish("#101012", gloss=0.15)
CARBON = finish("#1c1d20", gloss=0.45)
RUBBER = finish("#252527", gloss=0.08)
WHITE = finish("#eeeeea", gloss=0.75)
STEEL = finish("#6c7076", gloss=0.5)
ALUMINIUM = finish("#a4a8ad", "#cfd2d5", gloss=0.6)
CHROME = finish("#55585c", "#3a3c40", "#c4c8cc", "#fafcff", "#c2ccd8", gloss=1)
CLEAR_LENS = finish("#aeb8c2", "#ffffff", "#e6eef6", gloss=1)
RED_LENS = finish("#a00a0a", "#ff3a28", "#d81414", gloss=1)
AMBER_LENS = finish("#d06a00", "#ffb830", "#f08c0c", gloss=1)
GLASS = finish("#10161a", "#1c282e", "#384c58", "#587080", gloss=0.55)
_SEAT = finish("#07090b", gloss=0.55)
_GLARE = finish("#b4cadb", gloss=0.55)

# Windows are measured on the fire engine's cab, whichever vehicle wears them.
WINDOW_HEIGHT = (2.25, 2.93)
SCREEN_WIDTH = (-1.06, 1.06)


def windscreen(sheet: Sheet) -> None:
    sheet.framed(SCREEN_WIDTH, (2.22, 2.95), GLASS, BLACK, 0.035, radius=0.06)
    for x in (-0.58, 0.58):
        sheet.rect((x - 0.25, x + 0.25), (2.23, 2.57), _SEAT, 0.1, opacity=0.55)
        sheet.rect((x - 0.13, x + 0.13), (2.58, 2.74), _SEAT, 0.06, opacity=0.55)
    sheet.polygon([(-0.95, 2.23), (-0.5, 2.23), (0.05, 2.95), (-0.4, 2.95)], _GLARE, 0.13)
    sheet.polygon([(-0.4, 2.23), (-0.3, 2.23), (0.25, 2.95), (0.15, 2.95)], _GLARE, 0.1)


def side_windows(sheet: Sheet) -> None:
    bottom, top = WINDOW_HEIGHT
    for paint, edge in ((BLACK, 0.025), (GLASS, 0)):
        low, high = bottom - edge, top + edge
        door = [(2.6 - edge, low), (3.29 + edge, low), (3.16 + edge, high), (2.6 - edge, high)]
        sheet.polygon(door, paint)
        for rear, front in ((1.13, 1.75), (1.93, 2.42)):
            sheet.rect((rear - edge, front + edge), (low, high), paint, 0.04)
    for z in (1.16, 2.62):
        sheet.rect((z, z + 0.2), (bottom, 2.71), _SEAT, 0.07, opacity=0.5)
        glare = [(z + 0.1, bottom), (z + 0.3, bottom), (z + 0.53, top), (z + 0.33, top)]
        sheet.polygon(glare, _GLARE, 0.12)


def rear_window(sheet: Sheet) -> None:
    sheet.framed((-0.85, 0.85), (2.47, 2.95), GLASS, BLACK, 0.035, radius=0.08)
