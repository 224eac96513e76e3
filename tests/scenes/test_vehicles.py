from functools import cache

import numpy as np
import pytest
import trimesh

from scenes.make import OBJECTS_DIR
from scenes.make.vehicles import design
from scenes.make.vehicles.assembly import assemble
from scenes.make.vehicles.drawing import Coat, finish
from scenes.make.vehicles.solids import box, drum, pair

NAMES = ("firetruck", "racecar")


@cache
def shipped(name):
    (mesh,) = trimesh.load_scene(OBJECTS_DIR / f"{name}.glb", process=False).geometry.values()
    return mesh


@pytest.fixture(scope="module")
def assembly():
    return assemble(design())


def blend(truck, car, share):
    return (1 - share) * truck + share * car


@pytest.mark.parametrize("name", NAMES)
def test_a_vehicle_keeps_the_contract(name):
    mesh = shipped(name)
    assert (OBJECTS_DIR / f"{name}.glb").stat().st_size < 3.5e6
    assert 16_000 < len(mesh.faces) <= 24_000
    low, high = mesh.bounds
    assert low[1] == pytest.approx(0, abs=1e-4)
    assert low[0] == pytest.approx(-high[0], abs=1e-3)
    assert high[2] - low[2] == pytest.approx(1, abs=0.05)
    assert np.allclose(np.linalg.norm(mesh.vertex_normals, axis=1), 1, atol=1e-4)
    assert 0 <= mesh.visual.uv.min() < mesh.visual.uv.max() <= 1
    openness = mesh.vertex_attributes["_OCCLUSION"]
    assert 0 <= openness.min() < 0.5 < openness.max() <= 1
    material = mesh.visual.material
    assert material.baseColorTexture.size == material.metallicRoughnessTexture.size == (1024, 1024)


def test_the_vehicles_share_faces_and_texture_coordinates():
    truck, car = map(shipped, NAMES)
    assert np.array_equal(truck.faces, car.faces)
    assert np.array_equal(truck.visual.uv, car.visual.uv)


@pytest.mark.parametrize("name", NAMES)
def test_the_shipped_shape_is_what_the_code_builds(name, assembly):
    built = assembly.positions[name][assembly.faces]
    assert np.allclose(shipped(name).triangles, built, atol=1e-6)


@pytest.mark.parametrize("share", [0, 0.25, 0.5, 0.75, 1])
def test_faces_agree_with_their_normals_all_through_the_morph(share):
    truck, car = map(shipped, NAMES)
    mesh = trimesh.Trimesh(blend(truck.vertices, car.vertices, share), truck.faces, process=False)
    normals = blend(truck.vertex_normals, car.vertex_normals, share)[mesh.faces].mean(axis=1)
    folded = (normals * mesh.face_normals).sum(axis=1) < 0
    assert mesh.area_faces[folded].sum() < 0.002 * mesh.area


@pytest.mark.parametrize("part", ["hull", "cabin", "lockers", "tyres", "wing"])
def test_seams_that_meet_on_one_vehicle_meet_on_the_other(part, assembly):
    truck, car = (assembly.positions[name][assembly.part == part] for name in NAMES)
    counts = [len(trimesh.grouping.unique_rows(each, 7)[0]) for each in (truck, car, truck + car)]
    assert counts[0] == counts[1] == counts[2] < len(truck)


@pytest.mark.parametrize("part", ["headlamps", "tail_lamps", "grille"])
def test_lamps_and_grille_stay_on_the_surface_half_way(part, assembly):
    positions = blend(*assembly.positions.values(), 0.5)
    normals = blend(*assembly.normals.values(), 0.5)
    hull = positions[assembly.faces[assembly.part[assembly.faces[:, 0]] == "hull"]]
    middle = 40  # Of a pad's 9 x 9 points.
    point, normal = (each[assembly.part == part][middle] for each in (positions, normals))
    offsets = point - trimesh.triangles.closest_point(hull, np.tile(point, (len(hull), 1)))
    assert 0 < offsets[np.linalg.norm(offsets, axis=1).argmin()] @ normal < 0.01


def test_glass_and_tyres_have_the_same_texels_in_both_coats(assembly):
    truck, car = map(shipped, NAMES)
    parts, facings = (each[assembly.faces[:, 0]] for each in (assembly.part, assembly.facing))
    uv = truck.visual.uv[truck.faces].mean(axis=1)
    x, y, _ = truck.triangles_center.T
    screen = (parts == "cabin") & (facings == "front") & (abs(x) < 0.1) & (abs(y - 0.315) < 0.02)
    for chosen in (screen, parts == "tyres"):
        for mesh in (truck, car):
            colours = mesh.visual.material.to_color(uv[chosen])[:, :3]
            assert np.percentile(colours.max(axis=1), 75) < 90


@pytest.mark.parametrize(
    ("part", "volume"),
    [
        (box((0, 1), (0, 2), (0, 3), bevel=0.01), 6),
        (pair(box((1, 2), (0, 2), (0, 3), bevel=0.01)), 12),
        (drum((0, 0, 0), (3, 4, 0), radius=0.5, sides=64), np.pi * 0.5**2 * 5),
    ],
)
def test_solids_face_outwards_and_enclose_their_volume(part, volume):
    total = 0
    for patch in part:
        grid = patch.points
        a, b, c, d = grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]
        total += (a * (np.cross(b, c) + np.cross(c, d))).sum() / 6
    assert total == pytest.approx(volume, rel=0.02)


@pytest.mark.parametrize(
    ("facing", "right", "up"),
    [
        ("left", (0, 0, -1), (0, 1, 0)),
        ("right", (0, 0, 1), (0, 1, 0)),
        ("front", (1, 0, 0), (0, 1, 0)),
        ("back", (-1, 0, 0), (0, 1, 0)),
        ("top", (1, 0, 0), (0, 0, -1)),
    ],
)
def test_lettering_reads_correctly_from_outside(facing, right, up):
    def letter(sheet):
        sheet.text("L", (-0.5, 0.5), (-0.5, 0.5), finish("#ffffff", gloss=1))

    coat = Coat(finish("#000000", gloss=0), dict.fromkeys(("side", "front", "back", "top"), letter))
    points = 0.45 * np.array([(-1, 1), (1, 1), (-1, -1), (1, -1)]) @ np.array([right, up])
    # Of an L's four corners, only the top right is bare.
    assert coat.paint(facing, points, points)[:, 0].round().tolist() == [1, 0, 1, 1]
