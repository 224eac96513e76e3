"""What PyTorch3D is asked for on a GPU. A stand-in takes the request, and the bins are counted."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import trimesh

from perturber.meshes import MAX_TRIANGLES
from perturber.scene import raster
from perturber.scene.camera import FOCAL, NEAR
from tests.fake_gpu import FakeGpu

BALL = trimesh.creation.icosphere(5)
VIEWS = {
    "whole": (0, 0, 3),
    "far": (0.3, 0.1, 60),
    "partly outside": (1.2, -0.7, 2),
    "cut by the near plane": (1.001, 0, 0.05),
}


@pytest.fixture
def ours(monkeypatch):
    """The module's names. `asked` gets the request, whose answer is the builtin rasteriser's."""
    asked = {}

    def rasterize_meshes(mesh, image_size, faces_per_pixel, **options):
        (projected,), (faces,) = mesh
        asked.update(options, triangles=projected[faces].numpy())
        face, barycentric, depth = raster.rasterise(
            "builtin", asked["vertices"], faces.int().numpy(), image_size, faces_per_pixel
        )
        arrays = face.astype(np.int64), depth, barycentric, depth
        return [torch.from_numpy(array)[None] for array in arrays]

    stand_in = SimpleNamespace(rasterize_meshes=rasterize_meshes, Meshes=lambda *lists: lists)
    for name in ("pytorch3d.renderer.mesh", "pytorch3d.structures"):
        monkeypatch.setitem(sys.modules, name, stand_in)
    names = runpy.run_path(Path(raster.__file__).with_name("raster_pytorch3d.py"))
    return SimpleNamespace(**names, asked=asked)


def drawn(ours, place, size):
    vertices = ours.asked["vertices"] = (BALL.vertices + place).astype(np.float32)
    faces = BALL.faces.astype(np.int32)
    with FakeGpu():
        found = ours.rasterise(vertices, faces, size, 2, FOCAL, NEAR, "cuda")
    return found, raster.rasterise("builtin", vertices, faces, size, 2)


def fullest_bin(triangles, size, side):
    """A bin takes each face whose box meets it. A face that is cut may give two, anywhere."""
    is_cut = (triangles[..., 2] < NEAR).any(1)
    least, most = triangles[~is_cut].min(1), triangles[~is_cut].max(1)
    edges = np.arange(0, size + side, side)[:, None] * 2 / size - 1
    x, y = (1.0 * ((least[:, n] <= edges[1:]) & (edges[:-1] < most[:, n])) for n in (0, 1))
    return (x @ y.T).max() + 2 * is_cut.sum()


@pytest.mark.parametrize("size", [448, 100])
@pytest.mark.parametrize("view", VIEWS)
def test_no_face_is_lost_and_no_bin_has_much_to_spare(ours, view, size):
    found, expected = drawn(ours, VIEWS[view], size)
    assert (expected.face >= 0).any()
    assert all(map(np.array_equal, found, expected))
    side, room = ours.asked["bin_size"], ours.asked["max_faces_per_bin"]
    assert -(-size // side) < 22
    needed = fullest_bin(ours.asked["triangles"], size, side)
    assert needed <= room <= 1.05 * needed + 1
    assert room < len(BALL.faces) / 10


@pytest.mark.parametrize("place", [(0, 0, -3), (50, 0, 3)], ids=["behind", "beside"])
def test_a_mesh_out_of_sight_leaves_every_pixel_empty(ours, place):
    found, expected = drawn(ours, place, 16)
    assert all(map(np.array_equal, found, expected))
    assert [array.dtype for array in found] == [array.dtype for array in expected]


@pytest.mark.parametrize(("last", "pieces"), [(0, 1), (447, 2)], ids=["on a pixel", "all cut"])
def test_the_largest_mesh_at_its_worst_takes_256_mb(ours, last, pieces):
    # One box stands for all the faces.
    faces = MAX_TRIANGLES * pieces
    side, room = ours._bins(torch.tensor([[[0, 0], [last, last]]]), torch.tensor([faces]), 448)
    assert room == faces
    assert 4 * room * (-(-448 // side)) ** 2 <= 256 * 2**20
