"""Where the lines of a pair of twins lie, before any drawing."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from perturber.stimuli.contours.flankers import curvy_flanker, straight_flankers
from perturber.stimuli.contours.main_contour import MainContour
from perturber.stimuli.segments import segments_of
from perturber.stimuli.settings import Contour

Lines = list[np.ndarray]  # Each is N x 2 points, x and y, in the 256 px image.


@dataclass(frozen=True)
class Layout:
    """`twins` and `undashed` hold the main contour: the open one first, as in the classes."""

    twins: tuple[Lines, Lines]
    undashed: tuple[np.ndarray, np.ndarray]
    flankers: Lines
    curvy_flankers: Lines  # The dashes of a dashed one are among them.


@lru_cache(maxsize=8)
def layout_of(seed: int, settings: Contour) -> Layout:
    main = MainContour(seed, settings)
    avoided, curvy = segments_of(main.reach), []
    for index in range(-settings.dashed_flanker, settings.curvy_flankers):
        lines, outline = curvy_flanker(seed, index, index < 0, avoided)
        curvy += lines
        avoided = np.vstack([avoided, segments_of(outline)])
    (opened,), (closed,) = twins = main.lines(settings.gap, 0), main.lines(0, 0)
    if settings.dashes:
        twins = main.lines(settings.gap, settings.dashes), main.lines(0, settings.dashes)
    straight = straight_flankers(seed, settings.flankers, settings.flanker_asymmetry, avoided)
    return Layout(twins, (opened, closed), straight, curvy)
