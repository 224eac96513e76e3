"""A brown mackerel tabby's coat."""

import numpy as np

from scenes.make.animals.features import Eye, eye_outline, inner_ear, paint_eyes, paint_mouth
from scenes.make.animals.fur import Fur
from scenes.make.animals.skin import Skin
from scenes.make.arrays import Floats
from scenes.make.noise import fractal, noise
from scenes.make.paint import blob, mix, smoothstep, stroke

AGOUTI, DUSK, BUFF, WHITE = "#a48e70", "#73634e", "#cbb38e", "#ede7da"
GINGER, STRIPE = "#ab7f52", "#241d18"
EYE = Eye(opening=(0.8, 0.66), pupil=(0.29, 0.45), iris="#8c9f58", iris_rim="#c2ad5c")

# Brush strokes: their knots, then the radius at each.
_Strokes = tuple[tuple[list[tuple[float, float]], tuple[float, ...]], ...]
# On the left of the face, seen from the front.
_FOREHEAD_STRIPES: _Strokes = (
    ([(0, 1.5), (0, 2.4), (0, 3.6)], (0.04, 0.14, 0.2)),
    ([(0.5, 0.75), (0.5, 1.6), (0.68, 2.5), (0.6, 3.5)], (0.05, 0.15, 0.15, 0.18)),
    ([(1.0, 1.15), (1.25, 1.8), (1.15, 2.3), (1.35, 3.2)], (0.1, 0.17, 0.1, 0.16)),
    ([(1.9, 1.45), (2.1, 1.9), (1.95, 2.6)], (0.05, 0.14, 0.1)),
    ([(2.5, 1.2), (3.1, 1.45), (3.5, 1.3)], (0.04, 0.11, 0.08)),
    ([(1.02, -0.1), (0.8, -0.45), (0.72, -0.9)], (0.15, 0.11, 0.03)),
)
# These run round the side of the head, so their knots are (angle from the front, height).
_CHEEK_STRIPES: _Strokes = (
    ([(0.72, 0.3), (0.95, 0.1), (1.2, -0.45), (1.7, -0.7)], (0.15, 0.19, 0.2, 0.1)),
    ([(0.48, -1.1), (0.75, -1.15), (1.0, -1.6), (1.55, -1.85)], (0.05, 0.15, 0.19, 0.1)),
    ([(0.8, -2.3), (1.1, -2.7), (1.6, -2.8)], (0.04, 0.13, 0.1)),
    ([(1.2, 0.7), (1.6, 0.4), (2.0, 0.3)], (0.04, 0.15, 0.12)),
)
_HEAD_RADIUS = 4.0


def hair_length(skin: Skin) -> Floats:
    length = 3.0 + 1.6 * blob(skin.points, (0, 47, 16), (16, 16, 14))
    length += (2.0 - length) * skin.on_legs
    on_face = 1.4 + 2.0 * smoothstep(3.2, -0.5, skin.head[:, 2]) * (1 - 0.6 * skin.on_ears)
    length += (on_face - length) * skin.on_head
    return np.asarray(length + 1.5 * skin.on("inner ear", fade=0.3))


def paint(skin: Skin, fur: Fur) -> tuple[Floats, Floats]:
    """Albedo and gloss."""
    markings = skin.coloured(_body, _head)
    colour = mix(markings, markings[fur.source], 0.65)
    # Agouti hairs are banded, so they vary far more than the white ones.
    strength = 0.04 + 0.1 * smoothstep(0.85, 0.5, colour.mean(axis=1))
    colour = colour * (1 + strength * fur.shade)[:, None] + 0.008 * fur.shade[:, None]

    colour, tongue = paint_mouth(skin, colour, lip_width=0.3)
    colour, nose = _paint_nose(skin, colour)
    colour, eyes = paint_eyes(skin, colour, EYE)
    return colour, np.max([np.full(len(eyes), 0.02), 0.3 * tongue, 0.2 * nose, 0.3 * eyes], axis=0)


def _bands(skin: Skin, position: Floats, spacing: float, cover: float) -> Floats:
    """Wandering, broken stripes across `position`; more `cover` widens them."""
    wander = 0.19 * fractal(skin.points, 0.1, seed=5)
    wave = np.cos(2 * np.pi * (position / spacing + wander))
    return smoothstep(0.1, 0.95, wave + cover + 0.38 * fractal(skin.points, 0.26, seed=6))


def _body(skin: Skin) -> Floats:
    x, y, z = skin.points.T
    down_spine, above_spine = -0.8 * y - 0.6 * z, 0.6 * (y - 37) - 0.8 * (z + 2)
    colour = mix(AGOUTI, DUSK, smoothstep(-2, 16, above_spine))
    colour = mix(colour, GINGER, 0.3 * smoothstep(0, 1.5, fractal(skin.points, 0.08, seed=7)))
    belly = blob(skin.points, (0, 22, 4), (8, 18, 14))
    colour = mix(colour, BUFF, np.maximum(belly, 0.7 * skin.on("toe", fade=5)))
    bib = blob(skin.points, (1.5, 48, 21), (9, 13, 10), 0.8)
    colour = mix(colour, WHITE, 0.9 * bib)

    stripes = _bands(skin, down_spine + 0.008 * above_spine**2, 5.0, 0.25)
    from_knee = np.hypot(y - 10, z - 4)
    for region, pattern in (
        (skin.on("thigh", "shin", fade=2.5), _bands(skin, from_knee, 5.4, 0.3)),
        (smoothstep(4, 11, z), _bands(skin, y - 0.04 * x**2, 6.4, 0.1) * (1 - 0.85 * bib)),
        (skin.on_legs, _bands(skin, y + 0.3 * z, 4.8, 0.2) * smoothstep(2, 11, y)),
    ):
        stripes += (pattern - stripes) * region
    spine = smoothstep(3.6, 1.2, np.abs(x)) * smoothstep(6, 10, above_spine)
    stripes = np.maximum(stripes, spine)
    along_tail = skin.tail_course[0]
    rings = np.maximum(_bands(skin, along_tail, 6.2, 0.5), smoothstep(57, 61, along_tail))
    stripes += (rings - stripes) * skin.on_tail
    return mix(colour, STRIPE, np.maximum(0.9 * stripes, 0.7 * skin.toe_gaps))


def _head(skin: Skin) -> Floats:
    face = skin.face
    x, y, z = face.T
    colour = mix(AGOUTI, DUSK, 0.7 * smoothstep(0.5, 3.5, y))
    colour = mix(colour, DUSK, 0.5 * smoothstep(0, 1.5, noise(skin.head, 2, seed=11)))
    colour = mix(colour, BUFF, 0.8 * smoothstep(-0.6, -2.6, y))
    colour = mix(colour, GINGER, 0.7 * blob(face, (0, -0.3, 4.5), (0.7, 1.1, 1.3), 0.7))
    colour = mix(colour, WHITE, 0.65 * smoothstep(1.9, 1.35, eye_outline(skin, EYE)))
    muzzle = blob(face, (0.4, -2.6, 4), (1.6, 1.5, 2.3), 0.35)
    colour = mix(colour, WHITE, 0.95 * np.maximum(muzzle, skin.on("jaw", fade=2.5)))

    front = smoothstep(0, 1, z)
    around = np.column_stack([np.arctan2(x, z) * _HEAD_RADIUS, y])
    # A real stripe wanders and breaks up, and the two sides never quite match.
    wander = 0.07 * np.column_stack([noise(skin.head, 2.2, seed) for seed in (8, 9)])
    ahead = face[:, :2] + wander
    strokes: list[Floats] = [
        stroke(ahead, knots, radii, 0.9) * front for knots, radii in _FOREHEAD_STRIPES
    ]
    for knots, radii in _CHEEK_STRIPES:
        strokes.append(stroke(around + wander, np.array(knots) * (_HEAD_RADIUS, 1), radii, 0.9))
    nape = smoothstep(0, 0.8, np.cos(2 * np.pi * x / 0.68)) * (1 - front) * smoothstep(2.6, 1.8, x)
    behind_ears = smoothstep(0.3, 1, np.cos(2 * np.pi * (y - 0.3 * z) / 1.3)) * smoothstep(
        -0.5, -2, z
    )
    strokes.append(0.6 * behind_ears * smoothstep(2, 3, x))
    stripes = np.max([*strokes, nape * smoothstep(-3, -1, y)], axis=0)
    stripes *= smoothstep(-3.2, 0, noise(skin.head, 2.5, seed=10))
    colour = mix(colour, STRIPE, 0.92 * stripes * (1 - skin.on_ears))

    for row in range(3):  # of whisker spots
        height = y + 1.6 + 0.24 * row + 0.12 * (x - 0.6)
        spots = np.column_stack([x % 0.22 - 0.11, height])
        dotted = blob(spots, (0, 0), (0.09, 0.05)) * smoothstep(0.5, 0.6, x)
        colour = mix(
            colour, DUSK, 0.6 * dotted * skin.on("lip", fade=0.4) * smoothstep(1.25, 1.1, x)
        )

    colour = mix(colour, mix(DUSK, STRIPE, smoothstep(4.2, 5.6, y)), 0.6 * skin.on_ears)
    hollow, fringe = inner_ear(skin)
    bare = mix("#84625a", "#c29f94", smoothstep(2.4, 4.6, y))
    return mix(colour, mix(bare, WHITE, 0.75 * fringe), hollow * smoothstep(5.2, 4.5, y))


def _paint_nose(skin: Skin, colour: Floats) -> tuple[Floats, Floats]:
    local = skin.face - np.array(skin.anatomy.named("nose")[0].centre)
    x, y, z = local.T
    front = smoothstep(-0.6, -0.35, z)
    outside = np.maximum(0.66 * x - 0.75 * (y + 0.42), y - 0.2 + 0.25 * x**2)  # of a triangle
    leather = smoothstep(-0.02, -0.08, outside) * front
    colour = mix(colour, "#38241e", smoothstep(0.08, 0, outside) * front)
    colour = mix(colour, "#bb8073", leather)
    nostril = blob(local[:, :2], (0.32, -0.05), (0.16, 0.1))
    groove = stroke(local[:, :2], [(0, -0.2), (0, -0.95), (0.25, -1.25)], 0.04, 0.8)
    return mix(colour, "#2a1816", np.maximum(nostril, 0.65 * groove) * front), leather
