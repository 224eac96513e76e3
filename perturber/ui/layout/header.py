"""The title bar: the ways in and out, and a menu of the rest."""

from dash import html

from perturber.ui.layout.evidence import SEARCH
from perturber.ui.layout.widgets import attributes, button, menu
from perturber.ui.view import PANELS

_EXPORTS = [
    ("scale 4", "Frame enlarged 4 times (PNG)"),
    ("scale 8", "Frame enlarged 8 times (PNG)"),
    ("figure png", "Comparison as a figure (PNG)"),
    ("figure pdf", "Comparison as a figure (PDF)"),
    ("activations npz", "Activations (NumPy .npz)"),
]


def panel() -> html.Header:
    export = button(
        "Export PNG",
        "Save exactly what the models see, with its state and any attack.",
        id="export",
        className="primary",
    )
    others = menu("Other exports", "Save the frame in another form.", _EXPORTS, id="exports")
    guide = [
        button(
            "Scenarios",
            "Guided scenarios: what to drag, and what to watch.",
            id="show-gallery",
            className="primary",
        ),
        html.Span("Start here", id="invitation", hidden=True),
    ]
    actions = [
        button("Open…", "Open a saved frame, a state file, a mesh or a photo.", id="open"),
        button("Pin frame", "Keep this frame, and see which neurons move away from it.", id="pin"),
        button("Find a failure", SEARCH, id="find"),
        html.Div([export, others], className="joined"),
        button("More", "The tray, the views and the keys.", id="show-more"),
        _more(),
    ]
    status = [html.Span(), html.Progress(**attributes(aria_label="Progress"))]
    return html.Header(
        [
            html.H1("Perturber"),
            html.Div(guide, className="tools"),
            html.Span(id="connection", role="status"),
            html.Div(status, id="status", role="status", hidden=True),
            button(
                "",
                "The folder of photos. Press to see what was passed over.",
                id="indexing",
                hidden=True,
                disabled=True,
            ),
            html.Div(actions, className="actions"),
        ]
    )


def _more() -> html.Div:
    switches = [
        button(name.capitalize(), f"Show or hide the {name}.", **attributes(data_panel=name))
        for name in PANELS
    ]
    return html.Div(
        [
            button("Keep this frame", "Put this frame in the tray.", id="keep"),
            button("0", "Show the tray of kept frames.", id="tray"),
            html.Div([html.H2("Show"), *switches], role="group", **attributes(aria_label="Views")),
            button("Keys", "Show the keys.", id="show-keys"),
        ],
        id="more",
        className="card",
    )
