"""Sky and plants, which several backgrounds share."""

import numpy as np
from scipy import ndimage

from scenes.make.arrays import Floats, unit
from scenes.make.paint import smoothstep

from .canvas import COLUMNS, FOCAL_LENGTH, HORIZON, ROWS, Canvas, light, project, ramp

SUMMER_LEAVES = {0: "#101c10", 0.4: "#2e4a22", 0.75: "#5f7f35", 1: "#a3b85c"}
SPRING_LEAVES = {0: "#1c2c14", 0.4: "#486628", 0.75: "#86a03e", 1: "#c6d074"}
# Towards the sun, in the picture's right, down and out directions.
SUN = np.array([-0.45, -0.8, 0.4])


def sky(canvas: Canvas, zenith: str, haze: str, cloudiness: float) -> None:
    """A gradient under a layer of cloud that recedes to the horizon."""
    elevation = np.maximum(1 - ROWS / HORIZON, 0)
    canvas.paint(ramp(elevation**0.7, {0: haze, 1: zenith}))
    reach = 1 / (elevation + 0.35)
    cloud = canvas.noise((COLUMNS / HORIZON - 1.3) * reach * 1.5, reach * 4.5, 6)
    underside = cloud - np.roll(cloud, -9, axis=0)
    colour = ramp(underside, {-0.5: "#ffffff", 0.9: "#cdd6e4"})
    canvas.paint(
        colour, smoothstep(0, 1.3, cloud + 2 * cloudiness - 1) * smoothstep(0, 0.2, elevation) * 0.9
    )


def crown(
    canvas: Canvas,
    centre: Floats,
    radii: tuple[float, float],
    leaf_size: float,
    palette: dict[float, str],
    clumps: int = 45,
) -> None:
    """Foliage as clumps of leaves, in pixels. Each clump, and the whole, has a sunny side."""
    random = canvas.random
    places = unit(random.normal(size=(clumps, 3))) * random.uniform(0.5, 1, (clumps, 1))
    clump_radius = 0.3 * min(radii)
    leaves = int(min(260, 3.5 * (clump_radius / leaf_size) ** 2))
    for place in places[np.argsort(places[:, 2])]:
        outward = unit(random.normal(size=(leaves, 3)))
        spread = outward[:, :2] * (1.25, 0.8) * random.uniform(0.3, 1.1, (leaves, 1))
        spots = centre + place[:2] * radii + spread * clump_radius
        lit = 0.36 + 0.27 * place @ SUN + 0.3 * outward @ SUN + random.normal(0, 0.1, leaves)
        for spot, colour in zip(spots, ramp(lit, palette), strict=True):
            canvas.dab(spot, (leaf_size, leaf_size * 0.6), colour, random.uniform(0, 180))


def tree(canvas: Canvas, x: float, depth: float, height: float, palette: dict[float, str]) -> None:
    """A broad-leaved tree that stands on the ground."""
    scale = FOCAL_LENGTH / depth
    trunk = project([x, x + 0.02 * height], [0, 0.6 * height], depth)
    canvas.stroke(trunk, light("#352c22"), 0.04 * height * scale)
    radii = (0.33 * height * scale, 0.34 * height * scale)
    crown(canvas, project(x, 0.63 * height, depth), radii, 3.5, palette, clumps=60)


def shrub(canvas: Canvas, x: float, depth: float, height: float, palette: dict[float, str]) -> None:
    """A bush that is wider than it is tall."""
    radius = 0.45 * height * FOCAL_LENGTH / depth
    crown(canvas, project(x, 0.5 * height, depth), (1.7 * radius, radius), 3, palette)


def blades(canvas: Canvas, x: Floats, depth: Floats, height: Floats, colours: Floats) -> None:
    """Bent blades of grass, dark at the root, drawn in the order given."""
    lean = canvas.random.normal(0.08, 0.45, len(x)) * height
    roots = project(x, 0, depth)
    knees = project(x + 0.3 * lean, 0.55 * height, depth)
    tips = project(x + lean, height, depth)
    half_widths = np.outer(0.0032 * FOCAL_LENGTH / depth, (1, 0))
    for root, knee, tip, half, colour in zip(roots, knees, tips, half_widths, colours, strict=True):
        canvas.polygon([root - half, knee - half, knee + half, root + half], 0.6 * colour)
        canvas.polygon([knee - half, tip, knee + half], colour)


def ridge(canvas: Canvas, width: float) -> Floats:
    """A jagged skyline: noise that changes from column to column only."""
    return canvas.noise(COLUMNS / width, np.zeros_like(ROWS), octaves=6)


def slope(height: Floats, step: int = 3) -> Floats:
    """How far a relief on the ground tilts towards the sun, with about unit variance."""
    tilt: Floats = height - ndimage.shift(height, (step, 2 * step), order=0, mode="nearest")
    return tilt / tilt[-HORIZON:].std()
