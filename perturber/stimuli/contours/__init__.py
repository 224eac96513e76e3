"""Closed and open contours, after Funke et al. 2021. A seed and a `Contour` give two twins."""

from perturber.stimuli.contours.drawing import draw, mask_of
from perturber.stimuli.contours.layout import Layout, layout_of
from perturber.stimuli.contours.sets import SETS, factors_of, sampled
from perturber.stimuli.contours.visibility import why_no_class
from perturber.stimuli.settings import CONTOUR_CLASSES as CLASSES
from perturber.stimuli.settings import Contour

__all__ = [
    "CLASSES",
    "SETS",
    "Contour",
    "Layout",
    "draw",
    "factors_of",
    "layout_of",
    "mask_of",
    "sampled",
    "why_no_class",
]
