"""A curvy contour: a circle with two sine waves on its radius. Also the arcs of a dashed one."""

from typing import NamedTuple

import numpy as np

from perturber.stimuli.contours.plane import TURN

OPEN_ARC = np.pi / 3
ANGLES = np.linspace(0, TURN, 241)
_BASE_RADIUS = 128
_DASHES = 20
_LEAST_OPENING = 0.3  # Of the diameter. Deep between two lobes the missing arc would hardly show.


class Curve(NamedTuple):
    """It is 1 across at its widest."""

    frequencies: np.ndarray
    amplitudes: np.ndarray
    phases: np.ndarray
    scale: float = 1

    def radius(self, angles: np.ndarray) -> np.ndarray:
        waves = np.sin(self.frequencies * (angles[:, None] + self.phases))
        return self.scale * (_BASE_RADIUS + waves @ self.amplitudes)

    def span(self, angles: np.ndarray) -> float:
        """The greatest distance between its points at these angles."""
        points = self.radius(angles) * np.exp(1j * angles)
        return float(abs(points[:, None] - points).max())


def random_curve(random: np.random.RandomState) -> Curve:
    while True:
        curve = Curve(random.randint(1, 7, 2), random.uniform(15, 45, 2), random.random(2) * TURN)
        diameter = curve.span(ANGLES[::2])
        if curve.span(np.array([-OPEN_ARC, OPEN_ARC]) / 2) >= _LEAST_OPENING * diameter:
            return curve._replace(scale=1 / diameter)


def arcs(opening: float, dashes: float, through: np.ndarray) -> list[np.ndarray]:
    """The angles along each drawn part of a line that bends at `through`.

    It lacks the angle `opening` about 0, and the share `dashes` of its turn in 20 even parts.
    """
    first, last = opening / 2, TURN - opening / 2
    spans = [(first, last)]
    if dashes:
        step = TURN / _DASHES
        reach = step * (1 - dashes) / 2
        middles = step * np.arange(_DASHES + 1)
        spans = [(max(middle - reach, first), min(middle + reach, last)) for middle in middles]
    return [
        np.concatenate([[start], through[(through > start) & (through < end)], [end]])
        for start, end in spans
        if start < end
    ]
