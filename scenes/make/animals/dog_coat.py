"""A German shepherd's black-and-tan coat."""

import numpy as np

from scenes.make.animals.features import Eye, eye_outline, inner_ear, paint_eyes, paint_mouth
from scenes.make.animals.fur import Fur
from scenes.make.animals.skin import Skin
from scenes.make.arrays import Floats
from scenes.make.noise import fractal, noise
from scenes.make.paint import blob, mix, smoothstep, stroke

RED, TAN, CREAM = "#9f6635", "#bf905c", "#ddc5a0"
SABLE, SOOT, BLACK, GREY = "#483523", "#2e2a29", "#232021", "#7a726a"
EYE = Eye(opening=(0.8, 0.66), pupil=(0.38, 0.38), iris="#6e3d19", iris_rim="#2e170a")


def hair_length(skin: Skin) -> Floats:
    length = 6 + 3 * blob(skin.points, (0, 56, 10), (22, 20, 24)) + 2 * skin.on_tail
    length += (2.6 - length) * skin.on_legs
    on_face = 1.9 + 3.6 * smoothstep(4, -4, skin.head[:, 2]) * smoothstep(4, -1, skin.head[:, 1])
    return np.asarray(length + (on_face + 0.6 * skin.on_ears - length) * skin.on_head)


def paint(skin: Skin, fur: Fur) -> tuple[Floats, Floats]:
    """Albedo and gloss."""
    markings = skin.coloured(_body, _head)
    colour = mix(markings, markings[fur.source], 0.7)
    strength = 0.065 + 0.007 * hair_length(skin)
    # The added term is sheen, without which black fur would show no hairs at all.
    colour = colour * (1 + strength * fur.shade)[:, None] + (0.2 * strength * fur.shade)[:, None]

    colour, tongue = paint_mouth(skin, colour, lip_width=1.3)
    colour, nose = _paint_nose(skin, colour)
    colour, eyes = paint_eyes(skin, colour, EYE)
    return colour, np.max([np.full(len(eyes), 0.02), 0.3 * tongue, 0.22 * nose, 0.3 * eyes], axis=0)


def _body(skin: Skin) -> Floats:
    x, y, z = skin.points.T
    mottle, grizzle = fractal(skin.points, 0.11, seed=1), noise(skin.points, 1.1, seed=2)
    colour = mix(RED, TAN, smoothstep(-1.4, 1.4, mottle + 1.6 * smoothstep(40, 8, y)))
    inner_side = smoothstep(0, 0.9, -skin.normals[:, 0] * np.sign(x)) * skin.on_legs
    belly = blob(skin.points, (0, 22, 0), (9, 16, 16))
    colour = mix(colour, CREAM, 0.7 * np.max([inner_side, belly, 0.7 * skin.on("toe", fade=4)], 0))
    colour = mix(colour, CREAM, 0.65 * blob(skin.points, (0, 43, 20), (7, 11, 9), 0.8))

    # The saddle's edge runs parallel to the sloping back, above the shoulder and the thigh.
    above_edge = 0.55 * (y - 40) - 0.83 * (z - 1) + 1.2 * mottle + 1.1 * grizzle
    above_edge -= 9 * blob(skin.points, (16 * np.sign(x)[:, None] * (1, 0, 0)) + (0, 13, -8), 15)
    saddle = smoothstep(-3, 3, above_edge) * smoothstep(5, 16, y)
    saddle *= 1 - 0.55 * blob(skin.points, (0, 59, -1), (20, 4.5, 14), 0.8)  # the pale harness
    colour = mix(colour, SABLE, smoothstep(0, 0.5, saddle))
    colour = mix(colour, BLACK, smoothstep(0.35, 0.9, saddle))

    collar = np.abs(y - 50 - 0.075 * x**2 + 1.3 * mottle + 1.3 * grizzle)
    colour = mix(colour, SABLE, 0.7 * smoothstep(6, 1, collar) * smoothstep(4, 14, z))
    dark_tail = 0.8 * skin.normals[:, 1] + skin.tail_course[0] / 70 + 0.3 * grizzle - 0.1
    colour = mix(colour, mix(RED, BLACK, smoothstep(-0.1, 0.8, dark_tail)), skin.on_tail)
    return mix(colour, SABLE, 0.75 * skin.toe_gaps)


def _head(skin: Skin) -> Floats:
    face = skin.face
    _, y, z = face.T
    grizzle = noise(skin.points, 1.8, seed=3)
    colour = mix(RED, TAN, smoothstep(-1.5, 1.5, fractal(face, 0.35, seed=4)))
    colour = mix(colour, CREAM, 0.6 * blob(face, (5, -6, 0), (4.5, 4, 5), 0.8))

    crown = np.maximum(blob(face, (0, 5.5, 0), (5, 3, 6), 0.8), smoothstep(-2, -7, z))
    furrow = stroke(face, [(0, 1, 8), (0, 3.2, 6), (0, 5, 3)], (1.0, 0.7, 1.6), 1.0)
    temple = stroke(face, [(3.9, 0.7, 5.4), (5.4, 0.6, 3), (6.3, 1.2, 0)], (0.8, 0.7, 1.2), 1.0)
    spectacles = smoothstep(2.7, 1.1, eye_outline(skin, EYE))
    shading = np.max([0.75 * crown, 0.65 * furrow, 0.55 * temple, 0.9 * spectacles], axis=0)
    colour = mix(colour, SABLE, (shading * (1 + 0.16 * grizzle)).clip(0, 1))
    colour = mix(
        colour, CREAM, 0.35 * blob(face, (1.9, 2.9, 6.1), (0.9, 0.75, 1.5), 0.9)
    )  # eyebrows
    colour = mix(colour, SABLE, 0.7 * blob(face, (5.7, -3.6, 2.4), 0.6, 0.9))  # the cheek's mole

    mask = z - 0.3 * face[:, 0] - 0.3 * np.minimum(y + 3, 0) + 0.3 * grizzle
    mask = smoothstep(3.6, 10.5, mask) * smoothstep(2.8, 0, y)
    colour = mix(mix(colour, SABLE, smoothstep(0, 0.55, mask)), SOOT, smoothstep(0.3, 1, mask))
    colour = mix(colour, GREY, 0.3 * blob(face, (1.6, -4.2, 13), (2, 1.3, 2.2), 0.9))
    colour = mix(colour, GREY, 0.55 * blob(face, (0, -9.4, 10.5), (2.2, 1.3, 3), 0.8))
    smile = stroke(face[:, 1:], [(-5.5, 6.5), (-5.0, 4.6), (-4.1, 3.5)], (0.6, 0.45, 0.15), 0.8)
    colour = mix(colour, BLACK, 0.9 * smile)

    colour = mix(colour, mix(SABLE, BLACK, smoothstep(6, 11, y)), 0.85 * skin.on_ears)
    hollow, fringe = inner_ear(skin)
    return mix(colour, mix("#3f2b26", TAN, 0.8 * fringe), hollow)


def _paint_nose(skin: Skin, colour: Floats) -> tuple[Floats, Floats]:
    nose = skin.anatomy.named("nose")[0]
    local = (skin.face - np.array(nose.centre)) / np.array(nose.radii)
    leather = mix("#1f1d1f", "#38363a", smoothstep(-0.3, 0.9, local[:, 1] + 0.1 * noise(local, 9)))
    nostril = stroke(local, [(0.42, 0, 0.9), (0.6, -0.15, 0.78), (0.95, 0, 0.3)], (0.3, 0.2, 0.07))
    groove = stroke(local, [(0, -0.1, 1), (0, -0.9, 0.45), (0, -2, 0)], 0.09)
    bare, hollow = skin.on("nose", fade=0.4), np.maximum(nostril, groove)
    return mix(mix(colour, leather, bare), "#020202", hollow), bare * (1 - hollow)
