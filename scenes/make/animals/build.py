"""From anatomies and coats to finished objects."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenes.make.animals import strands, surface
from scenes.make.animals.anatomy import Anatomy
from scenes.make.animals.animal import Animal
from scenes.make.animals.fur import Fur
from scenes.make.animals.skin import Skin
from scenes.make.arrays import Floats, Ints, face_normals, unit, vertex_normals
from scenes.make.atlas import Atlas, Texels, unwrap
from scenes.make.glb import write_glb
from scenes.make.occlusion import ambient_occlusion
from scenes.make.paint import smoothstep

_UNIT = 100  # anatomies are measured in hundredths
_FACE_MAGNIFICATION = 1.8  # the face is what people zoom in on, so it gets finer texels


@dataclass(frozen=True)
class Template:
    """All that two animals share, laid out on the creature half-way between them."""

    anatomy: Anatomy
    vertices: Floats
    faces: Ints
    atlas: Atlas
    texels: Texels
    tufts: strands.Strands
    whiskers: strands.Strands

    @classmethod
    def between(cls, first: Animal, second: Animal) -> "Template":
        anatomy = first.anatomy.towards(second.anatomy, 0.5)
        vertices, faces = surface.mesh(anatomy)
        atlas = unwrap(_magnify_face(anatomy, vertices) / _UNIT, faces)
        skin = Skin(anatomy, vertices, vertex_normals(vertices, faces))[atlas.source]
        hair_length = (first.hair_length(skin) + second.hair_length(skin)) / 2
        return cls(
            anatomy,
            vertices,
            faces,
            atlas,
            Texels.of(atlas.uv, atlas.faces),
            strands.plant_tufts(skin, atlas.faces, hair_length),
            strands.plant_whiskers(skin, atlas.faces),
        )

    def skin(self, anatomy: Anatomy, vertices: Floats) -> Skin:
        """The atlas's vertices, whose normals agree across its seams."""
        return Skin(anatomy, vertices, vertex_normals(vertices, self.faces))[self.atlas.source]

    def with_strands(self, per_vertex: Floats) -> Floats:
        inherited = [each.inherit(per_vertex) for each in (self.tufts, self.whiskers)]
        return np.concatenate([per_vertex, *inherited])

    @property
    def all_faces(self) -> Ints:
        tufts = self.tufts.faces + len(self.atlas.uv)
        return np.vstack([self.atlas.faces, tufts, self.whiskers.faces + tufts.max() + 1])


def _magnify_face(anatomy: Anatomy, vertices: Floats) -> Floats:
    offsets = vertices - anatomy.head_frame.origin
    # Stretching along rays from the skull's middle, by direction alone, cannot fold the surface.
    ahead = unit(offsets) @ anatomy.head_frame.rotation @ unit((0, 0.6, 1))
    return offsets * (1 + (_FACE_MAGNIFICATION - 1) * smoothstep(-0.35, 0.3, ahead))[:, None]


def write(animal: Animal, template: Template, path: Path) -> None:
    vertices = surface.carry(template.vertices, template.faces, template.anatomy, animal.anatomy)
    albedo, gloss = _textures(animal, template, template.skin(animal.anatomy, vertices))

    skin = template.skin(animal.anatomy, animal.pose(vertices))
    tufts = strands.tuft_points(template.tufts, skin, animal.hair_length(skin))
    whiskers = strands.whisker_points(template.whiskers, skin, animal.whisker_length)
    points = np.vstack([skin.points, tufts, whiskers])
    openness = ambient_occlusion(skin.points / _UNIT, template.atlas.faces, skin.normals, rays=64)
    normals, openness = template.with_strands(skin.normals), template.with_strands(openness)
    # Whiskers stand in open light, whichever way their roots face.
    normals[-len(whiskers) :], openness[-len(whiskers) :] = (0, 1, 0), 1
    write_glb(
        path,
        positions=(points - (0, points[:, 1].min(), 0)) / _UNIT,
        normals=normals,
        uv=template.with_strands(template.atlas.uv),
        occlusion=openness,
        faces=template.all_faces,
        albedo=albedo,
        gloss=gloss,
    )


def _textures(animal: Animal, template: Template, corners: Skin) -> tuple[Floats, Floats]:
    texels, faces = template.texels, template.atlas.faces
    normals = unit(texels.interpolate(corners.normals))
    skin = Skin(animal.anatomy, texels.interpolate(corners.points), normals)
    face_areas = np.linalg.norm(face_normals(corners.points, faces), axis=1) / 2
    area = face_areas[texels.face] / np.bincount(texels.face)[texels.face]
    fur = Fur.grow(skin, texels.interpolate(animal.hair_length(corners)), area, seed=0)
    albedo, gloss = animal.paint(skin, fur)
    return texels.image(albedo), texels.image(gloss)
