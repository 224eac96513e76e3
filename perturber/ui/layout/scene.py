"""The frame that the models see."""

from dash import html

from perturber.images import FRAME_SIZE
from perturber.ui.layout import changes
from perturber.ui.layout.widgets import attributes

_KEYS = (
    "Arrow keys orbit, and with Shift they pan. Plus and minus zoom. "
    "W, A, S and D move the occluder, once it shows."
)


def panel() -> html.Section:
    frame = html.Canvas(
        id="frame",
        width=FRAME_SIZE,
        height=FRAME_SIZE,
        role="application",  # So that a screen reader passes the arrow keys on.
        tabIndex=0,
        **attributes(
            data_frame="0",
            data_scene="0",
            aria_label="The frame that the models see",
            aria_description=_KEYS,
        ),
    )
    hint = html.P("Drag to orbit · scroll to zoom · shift-drag to pan", id="hint")
    pinned = html.Canvas(
        id="pinned",
        width=FRAME_SIZE,
        height=FRAME_SIZE,
        role="img",
        **attributes(aria_label="The pinned frame"),
    )
    before = html.Div([pinned, html.Span("Pinned")], id="before")
    difference = html.P(id="difference", role="status")
    zones = [
        html.Div([html.B("Mesh or photo"), "or a saved frame, or a folder of photos"]),
        html.Div(html.B("Background"), **attributes(data_drop="background")),
    ]
    parts = [before, frame, changes.panel(), hint, difference, html.Div(zones, id="drop-zones")]
    return html.Section(parts, id="scene", **attributes(aria_label="Scene"))
