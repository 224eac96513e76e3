"""The factors, on a mesh of the user's own."""

import numpy as np
import pytest
import trimesh

from perturber import State, render
from perturber.disk.files import SHIPPED
from perturber.pipeline import frame_of
from perturber.scene import SCENE_FACTORS, parallel_rows, raster_builtin
from perturber.scene.camera import camera_of
from perturber.scene.mesh import shape_of
from perturber.scene.raster import rasterise
from perturber.state import STIMULUS_FACTORS
from tests.mesh_files import FLAT, Gltf, card, picture, quarters, written

CHANGES = {
    "up_axis": "z", "yaw": 20, "pitch": 40, "roll": 30, "distance": 2, "pan_x": 0.1, "pan_y": 0.1,
    "texture": 0.5, "texture_blur": 5, "lighting": 0.5, "light_azimuth": 60, "light_elevation": 5,
    "shadow": 0,
}  # fmt: skip


@pytest.fixture(scope="module")
def dog():
    """A built-in object's file, given as any other."""
    return State(object=SHIPPED / "scenes" / "objects" / "dog.glb").object


def levels(**factors):
    return render(State(**factors)).astype(int)


@pytest.mark.parametrize("view", [{}, {"distance": 3}, {"texture_blur": 4}, {"up_axis": "-x"}])
def test_unlit_it_is_drawn_as_the_built_in_shader_draws_it(dog, view):
    own, built_in = (frame_of(State(object=name, lighting=0, **view)) for name in (dog, "dog"))
    gap = np.abs(own.pixels.astype(int) - built_in.pixels)[built_in.mask > 0]
    assert gap.mean() < 0.5


@pytest.mark.parametrize("name", CHANGES)
def test_every_factor_but_the_morphs_applies(dog, name):
    assert not np.array_equal(levels(object=dog), levels(object=dog, **{name: CHANGES[name]}))
    left = {factor for factor in SCENE_FACTORS if not factor.startswith("background")} - {*CHANGES}
    left -= {"stimulus", *STIMULUS_FACTORS}
    assert left == {"object", "photo", "fit", "renderer", "shape_morph", "texture_morph"}


def test_the_morphs_change_nothing(dog):
    assert np.array_equal(levels(object=dog), levels(object=dog, shape_morph=1, texture_morph=1))


@pytest.mark.parametrize("kind", ["glb", "stl"])
def test_it_is_centred_scaled_and_lit_alike_from_any_up_axis(tmp_path, kind):
    egg = trimesh.creation.icosphere(3).apply_scale((1, 2, 1.5))
    options = {"include_normals": True} if kind == "glb" else {}
    egg.export(tmp_path / f"y.{kind}", **options)
    egg.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)))
    egg.apply_scale(300).apply_translation((900, 0, 50)).export(tmp_path / f"z.{kind}", **options)
    upright, turned = (State(object=tmp_path / f"{up}.{kind}", up_axis=up) for up in "yz")
    assert np.abs(render(upright).astype(int) - render(turned)).mean() < 0.05
    shape = shape_of(turned.object, 0, "z")
    (points,) = shape.scatter(2000, shape.positions)
    assert np.linalg.norm(points / (0.5, 1, 0.75), axis=1) == pytest.approx(1, abs=0.01)


def test_without_normals_a_ball_is_smooth_and_a_box_is_not(tmp_path):
    def shades(mesh):
        mesh.export(tmp_path / "shape.stl")
        frame = frame_of(State(object=tmp_path / "shape.stl", pitch=30))
        return np.where(frame.mask == 255, frame.pixels[..., 0], np.nan)

    assert np.nanmax(np.abs(np.diff(shades(trimesh.creation.icosphere(2))[70:150, 70:150]))) <= 3
    box = shades(trimesh.creation.box())
    assert np.ptp(box[100:150, 60:105]) <= 1
    assert abs(box[125, 105] - box[125, 118]) > 10


def test_a_fine_repeated_texture_does_not_alias(tmp_path):
    gltf = Gltf()
    checks = gltf.texture(picture([(0, 0, 0), (254, 254, 254), (254, 254, 254), (0, 0, 0)]))
    gltf.square(texture=checks | {"extensions": {"KHR_texture_transform": {"scale": [333, 333]}}})
    frame = frame_of(State(object=gltf.save(tmp_path), **FLAT | {"yaw": 50}))
    assert set(frame.pixels[frame.mask == 255].ravel()) == {127}


def test_the_mask_follows_alpha(tmp_path):
    path = written(tmp_path, card() | {"card.mtl": "newmtl card\nKd 1 0 0\nd 0.4"})
    assert (frame_of(State(object=path, **FLAT)).mask[50:170, 50:170] == 102).all()
    assert quarters(path, texture_blur=6, background="#0000ff") == [(102, 0, 153)] * 4


def test_the_way_for_many_faces_finds_the_same_fragments(monkeypatch):
    shape = shape_of("dog", 0, "y")
    scene = "builtin", camera_of(State()).to_view(shape.positions), shape.faces, 99
    usual = rasterise(*scene)
    monkeypatch.setattr(raster_builtin, "_MANY", 0)
    monkeypatch.setattr(parallel_rows, "_WORKERS", 3)
    many = rasterise(*scene)
    assert np.array_equal(many.face, usual.face)
    assert many.barycentric == pytest.approx(usual.barycentric, abs=1e-6)
