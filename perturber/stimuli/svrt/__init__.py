"""The 23 problems of the Synthetic Visual Reasoning Test, after Fleuret et al. 2011."""

from perturber.stimuli.svrt.drawing import draw, mask_of
from perturber.stimuli.svrt.placing import SIDE
from perturber.stimuli.svrt.problems import PROBLEMS, SAME_DIFFERENT, layout_of

__all__ = ["PROBLEMS", "SAME_DIFFERENT", "SIDE", "draw", "layout_of", "mask_of"]
