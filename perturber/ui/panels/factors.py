"""A control for every factor, made from its declaration."""

from functools import singledispatch
from typing import Any

from dash import html

from perturber.factors import Backdrop, Choice, Code, Factor, Number, Photo, Subject
from perturber.state import FACTORS, GROUPS, factors_in
from perturber.ui.panels import attack
from perturber.ui.panels.widgets import attributes, button, field, icon_button, menu

# These stand under the group before them. Every other group starts a column.
_STACKED = {"Object", "Background", "Frequency"}
_ORDER = ("Source", "Object", "Camera", "Light", "Background", "Colour", "Spatial", "Frequency")


def panel() -> html.Div:
    columns: list[list[html.Section]] = []
    for group in dict.fromkeys([*_ORDER, *GROUPS]):
        if group not in _STACKED:
            columns.append([])
        columns[-1].append(_group(group))
    return html.Div([html.Div(column) for column in columns], id="controls", className="card")


def _group(group: str) -> html.Section:
    reset = icon_button(
        "reset", f"Reset the {group.lower()} group", **attributes(data_reset_group=group)
    )
    lines = [_line(name, FACTORS[name]) for name in factors_in(group)]
    return html.Section(
        [
            html.Div([html.H2(group), reset], className="tools"),
            *(attack.settings() if group == "Attack" else []),
            *filter(None, lines),
        ],
        **attributes(data_group=group),
    )


def _line(name: str, factor: Factor) -> html.Div | None:
    if not (controls := _controls(factor)):
        return None
    label = html.Span(factor.label, className="name", title=f"{factor.help} ({name})")
    reset = icon_button("reset", f"Reset {_full_name(factor)}")
    kind = type(factor).__name__.lower()
    return html.Div(
        [label, *controls, reset],
        className=f"line {kind}",
        **attributes(data_factor=name, data_kind=kind),
    )


def _full_name(factor: Factor) -> str:
    return f"{factor.group}: {factor.label}"


@singledispatch
def _controls(factor: Factor) -> list[Any]:
    return []


@_controls.register
def _(factor: Number) -> list[Any]:
    limits = {"min": factor.low, "max": factor.high, "step": factor.step}
    return [
        field("range", _full_name(factor), title=factor.help, **limits),
        field("number", f"{_full_name(factor)}, as a number", **limits),
        html.Span(factor.unit, className="unit"),
        icon_button("plot", f"Plot along {_full_name(factor)}. With Shift, as the second factor"),
    ]


@_controls.register
def _(factor: Choice) -> list[Any]:
    return [menu(_full_name(factor), [(name, name) for name in factor.options], title=factor.help)]


@_controls.register
def _(factor: Subject) -> list[Any]:
    return [
        menu(_full_name(factor), [(name, name) for name in factor.options], title=factor.help),
        icon_button("upload", "Use a mesh of your own: GLB, glTF, OBJ, PLY, STL or a zip"),
    ]


@_controls.register
def _(factor: Backdrop) -> list[Any]:
    return [
        menu(_full_name(factor), [(name, name) for name in factor.options], title=factor.help),
        field("color", "Background: a flat colour", title="A flat colour", value="#808080"),
        icon_button("upload", "Use an image of your own as the background"),
    ]


@_controls.register
def _(factor: Photo) -> list[Any]:
    return [
        button("", factor.help, className="upload"),
        icon_button("webcam", "Use the webcam, or stop it on the present frame"),
    ]


@_controls.register
def _(factor: Code) -> list[Any]:
    text = html.Textarea(
        spellCheck="false", title=factor.help, **attributes(aria_label=_full_name(factor))
    )
    return [text, html.P(className="problem", role="status")]
