"""Soft masks and colour mixing. Masks run from 0 to 1; colours are sRGB from 0 to 1."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from scenes.make.arrays import Floats


def rgb(code: str) -> Floats:
    """The colour written as `#rrggbb`."""
    return np.array(list(bytes.fromhex(code.removeprefix("#")))) / 255


def smoothstep(start: ArrayLike, end: ArrayLike, values: ArrayLike) -> Floats:
    """0 at `start`, easing to 1 at `end`. `end` may be the smaller, for a falling edge."""
    ramp: Floats = np.clip(np.subtract(values, start) / np.subtract(end, start), 0.0, 1.0)
    return ramp * ramp * (3 - 2 * ramp)


def mix(under: ArrayLike | str, over: ArrayLike | str, mask: ArrayLike) -> Floats:
    """Lay one colour (or vector) over another. Each is `#rrggbb`, one value, or one a point."""
    low, high = (rgb(each) if isinstance(each, str) else np.asarray(each) for each in (under, over))
    mixed: Floats = low + (high - low) * np.asarray(mask)[..., None]
    return mixed


def blob(points: Floats, centre: ArrayLike, radii: ArrayLike, softness: float = 0.5) -> Floats:
    """Mask of an ellipse or ellipsoid, whose edge fades over `softness` radii either way."""
    reach = np.linalg.norm((points - np.asarray(centre)) / np.asarray(radii), axis=-1)
    return smoothstep(1 + softness, 1 - softness, reach)


def stroke(points: Floats, path: ArrayLike, radius: ArrayLike, softness: float = 0.5) -> Floats:
    """Mask of a brush drawn along a 2D or 3D path, with one radius or one for each of its knots."""
    knots = np.asarray(path, dtype=float)
    radii = np.broadcast_to(radius, len(knots))
    reach = np.full(len(points), np.inf)
    for (start, start_radius), (end, end_radius) in pairwise(zip(knots, radii, strict=True)):
        span = end - start
        along = np.clip((points - start) @ span / (span @ span), 0, 1)
        distance = np.linalg.norm(points - start - along[:, None] * span, axis=1)
        reach = np.minimum(reach, distance / (start_radius + along * (end_radius - start_radius)))
    return smoothstep(1 + softness, 1 - softness, reach)
