"""Meshes as people really save them, against the figures that came with them."""

import numpy as np
import pytest

from perturber import State, meshes
from perturber.pipeline import frame_of
from tests.mesh_files import area, triangles

TRIANGLES = {
    "milk_truck": 3624, "banana": 15728, "fox": 576, "guitar_draco": 67718, "spider": 1368,
    "cornell_box": 36, "obj_crlf": 12, "ply_binary": 224, "ply_ascii": 1, "stl_teapot": 894,
}  # fmt: skip


@pytest.fixture
def folder(shared):
    return shared / "user-files" / "meshes"


def test_each_shows_and_only_two_need_a_notice(folder):
    kept = {path.name: meshes.keep_path(path) for path in folder.glob("[a-z]*")}
    assert len(kept) == 20
    assert {name for name in kept if kept[name].notices} == {"obj_crlf", "spot_zip"}
    assert "cube_mtllib_after_g.mat is missing" in kept["obj_crlf"].notices[0]
    for name, (reference, _) in kept.items():
        assert (frame_of(State(object=reference)).mask > 0).mean() > 0.02, name


def test_their_sizes_are_as_stated(folder):
    assert {name: len(triangles(folder / name)) for name in TRIANGLES} == TRIANGLES
    extents = {name: np.ptp(triangles(folder / name), axis=(0, 1)) for name in TRIANGLES}
    assert extents["cornell_box"] == pytest.approx([556, 548.8, 559.2])
    assert [extents[name].max() for name in ("banana", "fox")] == pytest.approx([0.196, 155], 0.005)
    assert area(triangles(folder / "concave_ngon")) == pytest.approx(0.245, abs=5e-4)
