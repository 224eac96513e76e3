"""What sets one animal apart from its partner."""

from collections.abc import Callable
from dataclasses import dataclass

from scenes.make.animals import cat_coat, dog_coat
from scenes.make.animals.anatomy import Anatomy
from scenes.make.animals.cat_shape import CAT, close_mouth
from scenes.make.animals.dog_shape import DOG
from scenes.make.animals.fur import Fur
from scenes.make.animals.skin import Skin
from scenes.make.arrays import Floats


@dataclass(frozen=True)
class Animal:
    name: str
    anatomy: Anatomy
    hair_length: Callable[[Skin], Floats]
    paint: Callable[[Skin, Fur], tuple[Floats, Floats]]
    whisker_length: float
    pose: Callable[[Floats], Floats] = lambda vertices: vertices  # applied after painting


ANIMALS = (
    Animal("dog", DOG, dog_coat.hair_length, dog_coat.paint, whisker_length=3.5),
    Animal("cat", CAT, cat_coat.hair_length, cat_coat.paint, whisker_length=14, pose=close_mouth),
)
