"""A 3D object before a background: a built-in one, or the user's own mesh."""

import numpy as np

from perturber.disk import store
from perturber.scene import Frame, render_scene
from perturber.scene.camera import FOCAL, NEAR, camera_of
from perturber.scene.mesh import shape_of
from perturber.sources.source import Source
from perturber.state import OBJECTS, STIMULUS_FACTORS

_MORPHS = dict.fromkeys(("shape_morph", "texture_morph"), "your own mesh has no partner")
_OF_STIMULI = dict.fromkeys(STIMULUS_FACTORS, "there is no stimulus")
_SURFACE_POINTS = 400


class SceneSource(Source):
    has_mask = True

    def frame(self) -> Frame:
        return render_scene(self.state)

    def ignored_factors(self) -> dict[str, str]:
        return _OF_STIMULI if self.known_object else _OF_STIMULI | _MORPHS

    @property
    def caption(self) -> str:
        return f"{store.readable(self.state.object)} on {store.readable(self.state.background)}"

    @property
    def known_object(self) -> str | None:
        return self.state.object if self.state.object in OBJECTS else None

    def doubts(self) -> tuple[str, ...]:
        is_morphed = max(self.state.shape_morph, self.state.texture_morph) >= 0.5
        doubt = "A morphed object is still scored as what it was before."
        return (doubt,) if is_morphed and self.known_object else ()

    def share_in_view(self) -> float:
        state = self.state
        mesh = shape_of(state.object, state.shape_morph, state.up_axis)
        x, y, z = camera_of(state).to_view(*mesh.scatter(_SURFACE_POINTS, mesh.positions)).T
        return float(np.mean((z > NEAR) & (FOCAL * np.maximum(abs(x), abs(y)) < z)))
