"""OBJ, PLY and STL."""

import struct

import numpy as np
import pytest
import trimesh

from perturber import PerturberError, State, meshes
from tests.mesh_files import (
    BLACK,
    BLUE,
    GREEN,
    QUARTERS,
    RED,
    SQUARE,
    SQUARE_OBJ,
    WHITE,
    YELLOW,
    area,
    card,
    picture,
    quarters,
    triangles,
    written,
)  # fmt: skip

EXPORTS = [
    ("glb", {}),
    ("obj", {}),
    ("ply", {}),
    ("ply", {"encoding": "ascii"}),
    ("stl", {}),
    ("stl", {"file_type": "stl_ascii"}),
]
XYZ = "property float x\nproperty float y\nproperty float z\n"
INDICES = "property list uchar int vertex_indices\n"


@pytest.mark.parametrize(("kind", "options"), EXPORTS)
def test_what_trimesh_writes_is_read_and_half_of_it_never_crashes(tmp_path, kind, options):
    torus = trimesh.creation.torus(2, 0.5, 8, 6)
    torus.export(path := tmp_path / f"ring.{kind}", **options)
    assert triangles(path) == pytest.approx(torus.triangles, abs=1e-6)
    whole = path.read_bytes()
    for length in (0, 30, len(whole) // 2):
        path.write_bytes(whole[:length])
        with pytest.raises(PerturberError, match=rf"^ring\.{kind} (is damaged|has no faces)"):
            State(object=path)


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", " \t").replace("\n", "  \n  ").strip(),
        lambda text: text.replace("1/1 2/2", "-4/-4 \\\n-3/-3") + "v 9 9 9\nvt 0 0\nl 1 5\n",
        lambda text: text.replace("4/4", "4/4 # the end").replace("v 1 1 0", "v 1 1 0 1 # w"),
        lambda text: text.replace("card.mtl", "CARD.MTL").replace("card.png", ".\\Card.PNG"),
        lambda text: text.replace("card.png", "-bm 1 -clamp on C:\\My Files\\card.png"),
    ],
)
def test_an_obj_is_read_however_it_is_spelt(tmp_path, respell):
    files = {n: respell(c) if isinstance(c, str) else c for n, c in card().items()}
    assert quarters(written(tmp_path, files)) == QUARTERS


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("Kd 0.2 0.4 0.6", [(51, 102, 153)] * 4),
        ("Kd 1 0 0\nd 0.4", [(102, 0, 0)] * 4),
        ("Kd 1 0 0\nTr 0.4", [(153, 0, 0)] * 4),
        ("map_Kd -o 0.5 0 0 card.png", [GREEN, RED, YELLOW, BLUE]),
        ("map_Kd -s 1 0.5 1 card.png", [BLUE, YELLOW, BLUE, YELLOW]),
        ("map_Kd card.png\nmap_d holes.tga", [RED, BLACK, BLACK, YELLOW]),
        ("Kd 0 0 1\nmap_d holes.tga", [BLUE, BLACK, BLACK, BLUE]),
    ],
)
def test_an_objs_material_is_kept(tmp_path, lines, expected):
    holes = picture([WHITE, BLACK, BLACK, WHITE], "TGA")
    files = card() | {"card.mtl": f"newmtl card\n{lines}", "holes.tga": holes}
    assert quarters(written(tmp_path, files)) == expected


@pytest.mark.parametrize("colour", ["0 1 0", "0 255 0"])
def test_an_objs_vertex_colours_are_kept(tmp_path, colour):
    text = (
        "".join(f"v {x} {y} {z} {colour}\n" for x, y, z in SQUARE)
        + "vn 0 0 1\nf 1//1 2//1 3//1 4//1"
    )
    assert quarters(written(tmp_path, {"green.obj": text})) == [GREEN] * 4


@pytest.mark.parametrize("first", range(6))
@pytest.mark.parametrize("turn", [1, -1])
def test_a_concave_face_keeps_its_area_and_its_side(tmp_path, first, turn):
    outline = np.roll([(0, 0), (3, 0), (3, 1), (1, 1), (1, 3), (0, 3)], first, axis=0)[::turn]
    text = "".join(f"v 5 {y} {z}\n" for y, z in outline) + "f 1 2 3 4 5 6"
    a, b, c = (corners := triangles(written(tmp_path, {"l.obj": text}))).transpose(1, 0, 2)
    assert (area(corners), np.cross(b - a, c - a)[:, 0].sum() / 2) == (5, 5 * turn)


@pytest.mark.parametrize(("order", "name"), [("<", "little"), (">", "big")])
def test_a_binary_ply_may_mix_quads_and_triangles_and_colour_them(tmp_path, order, name):
    colours = "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    head = f"ply\nformat binary_{name}_endian 1.0\nelement vertex 6\n{XYZ}element face 3\n{INDICES}"
    body = struct.pack(f"{order}18f", *SQUARE.ravel(), 0, 1, 0, 0, -1, 0)
    for face, colour in (((0, 1, 5, 4), RED), ((4, 5, 2), BLUE), ((4, 2, 3), BLUE)):
        body += struct.pack(f"{order}B{len(face)}i3B", len(face), *face, *colour)
    path = written(tmp_path, {"mixed.ply": f"{head}{colours}end_header\n".encode() + body})
    assert quarters(path) == [RED, BLUE, RED, BLUE]


def test_a_ply_may_have_a_texture(tmp_path):
    text = (
        f"ply\nformat ascii 1.0\ncomment TextureFile my card.png\nelement vertex 4\n{XYZ}"
        f"element face 1\n{INDICES}property list uchar float texcoord\nend_header\n"
        "-1 1 0\n-1 -1 0\n1 -1 0\n1 1 0\n4 0 1 2 3 8 0 1 0 0 1 0 1 1\n"
    ).replace("\n", "\r\n")
    assert quarters(written(tmp_path, {"card.ply": text, "my card.png": picture()})) == QUARTERS


def test_a_small_thing_far_from_the_origin_keeps_its_shape(tmp_path):
    far = "".join(f"v {x / 100 + 4e6} {y / 100 + 5e6} 0\n" for x, y, _ in SQUARE.tolist())
    text = far + SQUARE_OBJ.replace("\nv ", "\n# ")
    assert quarters(written(tmp_path, card() | {"card.obj": text})) == QUARTERS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", "v 0 0 0\nv 1 0 0\nf 1 2 3", "a face names a vertex"),
        ("a.obj", "v 0 0 nan\nv 1 0 0\nv 0 1 0\nf 1 2 3", "not finite"),
        ("a.obj", "v 0,5 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3", "'0,5'"),
        ("a.ply", f"ply\nformat ascii 1.0\nelement vertex 1\n{XYZ}end_header\n0 0 0", "Points and"),
        ("a.ply", "ply\nformat ascii 1.0\nelement face 2500001\nend_header\n", "over the limit"),
        ("a.fbx", "Kaydara", "holds no mesh. Give a GLB"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(PerturberError, match=message):
        State(object=written(tmp_path, {name: content}))


@pytest.mark.parametrize(("kind", "options"), EXPORTS)
def test_every_kind_has_the_limit_of_triangles(tmp_path, monkeypatch, kind, options):
    trimesh.creation.box().export(path := tmp_path / f"box.{kind}", **options)
    monkeypatch.setattr(meshes.parts, "MAX_TRIANGLES", 12)
    assert len(triangles(path)) == 12
    monkeypatch.setattr(meshes.parts, "MAX_TRIANGLES", 11)
    with pytest.raises(PerturberError, match="over the limit of 11 triangles"):
        State(object=path)
