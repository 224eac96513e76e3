"""Small mesh files, written by hand or by other libraries, and a way to look at them."""

import base64
import io
import json
import zipfile

import numpy as np
from PIL import Image

from perturber import State, meshes, render

RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)
BLACK, WHITE = (0, 0, 0), (255, 255, 255)
QUARTERS = [RED, GREEN, BLUE, YELLOW]  # In reading order.
SQUARE = np.float32([(-1, 1, 0), (-1, -1, 0), (1, -1, 0), (1, 1, 0)])
SQUARE_UV = np.float32([(0, 0), (0, 1), (1, 1), (1, 0)])
SQUARE_OBJ = """mtllib card.mtl
v -1 1 0
v -1 -1 0
v 1 -1 0
v 1 1 0
vt 0 1
vt 0 0
vt 1 0
vt 1 1
usemtl card
f 1/1 2/2 3/3 4/4
"""
FLAT = {"yaw": 0, "pitch": 0, "lighting": 0, "background": "#000000"}


def picture(quarters=QUARTERS, kind="PNG"):
    texels = np.uint8(quarters).reshape(2, 2, -1).repeat(16, axis=0).repeat(16, axis=1)
    Image.fromarray(texels).save(file := io.BytesIO(), kind)
    return file.getvalue()


def card(texture="card.png"):
    mtl = f"newmtl card\nKd 0.2 0.4 0.6\nmap_Kd {texture}\n"
    return {"card.obj": SQUARE_OBJ, "card.mtl": mtl, "card.png": picture()}


def written(folder, files):
    """The first file's path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files))


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def quarters(mesh, **factors):
    """The unlit colour in the middle of each quarter of a square that faces the camera."""
    frame = render(State(object=mesh, **FLAT | factors))
    return [tuple(frame[row, column].tolist()) for row in (74, 150) for column in (74, 150)]


def triangles(path):
    model = meshes.load(meshes.keep_path(path).reference)
    return np.concatenate([part.positions for part in model.parts])


def area(corners):
    a, b, c = corners.transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


def inline(data):
    return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"


class Gltf(dict):
    def __init__(self):
        super().__init__(asset={"version": "2.0"})

    def add(self, kind, **fields):
        self.setdefault(kind, []).append(fields)
        return len(self[kind]) - 1

    def view(self, data, **fields):
        buffer = self.add("buffers", uri=inline(data), byteLength=len(data))
        return self.add("bufferViews", buffer=buffer, byteLength=len(data), **fields)

    def accessor(self, rows, **fields):
        component = {"float32": 5126, "uint16": 5123, "uint8": 5121}[rows.dtype.name]
        kind = {1: "SCALAR", 16: "MAT4"}.get(width := rows[0].size, f"VEC{width}")
        view = self.view(rows.tobytes())
        return self.add(
            "accessors",
            bufferView=view,
            componentType=component,
            count=len(rows),
            type=kind,
            **fields,
        )

    def texture(self, png, **sampler):
        image = self.add("images", uri=inline(png))
        return {
            "index": self.add("textures", source=image, sampler=self.add("samplers", **sampler))
        }

    def square(self, colour=(1, 1, 1, 1), texture=None, material=None, uv=SQUARE_UV, **node):
        """Adds a node with a square of its own, and gives the primitive."""
        pbr = {"baseColorFactor": colour} | ({"baseColorTexture": texture} if texture else {})
        primitive = {
            "attributes": {"POSITION": self.accessor(SQUARE), "TEXCOORD_0": self.accessor(uv)},
            "indices": self.accessor(np.uint16([0, 1, 2, 0, 2, 3])),
            "material": self.add("materials", pbrMetallicRoughness=pbr, **material or {}),
        }
        self.add("nodes", mesh=self.add("meshes", primitives=[primitive]), **node)
        return primitive

    def save(self, folder):
        return written(folder, {"model.gltf": json.dumps(self)})
