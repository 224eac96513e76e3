"""A control for every factor, made from its declaration."""

from functools import singledispatch
from typing import Any

from dash import html

from perturber.errors import listed
from perturber.factors import Backdrop, Choice, Code, Factor, Number, Photo, Subject, Text, Toggle
from perturber.plugin_registry import GROUP as OWN
from perturber.sources import source_of
from perturber.state import DEFAULT, FACTORS, factors_in
from perturber.ui.layout import attack
from perturber.ui.layout.photos import FOLDER
from perturber.ui.layout.widgets import attributes, button, field, icon_button, menu

# Each tab's groups. One that is not named here, such as the plugins', gets a tab of its own.
_TABS = {
    "Source": ("Source", "Object", "Contour", "Flankers"),
    "Scene": ("Camera", "Light", "Lines", "Background"),
    "Picture": ("Picture", "Corruption", "Spatial"),
    "Colour": ("Colour", "Frequency"),
    "Attack": ("Attack",),
}
_FIRST_TAB = "Basics"
_BASICS = {
    *("object", "photo", "stimulus", "stimulus_class", "truth"),
    *("shape_morph", "texture_morph", "texture", "gap", "edges", "line_width", "line_colour"),
    *("background", "background_blur", "corruption", "severity"),
    *("patch_grid", "occluder_size", "noise"),
}
_MOST_BASIC_PLUGINS = 4
_HIDDEN_AT_FIRST = source_of(DEFAULT).ignored_factors().keys()


def panel() -> html.Div:
    placed = {group for groups in _TABS.values() for group in groups}
    others = dict.fromkeys(its.group for its in FACTORS.values() if its.group not in placed)
    tabs = _TABS | {group: (group,) for group in others}
    helps = {_FIRST_TAB: "The controls to try first."} | {
        tab: f"{listed(groups).capitalize()}: all controls." for tab, groups in tabs.items()
    }
    switches = [button(tab, help, **attributes(data_controls=tab)) for tab, help in helps.items()]
    actions = [
        icon_button("undo", "Undo", "Take back the last change: Ctrl+Z.", id="undo"),
        icon_button("redo", "Redo", "Make the change again: Ctrl+Shift+Z.", id="redo"),
        button("Reset all", "Put every factor back to its default.", id="reset-all"),
    ]
    bar = [
        html.Div(switches, className="segments", role="group", **attributes(aria_label="Controls")),
        html.Div(actions, className="actions"),
    ]
    sections = [_group(group, tab) for tab, groups in tabs.items() for group in groups]
    return html.Div(
        [html.Div(bar, id="controls-bar"), html.Div(sections, id="groups")],
        id="controls",
        className="card",
        **attributes(data_shown=_FIRST_TAB),
    )


def _group(group: str, tab: str) -> html.Section:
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
        rule = html.P(id="stimulus-rule", className="basic", role="status", hidden=True)
        lines.insert(factors_in(group).index("stimulus_class") + 1, rule)
        help = "Put the photo or stimulus away, and bring back the 3D scene with its controls."
        back = button("← Back to the 3D scene", help, id="to-scene", className="basic", hidden=True)
        lines.append(back)
    return html.Section(
        [
            html.Div([html.H2(group), reset], className="tools"),
            *(line for line in lines if line is not None),  # An empty element is false too.
        ],
        hidden=set(factors_in(group)) <= _HIDDEN_AT_FIRST,
        **attributes(data_group=group, data_in_tab=tab, aria_label=group),
    )


def _line(name: str, factor: Factor) -> html.Div | None:
    if not (controls := _controls(factor, _help(name, factor))):
        return None
    label = html.Span(factor.label, className="name")
    reset = icon_button("reset", f"Reset {_full_name(factor)}", "Put it back to its default.")
    kind = type(factor).__name__.lower()
    is_basic = name in _BASICS or name in factors_in(OWN)[:_MOST_BASIC_PLUGINS]
    return html.Div(
        [label, *controls, reset],
        className=f"line {kind}" + " basic" * is_basic,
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
