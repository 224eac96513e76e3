"""Drawing a user's mesh: many materials, with alpha, in the same light as the built-in objects."""

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numba import njit

from perturber.scene.camera import FOCAL, Camera
from perturber.scene.lanes import in_lanes
from perturber.scene.lighting import lit, unit
from perturber.scene.mesh import OwnShape, Shape
from perturber.scene.own import Coat, OwnObject
from perturber.scene.own_surface import between, colour_at
from perturber.scene.raster import Fragments, rasterise
from perturber.scene.raster_builtin import Vector, corners_of, cross, dot, transformed, vector
from perturber.scene.shading import PLAIN_WHITE, SUPERSAMPLING, Look
from perturber.scene.texture import Volume, look_up, mix

_SEE_THROUGH_LAYERS = 8


class Layers(NamedTuple):
    """Solid faces are found apart, so that no number of panes or leaves can crowd them out."""

    solid: Fragments
    see_through: Fragments


def layers_of(renderer: str, shape: Shape, own: OwnObject, camera: Camera, size: int) -> Layers:
    vertices = transformed(shape.positions, camera.eye, camera.axes)

    def nearest(start: int, stop: int, layers: int) -> Fragments:
        faces, numbers = shape.faces[start:stop], None
        if own.one_sided[start:stop].any():
            faces, numbers = _not_turned_away(
                shape.positions, faces, own.one_sided[start:stop], camera.eye
            )
        if not len(faces):
            none = np.empty((size, size, 0, 3), np.float32)
            return Fragments(np.empty((size, size, 0), np.int32), none, none[..., 0].copy())
        found = rasterise(renderer, vertices, faces, size, layers)
        if start or numbers is not None:
            hit = found.face >= 0
            found.face[hit] = start + (
                found.face[hit] if numbers is None else numbers[found.face[hit]]
            )
        return found

    return Layers(
        nearest(0, own.solid, 1), nearest(own.solid, len(shape.faces), _SEE_THROUGH_LAYERS)
    )


@njit(cache=True, inline="always")
def _minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@njit(cache=True, inline="always")
def _times(a: Vector, scale: float) -> Vector:
    return a[0] * scale, a[1] * scale, a[2] * scale


@njit(cache=True, nogil=True)
def _not_turned_away(
    positions: np.ndarray, faces: np.ndarray, one_sided: np.ndarray, eye: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    kept, numbers, count = np.empty_like(faces), np.empty(len(faces), np.int32), 0
    origin = (eye[0], eye[1], eye[2])
    for index in range(len(faces)):
        a, b, c = corners_of(positions, faces, index)
        kept[count, 0], kept[count, 1], kept[count, 2] = vector(faces, index)
        numbers[count] = index
        towards = dot(cross(_minus(b, a), _minus(c, a)), _minus(origin, a)) >= 0
        count += towards or not one_sided[index]
    return kept[:count], numbers[:count]


def shade_own(
    layers: Layers, shape: OwnShape, own: OwnObject, blur: Volume, camera: Camera, look: Look
) -> tuple[np.ndarray, np.ndarray]:
    """Colour in 0..255, multiplied by coverage, and coverage in 0..1, averaged over samples."""
    fine = len(layers.solid.face)
    picture = np.zeros((fine // SUPERSAMPLING, fine // SUPERSAMPLING, 4), np.float32)
    # The eye, and how a ray of depth 1 changes from one sample to the next, across and down.
    optics = np.vstack([camera.eye, camera.axes.T[:2] * (2 / FOCAL / fine)]).astype(float)
    geometry = shape.positions, shape.faces, shape.turn
    in_lanes(partial(_shade, layers, *geometry, own.coat, blur, optics, look, picture))
    return cv2.cvtColor(picture, cv2.COLOR_RGBA2RGB), cv2.extractChannel(picture, 3)


@njit(cache=True, inline="always")
def _texels_spanned(
    step: Vector, ray: Vector, edges: tuple[Vector, Vector], facing: Vector, us: Vector, vs: Vector
) -> float:
    """Squared. `step` leads to the next sample at this depth, and `ray` on to the face's plane."""
    on_face = _minus(step, _times(ray, dot(step, facing) / dot(ray, facing)))
    b = dot(cross(on_face, edges[1]), facing) / dot(facing, facing)
    c = dot(cross(edges[0], on_face), facing) / dot(facing, facing)
    return dot((-b - c, b, c), us) ** 2 + dot((-b - c, b, c), vs) ** 2


@njit(cache=True, inline="always")
def _of_corners(corners: np.ndarray, face: int, at: int, scale: float) -> Vector:
    return _times((corners[face, 0, at], corners[face, 1, at], corners[face, 2, at]), scale)


# Not all of fast maths: a face seen edge-on gives infinities.
@njit(cache=True, nogil=True, error_model="numpy", fastmath={"arcp", "contract", "reassoc", "nsz"})
def _shade(
    layers: Layers,
    positions: np.ndarray,
    faces: np.ndarray,
    turn: np.ndarray,
    coat: Coat,
    blur: Volume,
    optics: np.ndarray,
    look: Look,
    picture: np.ndarray,
    lane: int,
    lanes: int,
) -> None:
    """Each sample's layers from front to back, down to the first solid one."""
    corners, finish_of, finishes, (texels, levels) = coat
    (solid, solid_weights, solid_depth), (panes, pane_weights, pane_depth) = layers
    cells, origin, spacing, blur_share = blur
    eye, across, down = vector(optics, 0), vector(optics, 1), vector(optics, 2)
    light = (float(look.light[0]), float(look.light[1]), float(look.light[2]))
    to_x, to_y, to_z = vector(turn.T, 0), vector(turn.T, 1), vector(turn.T, 2)
    for row in range(len(solid)):
        if row // SUPERSAMPLING % lanes != lane:
            continue
        for column in range(len(solid)):
            has_solid = solid.shape[2] > 0 and solid[row, column, 0] >= 0
            farthest = solid_depth[row, column, 0] if has_solid else np.inf
            count = 0
            while (
                count < panes.shape[2] and 0 < pane_depth[row, column, count] <= farthest * 1.00001
            ):
                count += 1
            unhidden, last_depth, last_finish = 1.0, 0.0, -1
            for layer in range(count + has_solid):
                if layer < count:
                    face, depth = panes[row, column, layer], pane_depth[row, column, layer]
                    first, second = (
                        pane_weights[row, column, layer, 0],
                        pane_weights[row, column, layer, 1],
                    )
                else:
                    face, depth = solid[row, column, 0], solid_depth[row, column, 0]
                    first, second = (
                        solid_weights[row, column, 0, 0],
                        solid_weights[row, column, 0, 1],
                    )
                # A sample on an edge meets both its faces, and must not be darkened twice.
                if finish_of[face] == last_finish and depth <= last_depth * 1.000001:
                    continue
                weights = (float(first), float(second), 1.0 - first - second)
                a, b, c = corners_of(positions, faces, face)
                a, b, c = _times(a, 1.0), _times(b, 1.0), _times(c, 1.0)
                edges = _minus(b, a), _minus(c, a)
                point = _minus(
                    _minus(a, _times(edges[0], -weights[1])), _times(edges[1], -weights[2])
                )
                ray, facing = _minus(point, eye), cross(edges[0], edges[1])

                finish, level = finishes[finish_of[face]], 0.0
                if finish["levels"]:
                    us = _of_corners(corners, face, 3, levels[finish["first_level"], 1] * 1.0)
                    vs = _of_corners(corners, face, 4, levels[finish["first_level"], 2] * 1.0)
                    span = 1.0
                    for step in (across, down):
                        wide = _texels_spanned(_times(step, depth), ray, edges, facing, us, vs)
                        span = wide if wide > span else span
                    level = 0.5 * math.log2(np.float32(span))
                red, green, blue, alpha = colour_at(
                    corners, texels, levels, finish, face, weights, level
                )
                if alpha <= 0:
                    continue
                surface = (red, green, blue, finish["gloss"])
                if blur_share > 0:
                    x, y, z = _times(_minus(point, (origin[0], origin[1], origin[2])), 1 / spacing)
                    red, green, blue, present = look_up(cells, x, y, z)
                    if present > 1e-6:  # A speck may have caught none of the blur's samples.
                        soft = (red / present, green / present, blue / present, surface[3])
                        surface = mix(surface, soft, blur_share)

                given = (
                    between(corners, face, 0, weights),
                    between(corners, face, 1, weights),
                    between(corners, face, 2, weights),
                )
                normal = (dot(given, to_x), dot(given, to_y), dot(given, to_z))
                if dot(normal, normal) == 0:
                    normal = facing
                # Towards the side that is seen, whichever way the face is wound.
                side = -1.0 if dot(normal, facing) * dot(ray, facing) > 0 else 1.0
                normal = _times(normal, side / math.sqrt(dot(normal, normal) + 1e-300))
                plain = mix(PLAIN_WHITE, surface, look.texture)
                in_light = lit(plain, normal, unit(-ray[0], -ray[1], -ray[2]), light, 1.0)
                colour = mix(plain, in_light, look.lighting)

                share = unhidden * alpha / SUPERSAMPLING**2
                top, left = row // SUPERSAMPLING, column // SUPERSAMPLING
                for channel in range(3):
                    picture[top, left, channel] += share * colour[channel]
                picture[top, left, 3] += share
                unhidden *= 1 - alpha
                last_depth, last_finish = depth, finish_of[face]
                if unhidden <= 0:
                    break
