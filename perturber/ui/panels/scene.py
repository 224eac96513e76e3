"""The frame that the models see."""

from dash import html

from perturber.images import FRAME_SIZE
from perturber.ui.panels import changes
from perturber.ui.panels.widgets import attributes


def panel() -> html.Section:
    frame = html.Canvas(
        id="frame",
        width=FRAME_SIZE,
        height=FRAME_SIZE,
        role="img",
        **attributes(data_frame="0", aria_label="The frame that the models see"),
    )
    hint = html.P("Drag to orbit · scroll to zoom · shift-drag to pan", id="hint")
    pinned = html.Canvas(id="pinned", width=FRAME_SIZE, height=FRAME_SIZE)
    before = html.Div([pinned, html.Span("Pinned")], id="before")
    difference = html.P(id="difference", role="status")
    return html.Section([before, frame, changes.panel(), hint, difference], id="scene")
