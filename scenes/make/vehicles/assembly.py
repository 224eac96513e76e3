"""Join two vehicles' parts into one mesh with two shapes, and paint it twice."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scenes.make.arrays import Floats, Ints, face_normals, unit, vertex_normals
from scenes.make.atlas import Texels
from scenes.make.noise import fractal
from scenes.make.paint import mix, smoothstep

from .drawing import Coat
from .solids import Part, Span, fitted

# Charts are scaled by these, or else by 1. A patch with nothing drawn on it needs few texels.
_DETAIL = {"headlamps": 1.5, "tyres": 0.5, "bumper": 0.7}
_PLAIN = 0.15
_SMALLEST_CHART = 0.005  # In vehicle lengths: a few texels, so that every chart holds some.


@dataclass(frozen=True)
class Vehicle:
    length: float
    parts: Mapping[str, Part]
    stowage: Mapping[str, tuple[Span, Span, Span]]  # Hiding places for the other one's extra parts.
    coats: Mapping[str, Coat]


@dataclass(frozen=True, eq=False)
class Assembly:
    """Shared faces and flat charts, with each vehicle's positions (in its lengths) and normals."""

    faces: Ints
    flat: Floats
    part: np.ndarray  # The name of each vertex's part.
    facing: np.ndarray
    positions: dict[str, Floats]
    normals: dict[str, Floats]


def assemble(vehicles: Mapping[str, Vehicle]) -> Assembly:
    owned = {name: part for each in vehicles.values() for name, part in each.parts.items()}
    faces: list[Ints] = []
    flat: list[Floats] = []
    labels: list[tuple[str, str]] = []
    shapes: list[Floats] = []
    for name, original in owned.items():
        forms = [
            each.parts.get(name) or fitted(original, *each.stowage[name])
            for each in vehicles.values()
        ]
        for patches in zip(*forms, strict=True):
            grids = np.array(
                [
                    patch.points / each.length
                    for patch, each in zip(patches, vehicles.values(), strict=True)
                ]
            )
            rows, columns = grids.shape[1:3]
            drawn = any(each.coats[name].is_drawn(patches[0].facing) for each in vehicles.values())
            detail = _DETAIL.get(name, 1) if drawn else _PLAIN
            faces.append(_triangles(rows, columns) + len(labels))
            # The packer joins charts that share a corner, so no two start at the same place.
            flat.append(_chart(grids, detail) + 0.00123 * len(flat))
            labels += [(name, patches[0].facing)] * (rows * columns)
            shapes.append(grids.reshape(len(vehicles), -1, 3))

    positions = dict(zip(vehicles, np.concatenate(shapes, axis=1), strict=True))
    joined = np.vstack(faces)
    # A lathe's poles leave faces with no area.
    areas = [np.linalg.norm(face_normals(each, joined), axis=1) for each in positions.values()]
    joined = joined[np.max(areas, axis=0) > 1e-14]
    part, facing = np.array(labels).T
    normals = {name: _smooth_normals(each, joined, part) for name, each in positions.items()}
    return Assembly(joined, np.vstack(flat), part, facing, positions, normals)


def paint(
    wearer: str, vehicles: Mapping[str, Vehicle], mesh: Assembly, source: Ints, texels: Texels
) -> Floats:
    """Colour and gloss for each texel. `source` maps the atlas's vertices to the mesh's."""
    points = {name: texels.interpolate(each[source]) for name, each in mesh.positions.items()}
    normals = unit(texels.interpolate(mesh.normals[wearer][source]))
    groups, group_of = np.unique([mesh.part, mesh.facing], axis=1, return_inverse=True)
    group_of = group_of.ravel()[source[texels.corners[:, 0]]]
    painted = np.zeros((len(normals), 4))
    for group, (part, facing) in enumerate(groups.T):
        coat, chosen = vehicles[wearer].coats[part], group_of == group
        on = coat.on or wearer
        painted[chosen] = coat.paint(
            facing, points[on][chosen] * vehicles[on].length, normals[chosen]
        )
    return _weathered(painted, points[wearer])


def _weathered(painted: Floats, points: Floats) -> Floats:
    """Road dust low down, and the slight unevenness of real paint."""
    streaks = fractal(points, (40, 40, 14), seed=1)
    dust = smoothstep(0.13, 0.02, points[:, 1]) * np.clip(0.08 + 0.025 * streaks, 0, 1)
    return mix(painted, (0.36, 0.33, 0.29, 0), dust) * (1 + 0.01 * streaks[:, None])


def _triangles(rows: int, columns: int) -> Ints:
    index = np.arange(rows * columns).reshape(rows, columns)
    quads = np.dstack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]])
    return quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def _chart(grids: Floats, detail: float) -> Floats:
    """Flatten a patch to a rectangle, spacing its rulings as on whichever vehicle is the wider."""
    rulings = []
    for axis in (1, 2):
        gaps = np.linalg.norm(np.diff(grids, axis=axis), axis=-1).mean(axis=3 - axis).max(axis=0)
        distances = np.cumsum([0, *gaps]) * detail
        rulings.append(distances * max(1, _SMALLEST_CHART / distances[-1]))
    return np.dstack(np.meshgrid(*rulings, indexing="ij")).reshape(-1, 2)


def _smooth_normals(positions: Floats, faces: Ints, part: np.ndarray) -> Floats:
    """Normals that run on across the seams between one part's patches."""
    part_number = np.unique(part, return_inverse=True)[1]
    keys = np.column_stack([np.rint(positions * 1e7).astype(int), part_number])
    _, first, welded = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    welded = welded.ravel()
    return vertex_normals(positions[first], welded[faces])[welded]
