"""The class, or group of classes, that a study follows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perturber.nets.imagenet import find_class
from perturber.nets.runtime import softmax

# The ImageNet classes that count as each built-in object.
CLASSES = {
    "dog": list(range(151, 269)),
    "cat": list(range(281, 286)),
    "firetruck": [555],
    "racecar": [751, 817],
}
GROUP_NAMES = {
    "dog": "any dog",
    "cat": "any cat",
    "firetruck": "fire engine",
    "racecar": "any race car",
}


@dataclass(frozen=True)
class Tracked:
    name: str
    classes: tuple[int, ...]

    def probability(self, logits: np.ndarray) -> float:
        """Of its classes together."""
        return min(float(softmax(logits)[list(self.classes)].sum()), 1.0)

    def rank(self, logits: np.ndarray) -> int:
        """Of the best of its classes: 1 is the top."""
        return 1 + int((logits > logits[list(self.classes)].max()).sum())

    def margin(self, logits: np.ndarray) -> float:
        """By how much its best class leads all others. Below zero, the model has lost it."""
        others = np.delete(logits, self.classes)
        return float(logits[list(self.classes)].max() - others.max(initial=-np.inf))


def tracked(text: str, labels: Sequence[str]) -> Tracked:
    """What is meant by an object, such as "dog" or "any dog", or by classes with commas between."""
    names: list[str] = []
    classes: set[int] = set()
    for part in text.split(","):
        if name := _object_named(part):
            names.append(GROUP_NAMES[name])
            classes.update(CLASSES[name])
        else:
            index = find_class(part, labels)
            names.append(labels[index])
            classes.add(index)
    return Tracked(", ".join(dict.fromkeys(names)), tuple(sorted(classes)))


def _object_named(text: str) -> str | None:
    name = "".join(text.lower().split()).removeprefix("any")
    return name if name in CLASSES else None
