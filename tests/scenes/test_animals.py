"""The shipped dog and cat, and the parts of their generator that are quick to run."""

import numpy as np
import pytest
import trimesh
from scipy.ndimage import map_coordinates

from scenes.make import OBJECTS_DIR
from scenes.make.animals.anatomy import Anatomy
from scenes.make.animals.cat_shape import CAT
from scenes.make.animals.dog_shape import DOG
from scenes.make.animals.solids import Ball, Frame, Limb

NAMES = ("dog", "cat")
ANATOMIES = {"dog": DOG, "cat": CAT}


@pytest.fixture(scope="module")
def meshes():
    scenes = {
        name: trimesh.load_scene(OBJECTS_DIR / f"{name}.glb", process=False) for name in NAMES
    }
    assert all(len(scene.geometry) == 1 for scene in scenes.values())
    return {name: next(iter(scene.geometry.values())) for name, scene in scenes.items()}


@pytest.fixture(scope="module")
def skin_faces(meshes):
    """The largest piece once seams are welded, which leaves out tufts and whiskers."""
    dog = meshes["dog"]
    _, welded = np.unique(dog.vertices, axis=0, return_inverse=True)
    pieces = trimesh.graph.connected_component_labels(
        trimesh.graph.face_adjacency(welded[dog.faces]), len(dog.faces)
    )
    return np.array(dog.faces[pieces == np.bincount(pieces).argmax()])


def blend(meshes, attribute, share):
    dog, cat = (np.array(getattr(meshes[name], attribute)) for name in NAMES)
    return dog + share * (cat - dog)


def read(image, uv):
    """Colours from 0 to 1 at trimesh's texture coordinates, which count v from the bottom."""
    planes = np.asarray(image.convert("RGB")).transpose(2, 0, 1) / 255
    at = np.array([1 - uv[:, 1], uv[:, 0]]) * image.width - 0.5
    return np.column_stack([map_coordinates(plane, at, order=1) for plane in planes])


@pytest.mark.parametrize("name", NAMES)
def test_the_file_is_what_the_renderer_expects(meshes, name):
    mesh = meshes[name]
    assert (OBJECTS_DIR / f"{name}.glb").stat().st_size < 3.5e6
    assert 16_000 < len(mesh.faces) <= 24_000
    assert mesh.bounds[0, 1] == pytest.approx(0, abs=1e-6)
    assert 0.8 < mesh.extents.max() < 1.2
    assert np.linalg.norm(mesh.vertex_normals, axis=1) == pytest.approx(1, abs=1e-4)
    assert 0 <= mesh.visual.uv.min() < mesh.visual.uv.max() <= 1
    openness = mesh.vertex_attributes["_OCCLUSION"]
    assert 0 <= openness.min() < 0.3 and 0.95 < openness.max() <= 1
    material = mesh.visual.material
    assert material.baseColorTexture.size == material.metallicRoughnessTexture.size == (1024, 1024)


def test_they_share_faces_and_texture_coordinates_but_not_shape(meshes):
    dog, cat = meshes["dog"], meshes["cat"]
    assert np.array_equal(dog.faces, cat.faces)
    assert np.array_equal(dog.visual.uv, cat.visual.uv)
    assert np.linalg.norm(dog.vertices - cat.vertices, axis=1).mean() > 0.03


@pytest.mark.parametrize("share", [0, 0.25, 0.5, 0.75, 1])
def test_every_blend_has_a_whole_skin_that_faces_outward(meshes, skin_faces, share):
    points, normals = (blend(meshes, each, share) for each in ("vertices", "vertex_normals"))
    skin = trimesh.Trimesh(points, skin_faces)  # which welds the seams, unless they have torn
    assert skin.is_volume and skin.euler_number == 2
    assert skin.area_faces.min() > 1e-8
    assert skin.edges_unique_length.max() < 0.07
    agreement = (skin.face_normals * normals[skin_faces].mean(axis=1)).sum(axis=1)
    # A few faces crumple where the tongue draws in.
    assert (agreement < 0).mean() < 0.002


@pytest.mark.parametrize("shape", NAMES)
@pytest.mark.parametrize("coat", NAMES)
def test_either_coats_eyes_lie_on_either_shapes_eyeballs(meshes, skin_faces, shape, coat):
    corners = np.unique(skin_faces)
    anatomy, mesh = ANATOMIES[shape], meshes[shape]
    head = anatomy.head_frame.to_local(mesh.vertices[corners] * 100)
    colour = read(meshes[coat].visual.material.baseColorTexture, mesh.visual.uv[corners])
    for eyeball in anatomy.named("eye"):
        outward, up, forward = ((head - eyeball.centre) @ np.linalg.inv(eyeball.axes).T).T
        off_axis = np.where((forward > 0) & (forward < 2), np.hypot(outward, up), np.inf)
        pupil, fur = colour[off_axis < 0.28], colour[(off_axis > 1.1) & (off_axis < 1.6)]
        assert np.quantile(pupil.max(axis=1), 0.25) < 0.08
        assert np.quantile(fur.max(axis=1), 0.25) > 0.15


def test_a_limb_measures_the_distance_to_its_spheres():
    limb = Limb("leg", (1, 2, 3), (4, -6, 5), radii=(3, 1), blend=1)
    points = np.random.default_rng(0).uniform(-10, 10, (200, 3))
    centres, radii = np.linspace(limb.start, limb.end, 2000), np.linspace(3, 1, 2000)
    expected = (np.linalg.norm(points[:, None] - centres, axis=2) - radii).min(axis=1)
    assert limb.distance(points) == pytest.approx(expected, abs=1e-2)


def test_anatomies_with_different_parts_do_not_blend():
    first, second = (Anatomy([Ball(name, (0, 0, 0), (1, 1, 1), 1)], [], Frame()) for name in "ab")
    with pytest.raises(ValueError, match="does not correspond"):
        first.towards(second, 0.5)
