"""A control for every factor, made from its declaration."""

from functools import singledispatch
from typing import Any

from dash import html

from perturber.factors import Backdrop, Choice, Code, Factor, Number, Photo, Subject, Text, Toggle
from perturber.plugin_registry import GROUP as OWN
from perturber.sources import source_of
from perturber.state import DEFAULT, FACTORS, factors_in
from perturber.ui.layout import attack
from perturber.ui.layout.photos import FOLDER
from perturber.ui.layout.widgets import attributes, button, field, icon_button, menu

# A low window takes the other columns apart. A group that is not named here gets its own.
_ALWAYS_STACKED = [("Light", "Lines", "Background"), ("Picture", "Corruption")]
_CAMERA = ("Camera", "Contour", "Flankers")  # A scene has the first, and a contour the others.
_COLUMNS = [
    ("Source", "Object"),
    _CAMERA,
    *_ALWAYS_STACKED,
    ("Colour",),
    ("Spatial", "Frequency"),
]
# So many plugins fit under the camera. A column of their own narrows all the others.
_FEW_OWN, _FEW_OWN_IN_A_LOW_WINDOW = 4, 2
_HIDDEN_AT_FIRST = source_of(DEFAULT).ignored_factors().keys()


def panel() -> html.Div:
    own = len(factors_in(OWN))
    camera = (*_CAMERA, OWN) if 0 < own <= _FEW_OWN else _CAMERA
    placed = [camera if column == _CAMERA else column for column in _COLUMNS]
    stacked = _ALWAYS_STACKED + [(*_CAMERA, OWN)] * (own <= _FEW_OWN_IN_A_LOW_WINDOW)
    groups = dict.fromkeys(factor.group for factor in FACTORS.values())
    others = [(group,) for group in groups if not any(group in column for column in placed)]
    columns = [
        html.Div([*map(_group, its)], className="stacked" if its in stacked else "")
        for its in placed + others
    ]
    return html.Div(columns, id="controls", className="card")


def _group(group: str) -> html.Section:
    reset = icon_button(
        "reset",
        f"Reset the {group.lower()} group",
        "Put these factors back to their defaults.",
        **attributes(data_reset_group=group),
    )
    lines: list[Any] = [_line(name, FACTORS[name]) for name in factors_in(group)]
    if group == "Attack":
        lines = [*attack.settings(), *lines, attack.verdict()]
    if group == "Source":
        rule = html.P(id="stimulus-rule", role="status", hidden=True)
        lines.insert(factors_in(group).index("stimulus_class") + 1, rule)
        help = "Put the photo or stimulus away, and bring back the 3D scene with its controls."
        lines.append(button("← Back to the 3D scene", help, id="to-scene", hidden=True))
    return html.Section(
        [
            html.Div([html.H2(group), reset], className="tools"),
            *(line for line in lines if line is not None),  # An empty element is false too.
        ],
        hidden=set(factors_in(group)) <= _HIDDEN_AT_FIRST,
        **attributes(data_group=group, aria_label=group),
    )


def _line(name: str, factor: Factor) -> html.Div | None:
    if not (controls := _controls(factor, _help(name, factor))):
        return None
    label = html.Span(factor.label, className="name")
    reset = icon_button("reset", f"Reset {_full_name(factor)}", "Put it back to its default.")
    kind = type(factor).__name__.lower()
    return html.Div(
        [label, *controls, reset],
        className=f"line {kind}",
        hidden=name in _HIDDEN_AT_FIRST,
        **attributes(data_factor=name, data_kind=kind),
    )


def _help(name: str, factor: Factor) -> str:
    if not isinstance(factor, Number):
        return f"{factor.help} In scripts: {name}."
    numbers = (factor.low, factor.high, getattr(DEFAULT, name))
    low, high, default = (f"{number:g}".replace("-", "−") for number in numbers)
    return f"{factor.help} From {low} to {high}; {default} by default. In scripts: {name}."


def _full_name(factor: Factor) -> str:
    return f"{factor.group}: {factor.label}"


def _menu(factor: Choice, help: str) -> html.Select:
    return menu(_full_name(factor), help, [(name, name) for name in factor.options])


@singledispatch
def _controls(factor: Factor, help: str) -> list[Any]:
    return []


@_controls.register
def _(factor: Number, help: str) -> list[Any]:
    limits = {"min": factor.low, "max": factor.high, "step": factor.step}
    return [
        field("range", _full_name(factor), help, **limits),
        field("number", f"{_full_name(factor)}, as a number", help, **limits),
        html.Span(factor.unit, className="unit"),
        icon_button(
            "plot",
            f"Plot along {_full_name(factor)}",
            "Plot both models along this factor. With Shift, add it as the second factor.",
        ),
    ]


@_controls.register
def _(factor: Toggle, help: str) -> list[Any]:
    buttons = [button(str(value), help) for value in (0, 1)]
    named = attributes(aria_label=_full_name(factor))
    return [html.Div(buttons, className="segments small", role="group", **named)]


@_controls.register
def _(factor: Choice, help: str) -> list[Any]:
    return [_menu(factor, help)]


@_controls.register
def _(factor: Subject, help: str) -> list[Any]:
    return [
        _menu(factor, help),
        icon_button(
            "upload", "Upload a mesh", "Use a GLB, glTF, OBJ, PLY, STL or zip of your own."
        ),
    ]


@_controls.register
def _(factor: Backdrop, help: str) -> list[Any]:
    return [
        _menu(factor, help),
        field(
            "color",
            "Background: a flat colour",
            "Use one colour as the background.",
            value="#808080",
        ),
        icon_button("upload", "Upload a background", "Use an image of your own as the background."),
    ]


@_controls.register
def _(factor: Photo, help: str) -> list[Any]:
    return [
        button("", help, className="upload"),
        icon_button("folder", "Open a folder of photos", FOLDER),
        icon_button("webcam", "Webcam", "Use the webcam, or stop it on the present frame."),
    ]


@_controls.register
def _(factor: Text, help: str) -> list[Any]:
    return [field("search", _full_name(factor), help, list="classes", maxlength=factor.most)]


@_controls.register
def _(factor: Code, help: str) -> list[Any]:
    text = html.Textarea(
        spellCheck="false", **attributes(aria_label=_full_name(factor), aria_description=help)
    )
    return [text, html.P(className="problem", role="status")]
