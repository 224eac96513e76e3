"""Users' mesh files, as they come, read into triangles with materials."""

from perturber.meshes.parts import MAX_TRIANGLES, Material, Model, Part, Wrap
from perturber.meshes.stored import KINDS, Kept, keep, keep_path, load
from perturber.meshes.uploads import Entry

__all__ = [
    "KINDS",
    "MAX_TRIANGLES",
    "Entry",
    "Kept",
    "Material",
    "Model",
    "Part",
    "Wrap",
    "keep",
    "keep_path",
    "load",
]
