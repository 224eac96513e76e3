"""Factors and their values in words, for headings and axes."""

from collections.abc import Mapping

from perturber.disk import store
from perturber.factors import Code, Number
from perturber.state import factor_of

# Their labels make sense only on a slider, under their group's heading.
_TITLES = {
    "corruption": "Corruption",
    "frequency_sigma": "Frequency split",
    "rotate": "Rotation",
    "occluder_size": "Occluder size",
    "occluder_share": "Hidden share",
    "low_gain": "Low-band gain",
    "high_gain": "High-band gain",
    "image_strength": "Image strength",
    "flankers": "Flankers",
    "curvy_flankers": "Curvy flankers",
    "dashed_flanker": "Dashed flanker",
}
_SPELLINGS = {"jpeg": "JPEG", "gaussian": "Gaussian", "imagenet": "ImageNet"}


def factor_title(name: str) -> str:
    label, plain = factor_of(name).label, name.replace("_", " ")
    return _TITLES.get(name, plain.capitalize() if plain.endswith(label.lower()) else label)


def axis_title(name: str) -> str:
    unit = getattr(factor_of(name), "unit", "")
    return factor_title(name) + f" ({unit})" * bool(unit)


def value_in_words(name: str, value: object) -> str:
    factor, text = factor_of(name), str(value)
    if not isinstance(factor, Number):
        plain = " ".join(_SPELLINGS.get(word, word) for word in text.split("_"))
        return store.readable(text) if store.is_reference(value) else plain
    if factor.switch:
        return "on" if value else "off"
    unit = factor.unit if factor.unit in ("", "°") else f" {factor.unit}"
    return f"{value:.10g}{unit}".replace("-", "−")


def in_words(factors: Mapping[str, object]) -> str:
    """Such as "Hue 30°, zoom blur, severity 2"."""
    text = ", ".join(_phrase(name, value) for name, value in factors.items())
    return text[:1].upper() + text[1:]


def as_setting(factors: Mapping[str, object]) -> str:
    """In the names that `--set` takes."""
    return ", ".join(_setting(name, value) for name, value in factors.items())


def _phrase(name: str, value: object) -> str:
    if isinstance(factor_of(name), Code):
        return f"your {name}"
    words = value_in_words(name, value)
    if name == "corruption":
        return "no corruption" if value == "none" else words
    return f"{factor_title(name).lower()} {words}"


def _setting(name: str, value: object) -> str:
    if isinstance(factor_of(name), Code):
        return f"your {name}"
    return f"{name}={f'{value:.10g}' if isinstance(value, float) else store.readable(str(value))}"
