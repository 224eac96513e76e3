"""The bare parts of a face, painted over the fur."""

from dataclasses import dataclass

import numpy as np

from scenes.make.animals.skin import Skin
from scenes.make.arrays import Floats
from scenes.make.noise import noise
from scenes.make.paint import blob, mix, smoothstep

_UPPER_LID = 0.8  # its height, as a share of the lower lid's


@dataclass(frozen=True)
class Eye:
    """An eye's look. Sizes are in radii of the eyeball."""

    opening: tuple[float, float]  # half its width and height
    pupil: tuple[float, float]
    iris: str
    iris_rim: str


def eye_coordinates(skin: Skin) -> Floats:
    """Outward, up and forward from the nearer eyeball's centre, in its radii."""
    eyeball = skin.anatomy.named("eye")[0]
    return np.asarray((skin.face - np.array(eyeball.centre)) @ np.linalg.inv(eyeball.axes).T)


def eye_outline(skin: Skin, eye: Eye) -> Floats:
    """0 at the middle of an eye, 1 on its almond outline, and growing beyond."""
    outward, up, forward = eye_coordinates(skin).T
    wide = np.abs(outward) / eye.opening[0]
    # The upper lid rests on the iris: an eye that shows all of it stares.
    high = np.maximum(up / eye.opening[1] / _UPPER_LID, -up / eye.opening[1])
    return np.asarray((wide**1.55 + high**1.85) ** (1 / 1.7) + 4 * smoothstep(0.1, -0.8, forward))


def paint_eyes(skin: Skin, colour: Floats, eye: Eye) -> tuple[Floats, Floats]:
    """The colour with eyes added, and their mask."""
    local = eye_coordinates(skin)
    outline = eye_outline(skin, eye)
    # The eyeballs face outward, but both pupils look ahead.
    gaze = local[:, :2] - (-0.09, 0.04)
    iris = mix(eye.iris, eye.iris_rim, smoothstep(0.3, 0.8, np.linalg.norm(gaze, axis=1)))
    iris *= 1 + 0.07 * noise(local, 9, seed=21)[:, None]
    iris = mix(iris, "#050404", blob(gaze, (0, 0), eye.pupil, 0.15))
    iris *= (
        1 - 0.55 * smoothstep(-0.1, 0.8, local[:, 1] / eye.opening[1])[:, None]
    )  # the lid's shadow
    # A highlight this small would flicker if left to the shader; an eye without one looks dead.
    glint = np.column_stack([gaze[:, 0] * np.sign(skin.head[:, 0]), gaze[:, 1]])
    iris = mix(iris, "#f4f6fa", 0.9 * blob(glint, (-0.16, 0.17), (0.11, 0.1), 0.4))

    opening = smoothstep(1.04, 0.94, outline)
    colour = mix(colour, "#0e0a09", smoothstep(1.3, 1.06, outline))
    return mix(colour, iris, opening), opening


def paint_mouth(skin: Skin, colour: Floats, lip_width: float) -> tuple[Floats, Floats]:
    """The colour with dark lips, palate and tongue added, and the tongue's mask."""
    jaw, lips = skin.distance("jaw"), skin.distance("lip")
    facing_up = skin.normals @ skin.anatomy.head_frame.rotation[:, 1]
    apart = np.maximum(jaw, lips)
    inside = smoothstep(lip_width + 5, lip_width + 3, apart) * smoothstep(
        1.0, 0.3, np.minimum(jaw, lips)
    )
    floor = smoothstep(1.0, 0.3, jaw) * smoothstep(0.35, 0.6, facing_up)
    palate = smoothstep(1.0, 0.3, lips) * smoothstep(-0.8, -0.97, facing_up)
    corner = smoothstep(lip_width * 1.4, lip_width * 0.6, apart)
    # Seen from the side, a closed mouth's line fades into the cheek.
    half_width = skin.anatomy.named("lip")[0].centre[0] * 1.6 + lip_width
    line = smoothstep(half_width + 0.2, half_width - 0.6, skin.face[:, 0])
    colour = mix(colour, "#1d1314", line * np.maximum(corner, np.maximum(floor, palate) * inside))
    colour = mix(colour, "#6e3038", line * floor * inside * smoothstep(0.7, 0.95, facing_up))

    tongue = skin.on("tongue", fade=0.35)
    root, tip = (part.centre for part in skin.anatomy.named("tongue"))
    pink = mix("#7e3542", "#d67f88", smoothstep(root[2] - 1, tip[2], skin.head[:, 2]))
    pink = mix(pink, "#a84a5b", 0.6 * smoothstep(0.45, 0, skin.face[:, 0]))
    return mix(colour, pink, tongue), tongue


def inner_ear(skin: Skin) -> tuple[Floats, Floats]:
    """Masks of an ear's hollow, and of the pale hairs that reach across it from its edges."""
    hollow = skin.anatomy.named("inner ear")[0]
    along, outward, _ = ((skin.face - hollow.centre) @ np.linalg.inv(hollow.axes).T).T
    edge = np.abs(outward - 0.15) / np.maximum(0.9 - 0.45 * along, 0.1)
    strands = np.column_stack([along + 0.45 * np.abs(outward - 0.15), outward, outward])
    fringe = smoothstep(0.1, 1.1, edge + 0.2 * noise(strands, (26, 1.5, 1.5), seed=22))
    return skin.on("inner ear", fade=0.5), fringe
