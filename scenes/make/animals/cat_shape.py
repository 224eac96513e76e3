"""A short-haired cat, sitting.

It is sculpted with its mouth open like the dog's, so that tongue and palate have somewhere to
go in a morph; `close_mouth` then shuts them in.
"""

import numpy as np

from scenes.make.animals.anatomy import Anatomy, paw, tail
from scenes.make.animals.solids import Ball, Frame, Limb, Solid, mirrored
from scenes.make.arrays import Floats
from scenes.make.paint import mix, smoothstep

_TRUNK: list[Solid] = [
    Limb("ribcage", (0, 42, 3), (0, 32, -5), (15.5, 17), 4, flatten=0.9),
    Limb("loin", (0, 31, -11), (0, 16.5, -15), (17, 16.5), 4, flatten=0.95),
    Limb("neck", (0, 49, 4.5), (0, 62, 11), (12.6, 10), 4, flatten=0.98),
    Ball("bib", (0, 40.5, 13), (10.5, 11.5, 8.5), 4),
]
_FORELEG: list[Solid] = [
    Limb("shoulder", (7, 48, 3), (8.8, 38, 10), (6.5, 6.6), 3, flatten=0.85),
    Limb("upper arm", (8.8, 38, 10), (8, 26, 10.5), (6.4, 5.8), 2, flatten=0.88),
    Limb("forearm", (7.8, 24, 11.8), (6, 10.5, 14), (5.4, 3.9), 1.2, flatten=0.92),
    Limb("pastern", (6, 9.5, 14.1), (5.9, 4.5, 15), (3.9, 3.6), 0.5),
    *paw((6, 3.1, 16.6), 8.8, splay=5),
]
_HIND_LEG: list[Solid] = [
    Limb("thigh", (9.5, 14, -15), (14.5, 17, -4), (13.8, 9.6), 3, flatten=0.7),
    Limb("shin", (14.5, 12.5, -4), (12.5, 6.5, -14), (7.4, 5.8), 2.5, flatten=0.8),
    Limb("hind foot", (12, 4, -15), (15, 3.5, 0.5), (4, 3.4), 1.2),
    *paw((15.6, 2.9, 3.7), 8.2, splay=12),
]
_TAIL = tail(
    ((0, 9, -27), 4.2),
    ((5, 4.6, -35), 3.7),
    ((15, 3.8, -35.5), 3.7),
    ((24, 3.8, -28), 3.7),
    ((28.5, 3.8, -14), 3.6),
    ((27.5, 3.6, 1), 3),
)

_SKULL: list[Solid] = [
    Ball("cranium", (0, 0, 0), (3.9, 3.3, 4.0), 1.2),
    *mirrored(
        [
            Ball("ruff", (2.1, -1.2, -0.1), (2.3, 2.2, 2.3), 0.8),
            Ball("cheek", (1.8, -1.2, 1.3), (2.0, 1.8, 2.2), 0.5),
            Ball("brow", (1.45, 1.15, 2.45), (1.3, 1.0, 1.2), 0.6),
        ]
    ),
]
_MUZZLE: list[Solid] = [
    Limb("bridge", (0, 0.3, 3.0), (0, -0.95, 4.5), (0.95, 0.58), 0.7),
    *mirrored(
        [Limb("lip", (1.0, -1.7, 3.0), (0.66, -1.8, 4.15), (0.95, 0.86), 0.35, flatten=1.0)],
    ),
    Ball("nose", (0, -1.2, 4.92), (0.56, 0.38, 0.32), 0.12),
    Limb("jaw", (0, -2.4, 1.5), (0, -4.0, 3.2), (1.1, 0.66), 0.35, flatten=1.35),
    Limb("tongue", (0, -2.6, 2.5), (0, -3.25, 3.6), (0.5, 0.56), 0.1, 0.4, (0, 1, 0.3)),
    Limb("tongue", (0, -3.45, 3.85), (0, -3.9, 4.15), (0.55, 0.55), 0.1, 0.4, (0, 0.85, 1)),
]
_EYE: list[Solid] = [
    Ball("socket", (1.95, 0.15, 4.0), (0.95, 0.7, 0.8), -0.45),
    Ball("eye", (1.6, 0.15, 2.72), (1.03, 1.03, 1.03), 0.25, turn=(0, 16, 11)),
]
_EAR: list[Solid] = [
    Limb("ear", (2.45, 2.2, 0.2), (3.75, 5.1, 0.8), (1.85, 0.42), 0.6, 0.58, (0.5, 0, 1)),
    Limb("inner ear", (3.0, 2.75, 1.2), (3.8, 4.7, 1.1), (1.25, 0.33), -0.25, 0.72, (0.5, 0, 1)),
]

CAT = Anatomy(
    body=[*_TRUNK, *mirrored(_FORELEG), *mirrored(_HIND_LEG), *_TAIL],
    head=[*_SKULL, *_MUZZLE, *mirrored(_EYE), *mirrored(_EAR)],
    head_frame=Frame((0.8, 67.5, 15.5), turn=(-2, 24, -4), scale=3.2),
)

_HINGE = (0, -2.0, 0.9)
_TONGUE_AT_REST = (0, -2.9, 2.8)
_GAPE = 28  # degrees


def close_mouth(vertices: Floats) -> Floats:
    """Draw the cat's tongue in, and swing its jaw up to its lips."""
    head = CAT.head_frame.to_local(vertices)
    on_tongue = smoothstep(
        0.5,
        -0.5,
        CAT.distance_to(vertices, "tongue") - CAT.distance_to(vertices, "jaw", "lip", "cheek"),
    )
    on_tongue *= smoothstep(1.5, 0.5, CAT.distance_to(vertices, "tongue"))
    head = mix(head, _TONGUE_AT_REST, 0.6 * on_tongue)
    shut = Frame(_HINGE, turn=(-_GAPE, 0, 0)).to_world(head - np.array(_HINGE))
    to_lower = CAT.distance_to(vertices, "jaw", "tongue")
    to_upper = CAT.distance_to(vertices, "lip", "cheek", "cranium", "neck", "bib")
    follows = smoothstep(1.5, -1.5, to_lower - to_upper) * smoothstep(4, 2, to_lower)
    return CAT.head_frame.to_world(mix(head, shut, follows))
