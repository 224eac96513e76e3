"""The 28 views of Sietzen et al. (2021). They give the yaws; the other values are ours."""

from itertools import product

import numpy as np

from perturber.sources import source_of
from perturber.state import State

YAWS = tuple(np.linspace(-70, 70, 7).tolist())
VIEWS = [
    {"yaw": yaw, "pitch": pitch, "distance": distance}
    for pitch, distance, yaw in product((5, 22), (1, 1.3), YAWS)
]


def view_name(state: State) -> str:
    """Such as "dog on grass, yaw 70, pitch 5, distance 1"."""
    if source_of(state).classes:
        return source_of(state).caption
    morphs = [name for name in ("shape_morph", "texture_morph") if getattr(state, name)]
    others = [f"{name} {getattr(state, name):g}" for name in ("pitch", "distance", *morphs)]
    return ", ".join([source_of(state).caption, f"yaw {state.yaw:.3g}", *others])
