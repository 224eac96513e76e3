"""The JSON and the binary data of a glTF or GLB file."""

import base64
import json
import struct
from typing import Any
from urllib.parse import unquote

import DracoPy
import numpy as np

from perturber.errors import PerturberError
from perturber.meshes.parts import check_triangles
from perturber.meshes.source import Source

Json = dict[str, Any]

_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


def extension(holder: Json, name: str) -> Json:
    return holder.get("extensions", {}).get(name, {})


class Document:
    def __init__(self, source: Source) -> None:
        self.source = source
        self._buffers: dict[int, memoryview] = {}
        self._accessors: dict[int, np.ndarray] = {}
        text, self._embedded = source.data, memoryview(b"")
        if text.startswith(b"glTF"):
            version, total, length = struct.unpack_from("<III", text, 4)
            self._check_version(version)
            if total > len(text):
                raise ValueError("it is cut short")
            text, self._embedded = text[20 : 20 + length], memoryview(text)[28 + length :]
        if b"{" not in text[:1024]:
            raise ValueError("it is not glTF, but perhaps a web page or a Git LFS pointer")
        self.json: Json = json.loads(text.rstrip(b"\0") if self._embedded else text)
        self._check_version(int(float(self.json["asset"]["version"])))

    def _check_version(self, version: int) -> None:
        if version != 2:
            raise PerturberError(f"{self.source.name} is glTF {version}. Export it as glTF 2.")

    def view(self, index: int) -> memoryview:
        view = self.json["bufferViews"][index]
        if (number := view["buffer"]) not in self._buffers:
            uri = self.json["buffers"][number].get("uri")
            self._buffers[number] = memoryview(self._buffer(uri)) if uri else self._embedded
        data = self._buffers[number][view.get("byteOffset", 0) :][: view["byteLength"]]
        if len(data) < view["byteLength"]:
            raise ValueError("its binary data is cut short")
        return data

    def _buffer(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return _inline(uri)
        if (data := self.source.file(unquote(uri))) is None:
            raise PerturberError(
                f"{self.source.name} needs {unquote(uri)[:200]}, which is missing. "
                "Give them together."
            )
        return data

    def image(self, index: int) -> np.ndarray | None:
        image = self.json["images"][index]
        name = f"{image.get('name', 'image')} (number {index})"
        if "bufferView" in image:
            return self.source.texture(name, bytes(self.view(image["bufferView"])))
        if image["uri"].startswith("data:"):
            return self.source.texture(name, _inline(image["uri"]))
        return self.source.texture(unquote(image["uri"]))

    def accessor(self, index: int) -> np.ndarray:
        """One row an element. Normalised integers come as floats."""
        if index not in self._accessors:
            accessor = self.json["accessors"][index]
            check_triangles(accessor["count"] // 3, self.source.name)
            shape, kind = (accessor["count"], _WIDTHS[accessor["type"]]), accessor["componentType"]
            values = self._array(accessor, shape, kind)
            if sparse := accessor.get("sparse"):
                rows, count, values = sparse["indices"], sparse["count"], values.copy()
                at = self._array(rows, (count, 1), rows["componentType"]).ravel()
                values[at] = self._array(sparse["values"], (count, shape[1]), kind)
            self._accessors[index] = _normalised(values, accessor)
        return self._accessors[index]

    def _array(self, place: Json, shape: tuple[int, int], component: int) -> np.ndarray:
        kind = np.dtype(_TYPES[component])
        if "bufferView" not in place:
            return np.zeros(shape, kind)
        stride = self.json["bufferViews"][place["bufferView"]].get("byteStride")
        strides = (stride or shape[1] * kind.itemsize, kind.itemsize)
        data = self.view(place["bufferView"])
        return np.ndarray(shape, kind, data, place.get("byteOffset", 0), strides)

    def decompressed(self, primitive: Json) -> tuple[dict[str, np.ndarray], np.ndarray] | None:
        """A Draco primitive's attributes and indices."""
        if not (draco := extension(primitive, "KHR_draco_mesh_compression")):
            return None
        try:
            mesh = DracoPy.decode(bytes(self.view(draco["bufferView"])))
        except (DracoPy.FileTypeException, RuntimeError):
            raise ValueError("its Draco data does not decode") from None
        by_id = {attribute["unique_id"]: attribute["data"] for attribute in mesh.attributes}
        attributes = {
            name: _normalised(by_id[number], self.json["accessors"][primitive["attributes"][name]])
            for name, number in draco["attributes"].items()
        }
        return attributes, np.asarray(mesh.faces).ravel()


def _inline(uri: str) -> bytes:
    return base64.b64decode(uri.partition(",")[2])


def _normalised(values: np.ndarray, accessor: Json) -> np.ndarray:
    if not accessor.get("normalized") or values.dtype.kind == "f":
        return values
    return np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)
