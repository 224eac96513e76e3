"""A closed GT racing car."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import PchipInterpolator

from scenes.make.arrays import Floats
from scenes.make.paint import smoothstep

from .cabin import Cabin
from .hull import Hull
from .solids import Part, box, pair, rod, warped

LENGTH = 4.75
RIM = 0.72
_FLOOR, _TOP = 0.1, 0.85


def _along_z(values: dict[float, float]) -> Callable[[Floats], Floats]:
    curve: Callable[[Floats], Floats] = PchipInterpolator(list(values), list(values.values()))
    return curve


_WING_LINE = _along_z(
    {-2.25: 0.9, -1.35: 0.94, -0.3: 0.85, 0.55: 0.81, 1.35: 0.85, 1.8: 0.8, 2.3: 0.66}
)
_CENTRE_LINE = _along_z({-2.25: 0.95, -1.35: 0.92, 0: 0.85, 0.95: 0.83, 1.6: 0.74, 2.3: 0.58})
_PLAN = _along_z(
    {-2.25: 0.93, -1.6: 1, -1.05: 1, -0.35: 0.945, 0.55: 0.945, 1.1: 1, 1.6: 1, 2.3: 0.95}
)


def _sculpt(points: Floats) -> Floats:
    x, y, z = np.moveaxis(points, -1, 0)
    level = (y - _FLOOR) / (_TOP - _FLOOR)
    outboard = smoothstep(0.35, 0.8, abs(x))
    rise = _CENTRE_LINE(z) + (_WING_LINE(z) - _CENTRE_LINE(z)) * outboard - _TOP
    # Only the shoulders lift, so that the wheel arches stay round.
    height = y + rise * np.where(rise > 0, smoothstep(0.6, 1, level), level)

    between_wheels = smoothstep(-0.95, -0.7, z) * smoothstep(0.95, 0.7, z)
    scallop = 0.055 * between_wheels * np.exp(-(((y - 0.33) / 0.15) ** 2))
    width = x * (_PLAN(z) - scallop - 0.035 * smoothstep(0.55, 1, level))

    nose, tail = smoothstep(1.65, 2.3, z), smoothstep(-1.7, -2.25, z)
    undercut = smoothstep(0.45, 0.1, y)
    length = z - nose * 0.24 * x**2 + tail * (0.14 * x**2 + 0.1 * undercut)
    return np.stack([width, height, length], axis=-1)


HULL = Hull(
    half_width=1.0,
    height=(_FLOOR, _TOP),
    length=(-2.25, 2.3),
    corner=(0.22, 0.15, 0.36),
    axles=(-1.35, 1.35),
    wheel_radius=0.35,
    tyre_width=0.32,
    arch_radius=0.378,
    sculpt=_sculpt,
)
CABIN = Cabin(
    height=(0.76, 1.26),
    half_widths=(0.82, 0.56),
    base=(-2.0, 1.15),
    roof=(-0.75, 0.25),
    corner=(0.24, 0.24, 0.24),
    bow=0.16,
    crown=0.07,
)
# Where the fire engine's own parts hide.
STOWAGE = {
    "lockers": ((-0.74, 0.74), (0.72, 0.82), (-2.05, -0.3)),
    "beacons": ((-0.62, 0.62), (0.7, 0.76), (-2.0, -1.9)),
    "turntable": ((-0.2, 0.2), (0.76, 0.82), (-1.6, -1.2)),
    "ladder": ((-0.2, 0.2), (0.8, 0.88), (-1.7, -0.5)),
    "hoses": ((-0.6, 0.6), (0.72, 0.76), (-1.6, -0.5)),
    "couplings": ((-0.8, 0.8), (0.25, 0.6), (-0.1, 0.3)),
    "horns": ((-0.5, 0.5), (0.14, 0.2), (1.8, 1.9)),
    "handrails": ((-0.5, 0.5), (0.3, 0.6), (-1.6, 1.4)),
}


def parts() -> dict[str, Part]:
    rim = [
        (RIM, -0.06),
        (0.71, 0),
        (0.67, -0.01),
        (0.64, -0.06),
        (0.35, -0.1),
        (0.14, -0.16),
        (0.1, -0.06),
        (0, -0.05),
    ]
    headlamp = [(0.5, 0.6), (0.6, 0.8), (0.93, 0.63), (0.94, 0.845)]
    grille = [(-0.52, 0.14), (-0.42, 0.56), (0.52, 0.14), (0.42, 0.56)]
    tail_lamp = [(0.44, 0.61), (0.44, 0.76), (0.93, 0.6), (0.93, 0.77)]
    splitter = box((-0.98, 0.98), (0.065, 0.1), (1.76, 2.42), 0.02, steps=(8, 1, 3))
    return {
        "hull": HULL.panels(),
        "underside": HULL.underside(),
        "arch_lips": HULL.arch_lips(width=0.04, flare=0.014),
        "cabin": CABIN.shell(),
        "tyres": HULL.tyres(RIM),
        "rims": HULL.wheels(rim),
        "headlamps": pair(HULL.pad("front", headlamp, proud=0.01, roundness=0.6)),
        "tail_lamps": pair(HULL.pad("back", tail_lamp, proud=0.012, roundness=0.5)),
        "grille": HULL.pad("front", grille, proud=0.008, roundness=0.35),
        "bumper": warped(splitter, _sweep_back),
        "rear_step": box((-0.62, 0.62), (0.08, 0.2), (-2.18, -1.8), 0.02, steps=(3, 1, 1)),
        "side_steps": pair(box((0.8, 1.0), (0.07, 0.125), (-0.94, 0.94), 0.02, steps=(1, 1, 4))),
        "mirrors": pair(box((0.9, 1.09), (0.89, 0.99), (0.45, 0.55), 0.045)),
        "mirror_arms": pair(rod((0.84, 0.78, 0.54), (0.96, 0.91, 0.5), 0.014)),
        "light_bar": box((-0.13, 0.13), (1.22, 1.29), (-0.45, -0.05), 0.03, steps=(4, 1, 1)),
        "wing": warped(box((-0.92, 0.92), (1.2, 1.235), (-2.38, -1.98), 0.06, (4, 1, 4)), _camber),
        "wing_plates": pair(box((0.91, 0.93), (1.12, 1.33), (-2.42, -1.95), 0.02)),
        "wing_struts": pair(warped(box((0.39, 0.41), (0.85, 1.21), (-2.2, -2.04), 0.01), _rake)),
        "canards": pair(warped(box((0.78, 1.0), (0.3, 0.312), (1.8, 2.04), 0.02), _dive)),
    }


def _sweep_back(points: Floats) -> Floats:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([x, y, z - (0.2 * x**2 + 0.14 * x**6) * (z - 1.76) / 0.66], axis=-1)


def _camber(points: Floats) -> Floats:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([x, y + 0.55 * (z + 1.98) ** 2, z], axis=-1)


def _rake(points: Floats) -> Floats:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([x, y, z + 0.4 * (1.21 - y)], axis=-1)


def _dive(points: Floats) -> Floats:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([x - 0.35 * (z - 1.8), y + 0.35 * (2.04 - z), z], axis=-1)
