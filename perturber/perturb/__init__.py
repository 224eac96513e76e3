"""Perturbations of the pixels. Each takes a Frame, and the factors that its parameters name."""

from collections.abc import Callable

from perturber.perturb import colour, frequency, overlay, shader, spatial
from perturber.scene import Frame

# The order in which they apply.
STACK: tuple[Callable[..., Frame], ...] = (
    colour.adjust,
    shader.apply,
    frequency.reweigh,
    spatial.shuffle,
    spatial.occlude,
    spatial.add_noise,
    overlay.fade_image,
    overlay.add,
)
