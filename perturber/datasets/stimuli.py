"""Generated stimuli as a data set, from text such as `svrt-1:200`. See docs/stimuli.md."""

import re
from pathlib import Path
from typing import Any

from perturber.datasets.dataset import DataSet
from perturber.datasets.items import Item
from perturber.errors import PerturberError, suggestion
from perturber.stimuli import contours
from perturber.stimuli.settings import CONTOUR, SEEDS, STIMULI, classes_of

TRAINING_SEEDS = SEEDS // 2  # The first of them. Tests count from 0, so the two never meet.
MOST = 100_000
_USUAL, _USUAL_FOR_TRAINING = 200, 4_000
_FIXED = f"{CONTOUR}-fixed"
_CONTOUR_SETS = {CONTOUR: "standard"} | {f"{CONTOUR}-{name}": name for name in contours.SETS}
_NAMES = (*dict.fromkeys([*STIMULI, *_CONTOUR_SETS]), _FIXED)
_FORM = re.compile(r"((?:contour|svrt)[\w. -]*?) *(?::([^@/\\]*))?(?:@([^/\\]*))?", re.IGNORECASE)
_TWINS = "Each seed gives two twins, and any interval counts them as independent images."


def names_stimuli(images: object) -> bool:
    """For what is not on the disk. A result records a real folder by its whole path."""
    return bool(_FORM.fullmatch(str(images).strip()))


def stimulus_set(text: str, labels: bool = True, for_training: bool = False) -> DataSet:
    """From NAME, NAME:COUNT or NAME:COUNT@SEED. The items go by class, as a folder's do."""
    match = _FORM.fullmatch(text.strip())
    assert match
    if (name := match[1].lower()) not in _NAMES:
        raise PerturberError(
            f"There is no folder, list or set of stimuli {text[:80]}.{suggestion(name, _NAMES)}"
        )
    count = _number("count", match[2], _USUAL_FOR_TRAINING if for_training else _USUAL, 2, MOST)
    first = _number("first seed", match[3], TRAINING_SEEDS * for_training, 0, SEEDS - count)
    if count % 2:
        raise PerturberError(f"Half of a set is of each class, so it cannot have {count:,} images.")
    stimulus = name if name in STIMULI else CONTOUR
    classes, has_twins = classes_of(stimulus), first < TRAINING_SEEDS
    seeds = range(first, first + (count // 2 if has_twins else count))
    own = {seed: _own_factors(name, seed) for seed in seeds}
    items = tuple(
        Item(
            f"{label}/{seed:06}",
            label if labels else "",
            view=(("stimulus", stimulus), ("stimulus_class", kind), *own[seed]),
        )
        for kind, label in enumerate(classes)
        for seed in seeds
        if has_twins or seed % 2 == kind
    )
    path = Path(f"{name}:{count}" + f"@{first}" * bool(first))
    return DataSet(path, items, labels, notes=(_TWINS,) * has_twins, classes=classes * labels)


def _number(meaning: str, text: str | None, usual: int, low: int, high: int) -> int:
    if text is None:
        return usual
    digits = text.strip().replace("_", "")
    if re.fullmatch(r"\d{1,3}(,\d{3})+", digits):
        digits = digits.replace(",", "")
    if not (digits.isdecimal() and len(digits) < 12 and low <= int(digits) <= high):
        raise PerturberError(
            f"In NAME:COUNT@SEED, the {meaning} must be a whole number from {low:,} to {high:,}, "
            f"not {text[:40]!r}."
        )
    return int(digits)


def _own_factors(name: str, seed: int) -> tuple[tuple[str, Any], ...]:
    own = {"stimulus_seed": seed}
    if chosen := _CONTOUR_SETS.get(name):
        settings = contours.sampled(seed, chosen)
        own |= {factor: getattr(settings, factor) for factor in contours.factors_of(chosen)}
    return tuple(own.items())
