"""What a coat needs to know about each point that it colours."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from scenes.make.animals.anatomy import Anatomy
from scenes.make.animals.solids import Limb
from scenes.make.arrays import Floats, Ints
from scenes.make.paint import smoothstep

HEAD_PARTS = ("cranium", "ruff", "cheek", "bridge", "lip", "nose", "jaw", "tongue", "ear")
LEG_PARTS = ("forearm", "pastern", "hind foot", "paw")
TRUNK_PARTS = ("ribcage", "loin", "neck", "bib")


@dataclass(frozen=True)
class Skin:
    """Points on an animal: its texels, or its vertices."""

    anatomy: Anatomy
    points: Floats
    normals: Floats
    _distances: dict[str, Floats] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, chosen: Ints) -> "Skin":
        return Skin(self.anatomy, self.points[chosen], self.normals[chosen])

    def distance(self, *parts: str) -> Floats:
        for part in set(parts) - self._distances.keys():
            self._distances[part] = self.anatomy.distance_to(self.points, part)
        return np.asarray(np.min([self._distances[part] for part in parts], axis=0))

    def coloured(self, body: "Painter", head: "Painter") -> Floats:
        """Colours from two painters, which blend at the neck."""
        colour = np.zeros(self.points.shape)
        for painter, share in ((body, 1 - self.on_head), (head, self.on_head)):
            chosen = np.flatnonzero(share)
            colour[chosen] += painter(self[chosen]) * share[chosen, None]
        return colour

    def on(self, *parts: str, fade: float = 1.0) -> Floats:
        """Mask of the named parts, fading out over `fade` hundredths beyond them."""
        return smoothstep(fade, fade * 0.25, self.distance(*parts))

    @cached_property
    def head(self) -> Floats:
        """Head coordinates."""
        return self.anatomy.head_frame.to_local(self.points)

    @cached_property
    def face(self) -> Floats:
        """Head coordinates with the right side folded onto the left, for symmetric markings."""
        return np.column_stack([np.abs(self.head[:, 0]), self.head[:, 1:]])

    @cached_property
    def on_head(self) -> Floats:
        return self.on(*HEAD_PARTS, fade=4)

    @cached_property
    def on_legs(self) -> Floats:
        rest = self.distance(*TRUNK_PARTS, "thigh", "shin", "tail")
        return smoothstep(2, -2, self.distance(*LEG_PARTS) - rest)

    @cached_property
    def on_tail(self) -> Floats:
        rest = self.distance("loin", "thigh", "shin", "hind foot", "paw")
        return smoothstep(1.5, -1.5, self.distance("tail") - rest) * self.on("tail", fade=4)

    @cached_property
    def on_ears(self) -> Floats:
        return smoothstep(0.3, 3, self.distance("cranium", "ruff")) * self.on("ear", fade=2)

    @cached_property
    def toe_gaps(self) -> Floats:
        """Mask of the creases where two toes meet."""
        toes = [toe.distance(self.points).astype(np.float32) for toe in self.anatomy.named("toe")]
        nearest, second = np.partition(toes, 1, axis=0)[:2]
        return smoothstep(0.6, 0.1, second - nearest) * smoothstep(0.9, 0.4, nearest)

    @cached_property
    def tail_course(self) -> tuple[Floats, Floats]:
        """At the tail's nearest point: the length from its root, and its direction."""
        bones = [bone for bone in self.anatomy.named("tail") if isinstance(bone, Limb)]
        nearest = np.argmin([bone.distance(self.points) for bone in bones], axis=0)
        before = np.cumsum([0] + [2 * bone.half_length for bone in bones])[nearest]
        start = np.array([bone.start for bone in bones])[nearest]
        direction = np.array([bone.directions[:, 0] for bone in bones])[nearest]
        return before + ((self.points - start) * direction).sum(axis=1), direction


Painter = Callable[[Skin], Floats]
