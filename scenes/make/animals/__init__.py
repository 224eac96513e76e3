"""The dog and the cat: sculpted from solids, meshed together, and painted texel by texel."""

from scenes.make import OBJECTS_DIR
from scenes.make.animals.animal import ANIMALS
from scenes.make.animals.build import Template, write


def make() -> None:
    template = Template.between(*ANIMALS)
    for animal in ANIMALS:
        write(animal, template, OBJECTS_DIR / f"{animal.name}.glb")
