"""The frame that the models see."""

from dash import html

from perturber.images import FRAME_SIZE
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
    return html.Section([frame, hint, html.P(id="difference", role="status")], id="scene")
