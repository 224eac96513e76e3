"""The set that Funke et al. trained on, and the fifteen others that they tested."""

from typing import Any, Literal, NamedTuple

from perturber.errors import PerturberError, suggestion
from perturber.stimuli.contours.plane import generator
from perturber.stimuli.contours.polygon import polygon_of
from perturber.stimuli.settings import Contour


class ContourSet(NamedTuple):
    """A `range` among the changes gives each pair one of its values."""

    description: str
    published: Literal["high", "lower", "near chance"]  # The accuracy of the paper's ResNet-50.
    changes: dict[str, Any]


_STANDARD = {"edges": range(3, 10), "flankers": range(10, 26), "gap": range(20, 51)}
_CURVY = {"curviness": 1.0, "contour_size": 100.0, "gap": 50.0, "edges": 6, "flankers": 0}

# fmt: off
SETS = {
    "standard": ContourSet("As in training", "high", {}),
    "curvy-50": ContourSet("Curvy, 50 px across", "high", _CURVY | {"contour_size": 50.0}),
    "curvy-100": ContourSet("Curvy, 100 px across", "high", _CURVY),
    "dashed-flanker": ContourSet(
        "Curvy, with a dashed closed flanker", "high", _CURVY | {"dashed_flanker": 1}),
    "curvy-flankers": ContourSet(
        "Curvy, with curvy open flankers", "high", _CURVY | {"curvy_flankers": range(1, 5)}),
    "no-flankers": ContourSet("No flankers", "high", {"flankers": 0}),
    "asymmetric-flankers": ContourSet("Asymmetric flankers", "high", {"flanker_asymmetry": 1.0}),
    "more-edges": ContourSet("10 to 13 edges", "high", {"edges": range(10, 14)}),
    "curvy-150": ContourSet("Curvy, 150 px across", "lower", _CURVY | {"contour_size": 150.0}),
    "binarised": ContourSet("Binarised lines", "lower", {"line_style": "binarised"}),
    "width-1.25": ContourSet("Lines 1.25 px wide", "near chance", {"line_width": 1.25}),
    "width-4.5": ContourSet("Lines 4.5 px wide", "near chance", {"line_width": 4.5}),
    "width-7.5": ContourSet("Lines 7.5 px wide", "near chance", {"line_width": 7.5}),
    "white": ContourSet("White lines", "near chance", {"line_colour": 1.0}),
    "black-white-black": ContourSet(
        "Black-white-black lines", "near chance",
        {"line_style": "outlined", "line_colour": 1.0, "line_width": 6.0}),
    "dashed": ContourSet("Curvy and dashed", "near chance", _CURVY | {"dashes": 0.5}),
}
# fmt: on


def factors_of(name: str) -> dict[str, Any]:
    """The settings that a set decides."""
    if name not in SETS:
        raise PerturberError(f"There is no set of contours {name[:60]!r}.{suggestion(name, SETS)}")
    return _STANDARD | SETS[name].changes


def sampled(seed: int, name: str = "standard") -> Contour:
    """The settings of a set's pair. Sets agree on whatever neither changes."""
    values = factors_of(name)
    for index, (factor, value) in enumerate(values.items()):
        if isinstance(value, range):
            choices = generator(seed, "settings", index).permutation(value).tolist()
            if factor == "gap":  # At a sharp corner a narrow gap leaves an end too near a line.
                choices = filter(
                    polygon_of(seed, values["edges"]).has_clearance, map(float, choices)
                )
            values[factor] = next(iter(choices))
    return Contour(**values)
