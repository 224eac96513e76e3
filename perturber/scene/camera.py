"""The orbiting camera, under PyTorch3D's conventions: in view space +X is left, +Y up, +Z ahead.

The object is centred on the origin with radius 1, has +Y up, and faces +Z.
"""

import math
from dataclasses import dataclass

import numpy as np

from perturber.state import State

FIELD_OF_VIEW = math.radians(30)
FOCAL = 1 / math.tan(FIELD_OF_VIEW / 2)
NEAR = 0.02
FRAMING_DISTANCE = 1 / math.sin(FIELD_OF_VIEW / 2)
# The frame's width at the object, in the object's radii, at distance 1.
FRAME_WIDTH = 2 * FRAMING_DISTANCE / FOCAL


@dataclass(frozen=True, eq=False)
class Camera:
    eye: np.ndarray
    axes: np.ndarray  # The columns are left, up and ahead, in world space.

    def to_view(self, points: np.ndarray) -> np.ndarray:
        # Transposed, since NumPy is slow to broadcast along rows of three.
        return (self.axes.T @ points.T - (self.eye @ self.axes)[:, None]).T


def direction(azimuth: float, elevation: float) -> np.ndarray:
    """A unit vector from angles in degrees; azimuth 0 is +Z and 90 is +X."""
    around, above = np.radians([azimuth, elevation])
    level = np.cos(above)
    return np.array([np.sin(around) * level, np.sin(above), np.cos(around) * level], np.float32)


def camera_of(state: State) -> Camera:
    back = direction(state.yaw, state.pitch)
    level_right = direction(state.yaw + 90, 0)
    level_up = direction(state.yaw, state.pitch + 90)
    cos, sin = math.cos(math.radians(state.roll)), math.sin(math.radians(state.roll))
    right, up = cos * level_right + sin * level_up, cos * level_up - sin * level_right
    pan = (state.pan_x * right + state.pan_y * up) * FRAME_WIDTH
    eye = (back * FRAMING_DISTANCE - pan) * state.distance
    return Camera(eye, np.stack([-right, up, -back], axis=1))


def light_of(state: State) -> np.ndarray:
    """Towards the light. It orbits with the camera, as the background does."""
    return direction(state.yaw + state.light_azimuth, state.light_elevation)


def pixel_slopes(size: int) -> np.ndarray:
    """x / z of each column's centre in view space, which is also y / z of each row's."""
    return (1 - (2 * np.arange(size) + 1) / size) / FOCAL
