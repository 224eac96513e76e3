"""The browser's own controls.

Dash's sliders pass every movement through its store, a frame or more late, and their number fields
can show a value other than the one in force. So Dash lays out plain elements, which scripts drive.
"""

import json
from collections.abc import Iterable
from typing import Any

from dash import html


def attributes(**named: str) -> dict[str, Any]:
    """`data_factor="yaw"` as the keyword `data-factor`."""
    return {name.replace("_", "-"): value for name, value in named.items()}


def field(kind: str, label: str, **settings: object) -> html.Span:
    """Where the page puts an <input>, which Dash has only in its own controlled form."""
    described = json.dumps({"type": kind, "aria-label": label, **settings})
    return html.Span(className="field", **attributes(data_input=described))


def menu(label: str, options: Iterable[tuple[str, str]], **settings: Any) -> html.Select:
    items = [html.Option(text, value=value) for value, text in options]
    return html.Select(items, **attributes(aria_label=label), **settings)


def button(text: str, help: str, **settings: Any) -> html.Button:
    return html.Button(text, title=help, type="button", **settings)


def icon_button(icon: str, help: str, **settings: Any) -> html.Button:
    return button("", help, className=f"icon {icon}", **attributes(aria_label=help), **settings)
