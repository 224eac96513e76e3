"""The factor along which an experiment's conditions lie."""

from collections.abc import Mapping
from typing import Any

from perturber.datasets.file_names import valid_text
from perturber.errors import PerturberError
from perturber.factors import Number
from perturber.people.design import Condition
from perturber.state import FACTORS
from perturber.studies.sweep.axes import Axis, axis_of, parse_axes
from perturber.studies.tables import briefly

Vary = str | Mapping[str, Any]  # As `--vary` takes it, or as `perturber.sweep` does.


def one_axis(vary: Vary, most: int) -> Axis:
    axes = parse_axes([vary]) if isinstance(vary, str) else [axis_of(*its) for its in vary.items()]
    if len(axes) != 1:
        raise PerturberError("An experiment varies one factor.")
    (axis,) = axes
    if axis.span:
        low, high = axis.span
        raise PerturberError(f"Give {axis.name} a count, as in {axis.name}={low:g}:{high:g}:5.")
    if len(axis.values) > most:
        raise PerturberError(f"{axis.name} may take {most} values here, not {len(axis.values)}.")
    return axis


def conditions_along(axis: Axis) -> list[Condition]:
    names = [briefly(axis.shown(value)) for value in axis.values]
    if len({*names}) < len(names):
        names = [str(value) for value in axis.values]
    is_number = isinstance(FACTORS[axis.name], Number)
    return [
        Condition(name=valid_text(name), value=value if is_number else None)
        for name, value in zip(names, axis.values, strict=True)
    ]
