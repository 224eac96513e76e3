"""The object, its shadow and the background, each drawn only when its own factors change."""

from functools import lru_cache

import cv2
import numpy as np

from perturber.disk import store
from perturber.images import FRAME_SIZE, to_bytes
from perturber.scene.background import background_of
from perturber.scene.camera import FRAME_WIDTH, camera_of, light_of
from perturber.scene.frame import Frame
from perturber.scene.mesh import Mesh, mesh_of, own_shape, shape_of
from perturber.scene.own import own_object
from perturber.scene.own_layers import Layers, layers_of
from perturber.scene.own_shading import shade_own
from perturber.scene.own_surface import own_blurred
from perturber.scene.raster import Fragments, rasterise
from perturber.scene.shading import SUPERSAMPLING, Look, shade
from perturber.scene.shadow import shadow_of
from perturber.scene.texture import blurred, texture_of
from perturber.state import State, factors_in, only

# Raise it whenever a change to the objects, stimuli, backgrounds or shading changes any pixels.
SCENES_VERSION = 1
_SCENE_GROUPS = (
    "Source",
    "Camera",
    "Object",
    "Light",
    "Contour",
    "Flankers",
    "Lines",
    "Background",
)
SCENE_FACTORS = tuple(name for name in factors_in(*_SCENE_GROUPS) if name != "truth")

_GEOMETRY = ("object", "up_axis", "shape_morph", *factors_in("Camera"))
_LIGHT_DIRECTION = ("light_azimuth", "light_elevation")
_SURFACE = (*_GEOMETRY, *_LIGHT_DIRECTION, *factors_in("Object"), "renderer", "lighting")


def render_scene(state: State, size: int = FRAME_SIZE) -> Frame:
    draw = _own_object if store.is_reference(state.object) else _object
    colour, coverage = draw(only(state, _SURFACE), size)
    showing = 1 - coverage
    if darkness := state.shadow * state.lighting:
        showing *= 1 - darkness * _shadow(only(state, _GEOMETRY + _LIGHT_DIRECTION), size)
    background = background_of(only(state, factors_in("Background")), size)
    pixels = colour + background * cv2.cvtColor(showing, cv2.COLOR_GRAY2RGB)
    return Frame(to_bytes(pixels), to_bytes(coverage * 255))


def _mesh(state: State) -> Mesh:
    return mesh_of(state.object, state.shape_morph, state.up_axis)


@lru_cache(maxsize=2)
def _fragments(state: State, size: int) -> Fragments:
    mesh = _mesh(state)
    vertices = camera_of(state).to_view(mesh.positions)
    return rasterise(state.renderer, vertices, mesh.faces, size * SUPERSAMPLING)


@lru_cache(maxsize=4)
def _object(state: State, size: int) -> tuple[np.ndarray, np.ndarray]:
    mesh, texture = _mesh(state), texture_of(state.object, state.texture_morph)
    blur = blurred(mesh, texture, state.texture_blur * FRAME_WIDTH / FRAME_SIZE)
    fragments = _fragments(only(state, (*_GEOMETRY, "renderer")), size)
    look = Look(state.texture, state.lighting, light_of(state))
    return shade(fragments, mesh, texture.mipmap, blur, camera_of(state), look)


@lru_cache(maxsize=2)
def _layers(state: State, size: int) -> Layers:
    shape, own = own_shape(state.object, state.up_axis), own_object(state.object)
    return layers_of(state.renderer, shape, own, camera_of(state), size * SUPERSAMPLING)


@lru_cache(maxsize=4)
def _own_object(state: State, size: int) -> tuple[np.ndarray, np.ndarray]:
    shape, own = own_shape(state.object, state.up_axis), own_object(state.object)
    blur = own_blurred(shape, own, state.texture_blur * FRAME_WIDTH / FRAME_SIZE)
    layers = _layers(only(state, (*_GEOMETRY, "renderer")), size)
    look = Look(state.texture, state.lighting, light_of(state))
    return shade_own(layers, shape, own, blur, camera_of(state), look)


@lru_cache(maxsize=4)
def _shadow(state: State, size: int) -> np.ndarray:
    shape = shape_of(state.object, state.shape_morph, state.up_axis)
    return shadow_of(shape, camera_of(state), light_of(state), size)
