"""PLY, with colours on its vertices or its faces, or with MeshLab's textures."""

import numpy as np

from perturber.errors import PerturberError
from perturber.meshes.parts import PLAIN_GREY, Material, Part, as_rgba, check_triangles, from_top
from perturber.meshes.ply_records import Column, Records
from perturber.meshes.polygons import triangulate
from perturber.meshes.source import Source

_COLOURS = ("red green blue alpha", "red green blue", "diffuse_red diffuse_green diffuse_blue")
_UV = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")


def read(source: Source) -> list[Part]:
    records = Records(source.data)
    check_triangles(records.counts.get("face", 0), source.name)
    if not records.counts.get("face"):
        if records.counts.get("tristrips"):
            raise PerturberError(f"{source.name} holds triangle strips. Export it with faces.")
        return []
    tables = dict(records.tables())
    vertex, face = tables["vertex"], tables["face"]
    indices, sizes = face.get("vertex_index") or face["vertex_indices"]
    check_triangles(int((sizes - 2).clip(0).sum()), source.name)
    points = np.column_stack([vertex[axis].values for axis in "xyz"]).astype(float)
    if indices.min() < 0 or indices.max() >= len(points):
        raise ValueError(f"a face names a vertex that is not among its {len(points)}")
    triangles = triangulate(points[indices], sizes)
    corners, polygons = indices[triangles], np.repeat(np.arange(len(sizes)), sizes)[triangles]

    def at_corners(*names: str) -> np.ndarray | None:
        for table, rows in ((vertex, corners), (face, polygons)):
            if (found := _first_of(table, names)) is not None:
                return found[rows]
        return None

    colours, normals, uv = (
        _as_colours(at_corners(*_COLOURS)),
        at_corners("nx ny nz"),
        at_corners(*_UV),
    )
    if "texcoord" in face and len(face["texcoord"].values) == 2 * len(indices):
        uv = face["texcoord"].values.reshape(-1, 2)[triangles]
    files = [
        line[12:].strip() for line in records.comments if line.lower().startswith("texturefile")
    ]
    numbers = face["texnumber"].values[polygons[:, 0]] if "texnumber" in face else np.zeros(1, int)
    parts = []
    for number in np.unique(numbers):
        own = np.broadcast_to(numbers == number, len(corners))
        texture = source.texture(files[number]) if 0 <= number < len(files) else None
        own_uv = None if uv is None or texture is None else from_top(uv[own])
        plain = np.array(PLAIN_GREY) if colours is None else colours[own]
        parts.append(
            Part(
                Material(texture, blend=True),
                points[corners[own]],
                plain if own_uv is None else np.ones(4),
                own_uv,
                None if normals is None else normals[own],
            )
        )
    return parts


def _first_of(table: dict[str, Column], spellings: tuple[str, ...]) -> np.ndarray | None:
    for names in map(str.split, spellings):
        if all(name in table for name in names):
            return np.column_stack([table[name].values for name in names])
    return None


def _as_colours(levels: np.ndarray | None) -> np.ndarray | None:
    if levels is None:
        return None
    full = 65535 if levels.dtype == np.uint16 else 255
    colours = as_rgba(
        levels / np.float32(1 if levels.dtype.kind == "f" and levels.max() < 1.5 else full)
    )
    if not colours[..., 3].any():  # Some scanners write an alpha that they never set.
        colours[..., 3] = 1
    return colours
