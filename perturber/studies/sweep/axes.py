"""A factor and the values that it takes, as `--vary` and Python give them."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from perturber.disk import store
from perturber.errors import PerturberError
from perturber.factors import Choice, Number, Text, Toggle
from perturber.state import FACTORS, State, factor_of, no_such_factor

MOST_STATES = 100_000


@dataclass(frozen=True)
class Axis:
    """Either `values`, or the `span` to draw any number from."""

    name: str
    values: tuple[Any, ...] = ()
    span: tuple[float, float] | None = None

    def shown(self, value: Any) -> Any:
        """A stored file goes by its name, where no other value of the axis shares that."""
        if not store.is_reference(value):
            return value
        names = [store.describe(other) for other in self.values if store.is_reference(other)]
        return name if names.count(name := store.describe(value)) == 1 else value

    def probes(self) -> tuple[Any, ...]:
        """Values that stand for all. Of numbers, the ends and one between, as angles wrap round."""
        if self.span:
            low, high = self.span
            return low, _checked_roughly(self.name, low + (high - low) * 0.4), high
        if not isinstance(factor_of(self.name), Number):
            return self.values
        ordered = sorted(self.values)
        return tuple(dict.fromkeys([ordered[0], ordered[len(ordered) // 2], ordered[-1]]))


def parse_axes(settings: Iterable[str]) -> tuple[Axis, ...]:
    """Each is NAME, NAME=START:STOP, NAME=START:STOP:COUNT or NAME=A,B,C."""
    parts = (setting.partition("=") for setting in settings)
    return tuple(axis_of(name.strip(), text if equals else None) for name, equals, text in parts)


def axis_of(name: str, given: Any = None) -> Axis:
    """`given` is text as after `--vary NAME=`, some values, or None for the whole range."""
    name = str(name).lower()
    if name not in FACTORS:
        raise PerturberError(no_such_factor(name))
    factor = FACTORS[name]
    if isinstance(factor, Text):
        raise PerturberError(f"{name} cannot be varied, since it changes no pixel.")
    if given is None:
        if isinstance(factor, Toggle):
            return Axis(name, (0, 1))
        if isinstance(factor, Number):
            return Axis(name, span=(factor.low, factor.high))
        given = factor.options if isinstance(factor, Choice) else ()
    elif isinstance(given, str):
        if isinstance(factor, Number) and ":" in given:
            return _range(name, given)
        given = [item.strip() for item in _items(name, given)]
    elif not isinstance(given, Iterable):
        given = [given]
    return _listed(name, given)


def evenly(name: str, start: float, stop: float, count: int) -> Axis:
    # In fractions, so that a tenth of the way from 0 to 3 is 0.3, and not 0.30000000000000004.
    first, last = Fraction(str(start)), Fraction(str(stop))
    values = [float(first + (last - first) * step / max(count - 1, 1)) for step in range(count)]
    factor = factor_of(name)
    if isinstance(factor, Number) and factor.whole and not all(v.is_integer() for v in values):
        raise PerturberError(
            f"{name} takes whole numbers, which {count} values from {start:g} to {stop:g} are not."
        )
    return _listed(name, values)


def _items(name: str, text: str) -> list[str]:
    try:
        return next(csv.reader([text], skipinitialspace=True))
    except csv.Error:
        raise PerturberError(f"Give the values of {name} on one line, or quote them.") from None


def _range(name: str, text: str) -> Axis:
    parts = [part.strip() for part in text.split(":")]
    if len(parts) > 3 or (len(parts) == 3 and not parts[2].isdecimal()):
        raise PerturberError(
            f"A range is START:STOP:COUNT with a whole COUNT, such as {name}=0:1:5, "
            f"not {text[:60]!r}."
        )
    start, stop = (_checked(name, end) for end in parts[:2])
    if start == stop and parts[2:] != ["1"]:
        raise PerturberError(f"The range of {name} starts and stops at {start:g}.")
    if len(parts) == 2:
        return Axis(name, span=(min(start, stop), max(start, stop)))
    count = int(parts[2][:18])
    if count > MOST_STATES:
        raise too_many(count)
    if count < 2 and start != stop:
        raise PerturberError(f"A range includes both ends, so {name} needs a count of 2 or more.")
    return evenly(name, start, stop, count)


def too_many(states: int) -> PerturberError:
    return PerturberError(
        f"That is {states:,} states, and a sweep may have {MOST_STATES:,}. "
        "Take fewer values, or random samples."
    )


def _listed(name: str, given: Iterable[Any]) -> Axis:
    values: dict[Any, None] = {}
    for item in given:
        if (value := _checked(name, item)) in values:
            raise PerturberError(f"{name} is given {str(item)[:60]!r} more than once.")
        if len(values) == MOST_STATES:
            raise PerturberError(f"{name} has more than {MOST_STATES:,} values.")
        values[value] = None
    if not values:
        raise PerturberError(f"Give the values that {name} should take.")
    return Axis(name, tuple(values))


def _checked_roughly(name: str, value: float) -> float:
    return round(value) if getattr(factor_of(name), "whole", False) else value


def _checked(name: str, value: Any) -> Any:
    return getattr(State(**{name: value}), name)
