"""Whether a frame still shows its object, so that losing it counts against a model."""

import numpy as np

from perturber.pipeline import frame_of, mask_after, object_mask
from perturber.scene import SCENE_FACTORS, Frame
from perturber.sources import source_of
from perturber.state import DEFAULT, State, factors_in, only, plugin_amounts

_LEAST_SHOWN = 0.5  # Of the object.
_LEAST_OF_A_STIMULUS = 0.95  # Any part of it may decide its class.
_LEAST_AREA = 0.01  # Of the frame.
_LEAST_CONTRAST = 12  # Grey levels.
_NOISE_BORNE = 4  # Times the contrast.
# Takes the object and its shadow out of the frame. Their look goes too, so that many states share
# one empty scene.
_AWAY = {name: getattr(DEFAULT, name) for name in factors_in("Camera", "Object", "Light")} | {
    "distance": 5.0,
    "pan_x": 1.0,
    "pan_y": 1.0,
}


def is_visible(state: State) -> bool:
    """Where the source has no mask, as on a photo, the whole frame stands for the object."""
    least_contrast = max(_LEAST_CONTRAST, 255 * state.noise / _NOISE_BORNE)
    frame, source = frame_of(state), source_of(state)
    if not source.has_mask:
        quiet = frame_of(state.model_copy(update={"noise": 0.0})).pixels
        contrast = np.sqrt(quiet.var(axis=(0, 1)).mean())
        shown = (1 - state.occluder_size**2) * _share_of_picture_in_view(frame, state)
        return bool(shown >= _LEAST_SHOWN and contrast >= least_contrast)
    covered = object_mask(state) > 127
    if not covered.any() or (covered.mean() < _LEAST_AREA and not source.classes):
        return False
    whole = frame_of(only(state, SCENE_FACTORS)).mask.sum() * state.zoom**2
    unhidden = frame.mask.sum() / whole
    if source.classes:
        levels = frame_of(state.model_copy(update={"noise": 0.0})).pixels[covered].mean(1)
        contrast = np.ptp(np.percentile(levels, [1, 99]))  # The lines are few of those pixels.
        return bool(unhidden >= _LEAST_OF_A_STIMULUS and contrast >= least_contrast)
    empty = frame_of(state.model_copy(update=_AWAY)).pixels
    contrast = np.sqrt(np.mean((frame.pixels[covered] - empty[covered].astype(float)) ** 2))
    return bool(unhidden * source.share_in_view() >= _LEAST_SHOWN and contrast >= least_contrast)


def _share_of_picture_in_view(frame: Frame, state: State) -> float:
    moving = only(state, [*factors_in("Picture"), *plugin_amounts(state), "seed"])
    shown = mask_after(np.full_like(frame.mask, 255), moving, has_mask=False)
    return float(shown.mean()) / 255 / state.zoom**2
