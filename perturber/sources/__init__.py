"""Where a frame comes from, before any perturbation of its pixels."""

from perturber.sources.photo import PhotoSource
from perturber.sources.scene import SceneSource
from perturber.sources.source import Source
from perturber.sources.stimulus import ContourSource, SvrtSource
from perturber.state import State
from perturber.stimuli.settings import CONTOUR

__all__ = ["Source", "source_of"]


def source_of(state: State) -> Source:
    if state.photo:
        return PhotoSource(state)
    if state.stimulus == "none":
        return SceneSource(state)
    return ContourSource(state) if state.stimulus == CONTOUR else SvrtSource(state)
