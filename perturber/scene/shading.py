"""The one shader behind both rasterisers: from fragments to the object's colour and coverage."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from perturber.scene.camera import FOCAL, Camera
from perturber.scene.mesh import Mesh
from perturber.scene.raster import Fragments
from perturber.scene.raster_builtin import Vector, cross, dot, to_pixel_space, vector
from perturber.scene.texture import MipMap, Rgba, Volume, look_up, mix, trilinear

SUPERSAMPLING = 2
_PLAIN_WHITE = (255.0, 255.0, 255.0, 25.0)
# Daylight, in linear RGB.
_SUN = (0.80, 0.76, 0.68)
_SKY = (0.50, 0.53, 0.58)
_GROUND = (0.27, 0.26, 0.22)


class Look(NamedTuple):
    texture: float
    lighting: float
    light: np.ndarray


def shade(
    fragments: Fragments, mesh: Mesh, mipmap: MipMap, blur: Volume, camera: Camera, look: Look
) -> tuple[np.ndarray, np.ndarray]:
    """Colour in 0..255, multiplied by coverage, and coverage in 0..1, averaged over samples."""
    fine = len(fragments.face)
    size = fine // SUPERSAMPLING
    colour, coverage = np.zeros((size, size, 3), np.float32), np.zeros((size, size), np.float32)
    points = to_pixel_space(camera.to_view(mesh.positions), fine, FOCAL)
    texel_uv = mesh.uv * mipmap.levels[0, 1:].astype(np.float32)
    slopes = _face_slopes(points, texel_uv, mesh.faces)
    # One row a vertex keeps what a sample reads side by side in memory.
    corners = np.column_stack([mesh.positions, mesh.normals, mesh.uv, mesh.openness])
    _shade(fragments, corners, mesh.faces, slopes, mipmap, blur, camera.eye, look, colour, coverage)
    return colour, coverage


@njit(cache=True, nogil=True, error_model="numpy")
def _face_slopes(points: np.ndarray, uv: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """How 1/z, u/z and v/z change along a row and down a column, and +1 or -1 for the side seen."""
    slopes = np.empty((len(faces), 7), np.float32)
    for index in range(len(faces)):
        i, j, k = faces[index, 0], faces[index, 1], faces[index, 2]
        a, b, c = vector(points, i), vector(points, j), vector(points, k)
        edge_a, edge_b, edge_c = cross(b, c), cross(c, a), cross(a, b)
        volume = dot(a, edge_a)
        scale = 1 / volume if volume else 0.0
        for axis in range(2):
            change = (edge_a[axis] * scale, edge_b[axis] * scale, edge_c[axis] * scale)
            slopes[index, 3 * axis] = change[0] + change[1] + change[2]
            slopes[index, 3 * axis + 1] = dot(change, (uv[i, 0], uv[j, 0], uv[k, 0]))
            slopes[index, 3 * axis + 2] = dot(change, (uv[i, 1], uv[j, 1], uv[k, 1]))
        slopes[index, 6] = 1 if volume < 0 else -1
    return slopes


@njit(cache=True, inline="always")
def _mip_level(slopes: np.ndarray, face: int, u: float, v: float, z: float) -> float:
    """log2 of the texels that one sample spans, by the quotient rule on (u/z) / (1/z)."""
    widest = 1.0
    for at in (0, 3):
        du = z * (slopes[face, at + 1] - u * slopes[face, at])
        dv = z * (slopes[face, at + 2] - v * slopes[face, at])
        widest = max(widest, du * du + dv * dv)
    return 0.5 * math.log2(np.float32(widest))


@njit(cache=True, inline="always")
def _unit(x: float, y: float, z: float) -> Vector:
    scale = 1 / math.sqrt(x * x + y * y + z * z + 1e-20)
    return x * scale, y * scale, z * scale


@njit(cache=True, inline="always")
def _lit(surface: Rgba, normal: Vector, view: Vector, light: Vector, openness: float) -> Rgba:
    """Sun, sky and ground light, a Blinn highlight and the sky's reflection, at a gamma of 2."""
    gloss = surface[3] / 255
    sun = max(dot(normal, light) + 0.1, 0.0) / 1.1 * openness
    skyward = 0.5 + 0.5 * normal[1]
    halfway = _unit(light[0] + view[0], light[1] + view[1], light[2] + view[2])
    highlight = max(dot(normal, halfway), 0.0) ** 8
    highlight = (0.7 * gloss * highlight**6 + 0.012 * highlight) * min(4 * sun, 1.0)
    facing = min(abs(dot(normal, view)), 1.0)
    horizon = min(max((2 * facing * normal[1] - view[1]) * 6 + 0.4, 0.15), 1.0)
    mirrored = gloss * (0.06 + 0.7 * (1 - facing) ** 4) * horizon * openness

    def channel(level: float, sun_tint: float, sky: float, ground: float) -> float:
        diffuse = sun * sun_tint + openness * (ground + (sky - ground) * skyward)
        linear = (level / 255) ** 2 * diffuse + highlight + mirrored * sky
        if linear > 0.7:  # A soft shoulder, so that a white object keeps its form in the sun.
            linear = 1 - 0.09 / (linear - 0.4)
        return 255 * math.sqrt(linear)

    return (
        channel(surface[0], _SUN[0], _SKY[0], _GROUND[0]),
        channel(surface[1], _SUN[1], _SKY[1], _GROUND[1]),
        channel(surface[2], _SUN[2], _SKY[2], _GROUND[2]),
        surface[3],
    )


@njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
def _shade(
    fragments: Fragments,
    corners: np.ndarray,
    faces: np.ndarray,
    slopes: np.ndarray,
    mipmap: MipMap,
    blur: Volume,
    eye: np.ndarray,
    look: Look,
    colour: np.ndarray,
    coverage: np.ndarray,
) -> None:
    face_at, weights_at, depth_at = fragments
    texels, levels = mipmap
    cells, origin, spacing, blur_share = blur
    light = (float(look.light[0]), float(look.light[1]), float(look.light[2]))
    share = 1 / SUPERSAMPLING**2
    at = np.empty(corners.shape[1], np.float32)
    for row in range(len(face_at)):
        for column in range(len(face_at)):
            face = face_at[row, column, 0]
            if face < 0:
                continue
            i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
            a, b = weights_at[row, column, 0, 0], weights_at[row, column, 0, 1]
            for n in range(9):
                at[n] = a * corners[i, n] + b * corners[j, n] + (1 - a - b) * corners[k, n]
            x, y, z, u, v, openness = at[0], at[1], at[2], at[6], at[7], at[8]

            surface = _PLAIN_WHITE
            if blur_share < 1:
                depth = depth_at[row, column, 0]
                level = _mip_level(slopes, face, u * levels[0, 1], v * levels[0, 2], depth)
                surface = trilinear(texels, levels, u, v, level)
            if blur_share > 0:
                cell = (
                    (x - origin[0]) / spacing,
                    (y - origin[1]) / spacing,
                    (z - origin[2]) / spacing,
                )
                surface = mix(surface, look_up(cells, cell[0], cell[1], cell[2]), blur_share)
            surface = mix(_PLAIN_WHITE, surface, look.texture)

            side = slopes[face, 6]
            normal = _unit(side * at[3], side * at[4], side * at[5])
            view = _unit(eye[0] - x, eye[1] - y, eye[2] - z)
            lit = _lit(surface, normal, view, light, max(openness, 0.0))
            shaded = mix(surface, lit, look.lighting)
            top, left = row // SUPERSAMPLING, column // SUPERSAMPLING
            colour[top, left, 0] += share * shaded[0]
            colour[top, left, 1] += share * shaded[1]
            colour[top, left, 2] += share * shaded[2]
            coverage[top, left] += share
