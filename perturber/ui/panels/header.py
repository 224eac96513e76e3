"""The title bar: which views show, and what acts on the whole frame."""

from dash import html

from perturber.ui.panels.widgets import attributes, button
from perturber.ui.view import PANELS


def panel() -> html.Header:
    switches = [
        button(name.capitalize(), f"Show or hide the {name}", **attributes(data_panel=name))
        for name in PANELS
    ]
    actions = [
        button("Pin frame", "Keep this frame, and see which neurons move away from it", id="pin"),
        button("Reset all", "Put every factor back to its default", id="reset-all"),
        button("Open…", "Open a saved frame, a state file or a photo", id="open"),
        button(
            "Export PNG",
            "Save exactly what the models see, with its state and any attack",
            id="export",
            className="primary",
        ),
    ]
    return html.Header(
        [
            html.H1("Perturber"),
            html.Span(id="connection", role="status"),
            button("", "The folder of photos", id="indexing", hidden=True, disabled=True),
            html.Div(
                switches, className="segments", role="group", **attributes(aria_label="Views")
            ),
            html.Div(actions, className="actions"),
        ]
    )
