"""A German shepherd, sitting and panting."""

from scenes.make.animals.anatomy import Anatomy, paw, tail
from scenes.make.animals.solids import Ball, Frame, Limb, Solid, mirrored

_TRUNK: list[Solid] = [
    Limb("ribcage", (0, 45, 4), (0, 34, -4), (15, 15), 4, flatten=0.88),
    Limb("loin", (0, 32, -9), (0, 14, -19), (13.5, 13), 4, flatten=0.95),
    Limb("neck", (0, 54, 6), (0, 70, 10), (13.5, 10.6), 4, flatten=0.95),
    Ball("bib", (0, 48, 15), (9.5, 14.5, 8.5), 4),
]
_FORELEG: list[Solid] = [
    Limb("shoulder", (7, 52, 4), (9.5, 42, 11.5), (6, 6.2), 3, flatten=0.85),
    Limb("upper arm", (9.5, 42, 11.5), (9.3, 29, 9.5), (6.1, 5.5), 2, flatten=0.85),
    Limb("forearm", (9.1, 27, 11), (7.8, 10.5, 14), (4.9, 3.4), 1.2, flatten=0.9),
    Limb("pastern", (7.8, 9.5, 14.2), (8.1, 4, 16.2), (3.5, 3.2), 0.5),
    *paw((8.3, 3, 17.8), 8.6, splay=8),
]
_HIND_LEG: list[Solid] = [
    Limb("thigh", (8.5, 13, -18), (15, 17.5, -4.5), (13, 8.6), 2.5, flatten=0.66),
    Limb("shin", (15, 13.5, -5), (12.5, 6, -16), (7, 5.4), 2, flatten=0.75),
    Limb("hind foot", (12.8, 3.8, -17), (17, 3.3, -0.5), (3.9, 3.2), 1.2),
    *paw((18, 2.8, 2.5), 8, splay=16),
]
_TAIL = tail(
    ((0, 8.5, -28), 4.2),
    ((4, 5, -35.5), 4.0),
    ((13, 4.6, -38), 4.6),
    ((22, 4.8, -34), 4.9),
    ((28, 4.4, -25), 4.4),
    ((30.5, 3.4, -14), 2.0),
)

_SKULL: list[Solid] = [
    Ball("cranium", (0, 0.2, 0), (6.3, 5.6, 6.8), 2.5),
    *mirrored(
        [
            Ball("ruff", (4.0, -3.2, -2.4), (4, 5.4, 4.2), 1.6),
            Ball("cheek", (3.1, -2.2, 2.0), (3.1, 3.4, 4.5), 1.2),
            Ball("brow", (2.3, 2.3, 4.3), (2.1, 1.8, 2.1), 1.2),
        ]
    ),
]
_MUZZLE: list[Solid] = [
    Limb("bridge", (0, -0.8, 5.5), (0, -1.9, 12.2), (2.5, 1.8), 1.6),
    *mirrored(
        [Limb("lip", (1.9, -3.1, 6.2), (1.2, -3.5, 11.7), (2.4, 2.05), 1.0, flatten=0.85)],
    ),
    Ball("nose", (0, -1.9, 13.6), (1.75, 1.35, 1.25), 0.3),
    Limb("jaw", (0, -5.4, 2.5), (0, -8.3, 10.4), (2.6, 1.4), 0.9, flatten=1.35),
    Limb("tongue", (0, -6.0, 7.0), (0, -7.1, 11.2), (1.4, 1.6), 0.3, 0.42, (0, 1, 0.3)),
    Limb("tongue", (0, -7.55, 11.9), (0, -8.7, 12.9), (1.55, 1.55), 0.35, 0.4, (0, 0.85, 1)),
]
_EYE: list[Solid] = [
    Ball("socket", (3.4, 0.85, 7.1), (1.5, 1.0, 1.2), -0.9),
    Ball("eye", (2.8, 0.85, 5.2), (1.45, 1.45, 1.45), 0.5, turn=(0, 22, -3)),
]
_EAR: list[Solid] = [
    Limb("ear", (4.5, 5.2, -1.4), (7.3, 11.6, -0.6), (3.7, 1.15), 1.2, 0.58, (0.5, 0, 1)),
    Limb("inner ear", (5.6, 6.3, 0.4), (7.4, 10.8, 0.2), (2.65, 0.9), -0.5, 0.72, (0.5, 0, 1)),
]

DOG = Anatomy(
    body=[*_TRUNK, *mirrored(_FORELEG), *mirrored(_HIND_LEG), *_TAIL],
    head=[*_SKULL, *_MUZZLE, *mirrored(_EYE), *mirrored(_EAR)],
    head_frame=Frame((1, 76, 14), turn=(4, 22, -6), scale=1.6),
)
