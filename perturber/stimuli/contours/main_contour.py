"""The contour that is closed or open: a polygon, a curve or a blend of them, in its place."""

from functools import lru_cache

import numpy as np

from perturber.stimuli.contours.curve import ANGLES, OPEN_ARC, Curve, arcs, random_curve
from perturber.stimuli.contours.plane import MARGIN, SIDE, TURN, generator, points_at
from perturber.stimuli.contours.polygon import DIAMETER, WIDEST_GAP, polygon_of
from perturber.stimuli.settings import Contour

_NEAREST_EDGE = 32  # For the centre. A contour that would then leave the image is moved in.


class MainContour:
    def __init__(self, seed: int, settings: Contour) -> None:
        self._seed, self._curviness, self._size = seed, settings.curviness, settings.contour_size
        self._polygon = polygon_of(seed, settings.edges)
        corners = self._polygon.angles
        self._bends = {0.0: corners, 1.0: ANGLES}.get(self._curviness, np.union1d(corners, ANGLES))
        random = generator(seed, "place")
        self._start, self._direction = random.uniform(0, TURN), 2 * random.randint(2) - 1
        self._centre = random.uniform(_NEAREST_EDGE, SIDE - _NEAREST_EDGE, 2)
        closed, widest = (self._points(self._bends, gap) for gap in (0, WIDEST_GAP))
        reach = np.vstack([closed, widest, widest[:1]])
        inwards = np.clip(0, MARGIN - reach.min(0), SIDE - MARGIN - reach.max(0))
        self._centre += inwards
        # A line round all that it covers with any gap. Flankers avoid it, so no gap moves them.
        self.reach = reach + inwards

    def lines(self, gap: float, dashes: float) -> list[np.ndarray]:
        """With no gap it is closed."""
        opening = self._curviness * OPEN_ARC * gap / WIDEST_GAP
        return [self._points(angles, gap) for angles in arcs(opening, dashes, self._bends)]

    def _points(self, angles: np.ndarray, gap: float) -> np.ndarray:
        radii = (1 - self._curviness) * self._polygon.radius(angles, gap) / DIAMETER
        if self._curviness:
            radii += self._curviness * _curve(self._seed).radius(angles)
        return self._centre + points_at(self._start + self._direction * angles, self._size * radii)


@lru_cache(maxsize=8)
def _curve(seed: int) -> Curve:
    return random_curve(generator(seed, "curve"))
