"""The colour scale of each neuron's map."""

import numpy as np

from perturber.errors import note
from perturber.nets.runner import Runner
from perturber.pipeline import frame_of
from perturber.state import State
from perturber.stimuli.settings import CONTOUR, classes_of
from perturber.tasks import Task

# A neuron's colours are scaled by its responses to these, and so never move with the frame.
CALIBRATION = (
    State(object="dog", background="grass"),
    State(object="cat", background="room", yaw=-20),
    State(object="firetruck", background="street", yaw=-50),
    State(object="racecar", background="beach"),
    State(object="dog", background="snow", yaw=-10, distance=0.7),
    State(object="cat", background="forest", yaw=80, hue=180),
)


def calibration_for(task: Task) -> tuple[State, ...]:
    """Frames like those that the model will see. One for stimuli responds wildly to a scene."""
    for stimulus in (CONTOUR, "svrt-1"):
        if tuple(getattr(task, "labels", ())) == classes_of(stimulus):
            return tuple(
                State(stimulus=stimulus, stimulus_seed=seed, stimulus_class=seed % 2)
                for seed in range(len(CALIBRATION))
            )
    return CALIBRATION


def scales_of(base: Runner, layer: str) -> np.ndarray:
    """For each channel, the magnitude that is shown in full colour."""
    frames = (frame_of(state).pixels for state in calibration_for(base.task))
    peaks = [np.abs(base(frame).maps[layer]).max(axis=(1, 2)) for frame in frames]
    if not (are_numbers := np.isfinite(peaks)).all():
        note(
            f"In {layer}, {base.name} gives responses that are not numbers on the frames that set "
            "its colour scales. The scales leave those out."
        )
    scales = np.where(are_numbers, peaks, 0).max(axis=0)
    # A channel that these frames leave silent must not blaze at a rounding error.
    return np.maximum(scales, 0.05 * np.median(scales) + 1e-12)
