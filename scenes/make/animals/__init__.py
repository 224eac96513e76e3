"""The dog and the cat: sculpted from solids, meshed together, and painted texel by texel."""

from scenes.make import OBJECTS_DIR


def make() -> None:
    # Imported late, so that the anatomies can be read without loading the meshing libraries.
    from scenes.make.animals.animal import ANIMALS
    from scenes.make.animals.build import Template, write

    template = Template.between(*ANIMALS)
    for animal in ANIMALS:
        write(animal, template, OBJECTS_DIR / f"{animal.name}.glb")
