"""The glazed shell above the hull: a fire engine's cab, or a coupé's roof."""

from dataclasses import dataclass

import numpy as np

from scenes.make.arrays import Floats

from .solids import Part, Span, cage, knots, round_off, warped


@dataclass(frozen=True)
class Cabin:
    height: Span
    half_widths: Span  # At the base, and at the roof.
    base: Span  # Its extent along z.
    roof: Span
    corner: tuple[float, float, float]  # The radii of its edges, where it spans -1 to 1.
    bow: float  # How far the screens' middles stand out from their pillars.
    crown: float  # How far the roof's middle stands above its edges.

    def shell(self) -> Part:
        # The rulings ignore `corner`, so a window has the same place on every cabin.
        across = knots([-1, -0.88, -0.7, 0.7, 0.88, 1], [3, 1, 6, 1, 3])
        up = knots([-1, 0.5, 0.8, 1], [5, 2, 3])
        faces = [patch for patch in cage(across, up, across) if patch.facing != "bottom"]
        return warped(faces, self._place)

    def _place(self, points: Floats) -> Floats:
        across, up, along = np.moveaxis(round_off(points, (-1, -3, -1), 1, self.corner), -1, 0)
        rise = (up + 1) / 2
        tail, nose = (
            low + (high - low) * rise for low, high in zip(self.base, self.roof, strict=True)
        )
        z = tail + (nose - tail) * (along + 1) / 2 - self.bow * along**3 * across**2
        x = across * np.interp(rise**1.3, (0, 1), self.half_widths)
        dome = self.crown * (2 * rise * (1 - rise) - 0.5 * rise * (across**2 + along**2))
        return np.stack([x, np.interp(rise, (0, 1), self.height) + dome, z], axis=-1)
