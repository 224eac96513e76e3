"""A cab-over fire engine with a turntable ladder."""

from itertools import pairwise

import numpy as np

from scenes.make.arrays import Floats
from scenes.make.paint import smoothstep

from .cabin import Cabin
from .hull import Hull
from .solids import Part, box, drum, pair, rod

LENGTH = 7.85
RIM = 0.6
_BOW = 0.05
# The height, z and radius of each hose coupling on the pump panel.
COUPLINGS = (
    (1.0, 0.26, 0.14),
    (1.5, -0.02, 0.075),
    (1.5, 0.54, 0.075),
    (0.72, -0.06, 0.065),
    (0.72, 0.58, 0.065),
)


def _bow_the_nose(points: Floats) -> Floats:
    x, y, z = np.moveaxis(points, -1, 0)
    return np.stack([x, y, z - _BOW * (x / 1.22) ** 2 * smoothstep(2.7, 3.6, z)], axis=-1)


HULL = Hull(
    half_width=1.22,
    height=(0.44, 2.13),
    length=(-3.7, 3.6),
    corner=(0.12, 0.02, 0.14),
    axles=(-1.95, 2.0),
    wheel_radius=0.55,
    tyre_width=0.4,
    arch_radius=0.66,
    sculpt=_bow_the_nose,
)
CABIN = Cabin(
    height=(2.095, 3.15),
    half_widths=(1.228, 1.21),
    base=(0.84, 3.61),
    roof=(0.84, 3.46),
    corner=(0.09, 0.17, 0.08),
    bow=_BOW,
    crown=0.04,
)
# Where the racing car's own parts hide.
STOWAGE = {
    "wing": ((-1, 1), (2.8, 2.85), (-3.6, -3.2)),
    "wing_plates": ((-1, 1), (2.77, 2.87), (-3.62, -3.18)),
    "wing_struts": ((-0.5, 0.5), (2.4, 2.82), (-3.5, -3.1)),
    "canards": ((-0.9, 0.9), (0.7, 0.9), (3, 3.3)),
}


def parts() -> dict[str, Part]:
    rim = [
        (RIM, -0.06),
        (0.58, 0),
        (0.53, -0.04),
        (0.47, -0.24),
        (0.27, -0.04),
        (0.16, -0.03),
        (0.14, 0.1),
        (0, 0.12),
    ]
    headlamp = [(0.62, 1.26), (0.62, 1.84), (1.12, 1.26), (1.12, 1.84)]
    grille = [(-0.54, 0.88), (-0.54, 1.76), (0.54, 0.88), (0.54, 1.76)]
    tail_lamp = [(0.84, 1.25), (0.84, 1.85), (1.1, 1.25), (1.1, 1.85)]
    return {
        "hull": HULL.panels(),
        "underside": HULL.underside(),
        "arch_lips": HULL.arch_lips(width=0.075, flare=0.04),
        "cabin": CABIN.shell(),
        "tyres": HULL.tyres(RIM),
        "rims": HULL.wheels(rim),
        "headlamps": pair(HULL.pad("front", headlamp, proud=0.07, roundness=0.1)),
        "tail_lamps": pair(HULL.pad("back", tail_lamp, proud=0.06, roundness=0.1)),
        "grille": HULL.pad("front", grille, proud=0.07, roundness=0.08),
        "bumper": box((-1.23, 1.23), (0.5, 0.8), (3.3, 3.86), 0.06, steps=(8, 1, 3)),
        "rear_step": box((-1.2, 1.2), (0.44, 0.58), (-3.9, -3.5), 0.03, steps=(3, 1, 1)),
        "side_steps": pair(box((1.1, 1.32), (0.4, 0.5), (-1.22, 1.27), 0.02, steps=(1, 1, 4))),
        "mirrors": pair(box((1.32, 1.5), (2.3, 2.74), (3.26, 3.36), 0.04)),
        "mirror_arms": pair(rod((1.18, 2.2, 3.25), (1.42, 2.33, 3.31), 0.022)),
        "light_bar": box((-1.1, 1.1), (3.11, 3.33), (3.08, 3.38), 0.06, steps=(4, 1, 1)),
        "lockers": box((-1.228, 1.228), (2.03, 3.01), (-3.71, 0.8), 0.06, steps=(6, 3, 12)),
        "beacons": pair(drum((1.03, 2.99, -3.5), (1.03, 3.23, -3.5), 0.11)),
        "turntable": _turntable(),
        "ladder": _ladder(),
        "hoses": pair(_hoses()),
        "couplings": pair(_couplings()),
        "handrails": pair(_handrails()),
        "horns": pair(drum((0.85, 0.9, 3.58), (0.85, 0.9, 3.8), 0.1)),
    }


def _turntable() -> Part:
    ring = drum((0, 2.97, -2.7), (0, 3.15, -2.7), 0.62, sides=16)
    return ring + box((-0.4, 0.4), (3.1, 3.49), (-3.25, -2.2), 0.08)


def _ladder() -> Part:
    """Rungs between two trusses, each a beam braced to a handrail above it."""
    half_width, bed, depth = 0.46, 3.43, 0.38
    bays = np.linspace(-3.5, 3.5, 19)
    joints = [(half_width, bed + depth * (index % 2), z) for index, z in enumerate(bays)]
    truss = box((0.42, 0.5), (bed - 0.07, bed + 0.07), (-3.6, 3.65), 0.015, steps=(1, 1, 5))
    truss += rod(joints[1], joints[-2], 0.036, steps=6)
    for start, end in pairwise(joints):
        truss += rod(start, end, 0.026, steps=1)
    # The fly section nests inside, and stands out at the tip.
    truss += rod((0.32, bed + 0.14, -3.1), (0.32, bed + 0.14, 3.8), 0.045, steps=6)
    rungs = [rod((-half_width, bed, z), (half_width, bed, z), 0.028) for z in bays]
    rungs += [rod((-0.32, bed + 0.14, z), (0.32, bed + 0.14, z), 0.028) for z in bays[2:] + 0.2]
    rest = rod((0.44, 2.95, 0.6), (0.44, bed, 0.6), 0.045)
    nozzle = drum((0, bed - 0.05, 3.2), (0, bed, 3.8), 0.08)
    return pair(truss + rest) + nozzle + [patch for rung in rungs for patch in rung]


def _hoses() -> Part:
    return [patch for x in (0.72, 0.86) for patch in drum((x, 3.07, -1.9), (x, 3.07, 0.5), 0.07, 8)]


def _couplings() -> Part:
    caps = [drum((1.2, y, z), (1.33, y, z), radius) for y, z, radius in COUPLINGS]
    return [patch for cap in caps for patch in cap]


def _handrails() -> Part:
    rails = [rod((1.26, 1.35, z), (1.25, 2.35, z), 0.02) for z in (0.95, 2.5)]
    rails.append(rod((0.02, 2.12, 3.65), (1.05, 2.12, 3.61), 0.02))
    rails.append(rod((1.16, 3.2, -3.2), (1.16, 3.2, 0.6), 0.024, steps=4))
    rails += [rod((1.16, 2.98, z), (1.16, 3.2, z), 0.022) for z in np.linspace(-3.2, 0.6, 5)]
    return [patch for rail in rails for patch in rail]
