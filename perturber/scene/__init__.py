"""From a State to the picture of its scene, before any perturbation of the pixels."""

from perturber.scene.compose import SCENE_FACTORS, SCENES_VERSION, render_scene
from perturber.scene.frame import Frame

__all__ = ["SCENES_VERSION", "SCENE_FACTORS", "Frame", "render_scene"]
