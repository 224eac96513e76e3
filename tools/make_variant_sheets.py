"""Draw a base beside its variants for the docs: `python -m tools.make_variant_sheets BASE`.

It prints the figures that docs/models.md gives beside the sheets.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from perturber import State, render
from perturber.attacks.frame_attack import Attack, Goal
from perturber.datasets.views import VIEWS
from perturber.explain.attribution.methods import METHODS
from perturber.explain.attribution.scores import Target, attribute
from perturber.explain.features import Ascent, Style
from perturber.explain.groups import group_for
from perturber.images import to_bytes
from perturber.nets.classifier import Classifier
from perturber.nets.loading.by_name import load_for_use
from perturber.nets.runner import respond_eagerly
from perturber.state import BACKGROUNDS
from scenes.sheet import OBJECTS, captioned, save_blocks

IMAGES = Path(__file__).parent.parent / "docs" / "images"
_TARGETS = {"dog": "toucan", "cat": "pretzel", "firetruck": "tiger", "racecar": "goldfish"}
_EPS, _ATTACK_STEPS = 40, 40
Captioned = list[tuple[str, np.ndarray]]


def attacks(model: Classifier) -> Captioned:
    """It goes on past its success, since the parts of a class appear only at the full bound."""
    frames = []
    for name, target in _TARGETS.items():
        attack = Attack(model, OBJECTS[name], Goal(target, "l2", _EPS))
        for _ in range(_ATTACK_STEPS):
            attack = attack.after_step()
        (top,) = attack.answer.top(1)
        missed = "" if top.index == model.labels.find(target) else f", says {top.label}"
        frames.append((f"to {target}{missed}", render(attack.state)))
    return frames


def gradients(model: Classifier) -> Captioned:
    """Of the top class. Grey is zero, and each has its own scale, which clips one value in 500."""
    frames = []
    for state in OBJECTS.values():
        found = attribute(model, render(state), METHODS["gradient"], Target())
        pixels = to_bytes(127.5 * (1 + found.scores / np.quantile(abs(found.scores), 0.998)))
        frames.append((found.target.name_in(model), pixels))
    return frames


def features(model: Classifier) -> Captioned:
    """Made pixel by pixel, since the Fourier parametrisation smooths any model's pictures."""
    group = group_for(model.base, "dog")
    assert group
    pictures = Ascent(model, group.layer, group.channels, Style("pixel")).finish()
    print(model.name, "smoothness:", *(f"{smoothness(its.pixels):.2f}" for its in pictures))
    return [
        (f"{group.layer}:{channel}", picture.pixels.repeat(2, 0).repeat(2, 1))
        for channel, picture in zip(group.channels, pictures, strict=True)
    ]


def smoothness(pixels: np.ndarray) -> float:
    """The correlation of neighbouring pixels: 0 for white noise, and near 1 for a photo."""
    values = pixels - pixels.mean((0, 1))
    pairs = [(values[1:], values[:-1]), (values[:, 1:], values[:, :-1])]
    return float(np.mean([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in pairs]))


def untextured(model: Classifier) -> Captioned:
    """Shows the yaws of the first orbit on grass, and counts every view on every background."""
    rows = []
    for background in BACKGROUNDS:
        for view in VIEWS:
            frame = render(State(texture=0, background=background, **view))
            answer = respond_eagerly(model, frame).answer
            is_dog = answer.is_right(model.labels.group("dog"))
            rows.append((background, is_dog, answer.top(1)[0].label, frame))
    table = pd.DataFrame(rows, columns=["background", "is_dog", "label", "frame"])
    print(model.name, f"dogs of {len(VIEWS)}:", table.groupby("background").is_dog.sum().to_dict())
    shown = table[table.background == "grass"][:7]
    return list(zip(shown.label, shown.frame, strict=True))


SHEETS: dict[str, tuple[str, Callable[[Classifier], Captioned]]] = {
    "attacks": ("adversarial", attacks),
    "gradients": ("adversarial", gradients),
    "features": ("adversarial", features),
    "untextured": ("stylized", untextured),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("--only", choices=SHEETS, action="append", help="repeatable")
    arguments = parser.parse_args()
    base = arguments.base
    for sheet in arguments.only or SHEETS:
        kind, draw = SHEETS[sheet]
        names = base, f"{base}-{kind}", f"{base}-{kind}-v2"
        rows = {name: draw(load_for_use(name)) for name in names}
        blocks = [captioned(name, frames, len(frames)) for name, frames in rows.items()]
        save_blocks(blocks, IMAGES / f"{base}-{sheet}.jpg")


if __name__ == "__main__":
    main()
