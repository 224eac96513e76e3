"""What the shader can show of a glTF material: its colour, its alpha and its gloss."""

import math
from typing import NamedTuple

import numpy as np

from perturber.meshes.gltf_data import Document, Json, extension
from perturber.meshes.parts import Material, Wrap

_NEAREST = 9728


class Paint(NamedTuple):
    material: Material
    factor: np.ndarray  # Linear RGB, and alpha.
    uv_name: str
    uv_transform: np.ndarray  # 3 x 2, applied to (u, v, 1).


def paint_of(document: Document, written: Json) -> Paint:
    pbr = written.get("pbrMetallicRoughness", {})
    factor, use = pbr.get("baseColorFactor", [1, 1, 1, 1]), pbr.get("baseColorTexture", {})
    roughness = pbr.get("roughnessFactor", 1)
    if older := extension(written, "KHR_materials_pbrSpecularGlossiness"):
        factor, use = older.get("diffuseFactor", [1, 1, 1, 1]), older.get("diffuseTexture", {})
        textured = "specularGlossinessTexture" in older
        roughness = 1 - older.get("glossinessFactor", 1) * (0.3 if textured else 1)
    elif (varying := _texture(document, pbr.get("metallicRoughnessTexture", {}))[0]) is not None:
        roughness *= varying[::8, ::8, 1].mean() / 255
    # Scans are often saved black, with their photographs as the light that they give off.
    if not any(factor[:3]) and any(emitted := written.get("emissiveFactor", ())):
        factor, use = [*emitted, factor[3]], written.get("emissiveTexture", {})

    texture, sampler = _texture(document, use)
    mode = written.get("alphaMode")
    material = Material(
        texture,
        (Wrap(sampler.get("wrapS", Wrap.REPEAT)), Wrap(sampler.get("wrapT", Wrap.REPEAT))),
        pixelated=sampler.get("magFilter") == _NEAREST,
        gloss=1 - float(roughness),
        blend=mode == "BLEND",
        cutoff=float(written.get("alphaCutoff", 0.5)) if mode == "MASK" else 0,
        one_sided=bool(written) and not written.get("doubleSided"),
    )
    moved = extension(use, "KHR_texture_transform")
    (wide, high), turn = moved.get("scale", (1, 1)), moved.get("rotation", 0)
    cos, sin = math.cos(turn), math.sin(turn)
    transform = [(wide * cos, -wide * sin), (high * sin, high * cos), moved.get("offset", (0, 0))]
    uv_name = f"TEXCOORD_{moved.get('texCoord', use.get('texCoord', 0))}"
    return Paint(material, np.array(factor, np.float32), uv_name, np.array(transform, np.float32))


def _texture(document: Document, use: Json) -> tuple[np.ndarray | None, Json]:
    """The image, and its sampler."""
    if not use:
        return None, {}
    texture = document.json["textures"][use["index"]]
    sampler = document.json["samplers"][texture["sampler"]] if "sampler" in texture else {}
    # WebP, AVIF and KTX2 images are each named by an extension.
    for holder in (texture, *texture.get("extensions", {}).values()):
        if "source" in holder:
            return document.image(holder["source"]), sampler
    return None, sampler
