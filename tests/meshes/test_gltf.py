import math

import DracoPy
import numpy as np
import pytest
import trimesh

from perturber import PerturberError, State
from tests.mesh_files import (
    BLACK,
    BLUE,
    GREEN,
    QUARTERS,
    RED,
    SQUARE,
    SQUARE_UV,
    WHITE,
    YELLOW,
    Gltf,
    area,
    picture,
    quarters,
    triangles,
)  # fmt: skip


@pytest.fixture
def gltf():
    return Gltf()


def srgb(linear):
    return 255 * (1.055 * linear ** (1 / 2.4) - 0.055)


@pytest.mark.parametrize(
    ("transform", "sampler", "expected"),
    [
        ({}, {}, QUARTERS),
        ({"offset": [0.5, 0]}, {}, [GREEN, RED, YELLOW, BLUE]),
        ({"offset": [0.5, 0]}, {"wrapS": 33071}, [GREEN, GREEN, YELLOW, YELLOW]),
        ({"offset": [0, 1]}, {"wrapT": 33648}, [BLUE, YELLOW, RED, GREEN]),
        ({"scale": [0.5, 1]}, {}, [RED, RED, BLUE, BLUE]),
        # The coordinates turn anticlockwise, so the image turns clockwise.
        ({"rotation": math.pi / 2}, {}, [BLUE, RED, YELLOW, GREEN]),
    ],
)
def test_a_texture_is_placed_and_wrapped(gltf, tmp_path, transform, sampler, expected):
    moved = {"extensions": {"KHR_texture_transform": transform}}
    gltf.square(texture=gltf.texture(picture(), **sampler) | moved)
    assert quarters(gltf.save(tmp_path)) == expected


def test_factor_vertex_colour_and_texture_multiply_in_linear_light(gltf, tmp_path):
    square = gltf.square((0.5, 1, 0.8, 1), gltf.texture(picture([(188, 188, 188)] * 4)))
    colours = np.uint8([(255, 51, 153)] * 4)
    square["attributes"]["COLOR_0"] = gltf.accessor(colours, normalized=True)
    expected = srgb(np.array([0.5, 0.2, 0.8 * 0.6]) * ((188 / 255 + 0.055) / 1.055) ** 2.4)
    assert quarters(gltf.save(tmp_path))[0] == pytest.approx(expected, abs=0.6)


@pytest.mark.parametrize(
    ("material", "shown"),
    [
        ({}, [1, 1, 1, 1]),
        ({"alphaMode": "BLEND"}, [0, 0.4, 0.8, 1]),
        ({"alphaMode": "MASK"}, [0, 0, 1, 1]),
        ({"alphaMode": "MASK", "alphaCutoff": 0.9}, [0, 0, 0, 1]),
    ],
)
def test_alpha_shows_what_is_behind(gltf, tmp_path, material, shown):
    texture = gltf.texture(picture([(*RED, alpha) for alpha in (0, 102, 204, 255)]))
    gltf.square(texture=texture, material=material)
    gltf.square((0, 0, 1, 1), translation=[0, 0, -0.01])
    expected = [(255 * share, 0, 255 * (1 - share)) for share in shown]
    assert np.array(quarters(gltf.save(tmp_path))) == pytest.approx(np.array(expected), abs=0.6)


def test_no_number_of_clear_panes_hides_a_solid_face(gltf, tmp_path):
    gltf.square((0, 1, 0, 1))
    for place in range(1, 20):
        gltf.square((1, 0, 0, 0), material={"alphaMode": "BLEND"}, translation=[0, 0, place / 999])
    assert quarters(gltf.save(tmp_path)) == [GREEN] * 4


@pytest.mark.parametrize(("both", "behind"), [(False, BLACK), (True, WHITE)])
def test_a_mirrored_face_keeps_its_front(gltf, tmp_path, both, behind):
    gltf.square(material={"doubleSided": both}, scale=[-1, 1, 1])
    path = gltf.save(tmp_path)
    assert (quarters(path), quarters(path, yaw=180)) == ([WHITE] * 4, [behind] * 4)


def test_nodes_place_their_meshes_as_trimesh_does(gltf, tmp_path):
    gltf.square(rotation=[0.5, 0.5, -0.5, 0.5], scale=[1, 2, 3], translation=[4, 5, 6])
    gltf.add(
        "nodes", mesh=0, children=[0], matrix=[0, 2, 0, 0, -1, 0, 0, 0, 0, 1, 1, 0, 7, 8, 9, 1]
    )
    gltf.add("nodes", mesh=0, translation=[99, 0, 0])  # In no scene.
    gltf.add("scenes", nodes=[1])
    path = gltf.save(tmp_path)
    ours, theirs = triangles(path), trimesh.load_mesh(path).triangles
    assert np.sort(ours, axis=0) == pytest.approx(np.sort(theirs, axis=0), abs=1e-6)


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_face_one_way(gltf, tmp_path, mode, order):
    square = gltf.square(texture=gltf.texture(picture()))
    square |= {"mode": mode, "indices": gltf.accessor(np.uint8(order))}
    assert quarters(gltf.save(tmp_path)) == QUARTERS


def test_interleaved_and_sparse_data_are_read(gltf, tmp_path):
    square = gltf.square()
    view = gltf.view(np.hstack([SQUARE_UV, SQUARE]).tobytes(), byteStride=20)
    sparse = {
        "count": 1,
        "indices": {"bufferView": gltf.view(b"\3"), "componentType": 5121},
        "values": {"bufferView": gltf.view(np.float32([3, 1, 0]).tobytes())},
    }
    accessor = gltf["accessors"][square["attributes"]["POSITION"]]
    accessor |= {"bufferView": view, "byteOffset": 8, "sparse": sparse}
    assert area(triangles(gltf.save(tmp_path))) == 6


def test_a_skin_follows_its_joints_and_not_its_own_node(gltf, tmp_path):
    square = gltf.square(skin=0, translation=[50, 0, 0])
    square["attributes"]["JOINTS_0"] = gltf.accessor(np.uint8([(0, 1, 0, 0)] * 4))
    square["attributes"]["WEIGHTS_0"] = gltf.accessor(np.float32([(0.5, 0.5, 0, 0)] * 4))
    joints = [gltf.add("nodes", translation=move) for move in ([2, 0, 0], [0, 4, 0])]
    unbind = np.float32([np.eye(4)] * 2)
    unbind[:, 3, 2] = -3
    gltf.add("skins", joints=joints, inverseBindMatrices=gltf.accessor(unbind))
    assert triangles(gltf.save(tmp_path))[0].tolist() == np.add(SQUARE[:3], (1, 2, -3)).tolist()


def test_instances_and_default_morph_weights_apply(gltf, tmp_path):
    moves = {"TRANSLATION": gltf.accessor(np.float32([(0, 0, 0), (0, 0, 7)]))}
    square = gltf.square(
        extensions={"EXT_mesh_gpu_instancing": {"attributes": moves}}, weights=[0.5]
    )
    square["targets"] = [{"POSITION": gltf.accessor(SQUARE)}]
    corners = triangles(gltf.save(tmp_path))
    assert (area(corners), corners[..., 2].max()) == (18, 7)


def test_draco_is_decoded(gltf, tmp_path):
    square = gltf.square(texture=gltf.texture(picture()))
    data = DracoPy.encode(
        SQUARE, np.array([(0, 1, 2), (0, 2, 3)]), tex_coord=SQUARE_UV.astype(float)
    )
    names = {0: "POSITION", 3: "TEXCOORD_0"}
    ids = {names[a["attribute_type"]]: a["unique_id"] for a in DracoPy.decode(data).attributes}
    draco = {"bufferView": gltf.view(data), "attributes": ids}
    square["extensions"] = {"KHR_draco_mesh_compression": draco}
    for accessor in gltf["accessors"]:
        del accessor["bufferView"]
    assert quarters(gltf.save(tmp_path)) == QUARTERS


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda g: g.update(extensionsRequired=["EXT_meshopt_compression"]), "needs the extension"),
        (lambda g: g["buffers"][0].update(uri="my%20data.bin"), "needs my data.bin"),
        (lambda g: g["buffers"][0].update(uri="../data.bin"), "leaves its folder"),
        (lambda g: g["asset"].update(version="1.0"), "is glTF 1"),
        (lambda g: g["accessors"][0].update(count=3), "is damaged"),
        (lambda g: g["accessors"][2].update(count=9_000_000), "limit of 2,500,000 triangles"),
        (lambda g: (g.add("scenes", nodes=[0]), g["nodes"][0].update(children=[0])), "a tree"),
        (lambda g: g.update(nodes=[{"mesh": 0}] * 100_001), "limit of 100,000 parts"),
        (lambda g: g["nodes"][0].update(scale=[0, 0, 0]), "has no surface"),
        (lambda g: g["meshes"][0]["primitives"][0].update(mode=0), "has no faces"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_its_cause(gltf, tmp_path, spoil, message):
    gltf.square()
    spoil(gltf)
    with pytest.raises(PerturberError, match=rf"^model\.gltf .*{message}|^model\.gltf {message}"):
        State(object=gltf.save(tmp_path))
