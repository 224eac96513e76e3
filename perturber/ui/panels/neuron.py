"""The dialogs of the neuron view: one neuron's portrait, and naming a group."""

from dash import html

from perturber.explain.groups import LONGEST_NAME
from perturber.ui.panels.widgets import button, field, icon_button, menu

_SCORES = [("", "Score: mean before the ReLU"), ("after", "Score: mean after the ReLU")]


def dialogs() -> list[html.Dialog]:
    title = [
        html.H3(),
        html.Div(className="segments small"),
        html.Span(className="status", role="status"),
        menu("How an image is scored", _SCORES, id="relu"),
        icon_button("close", "Close"),
    ]
    portrait = [html.Div(title, className="tools"), html.Div(className="parts"), html.P(id="key")]
    name = [
        html.H3("Keep these neurons as a group"),
        field("text", "The group's name", maxlength=LONGEST_NAME, placeholder="Its name"),
        html.P(className="problem", role="alert"),
        html.Div(
            [button("Cancel", "Keep nothing"), button("Keep", "Keep it", className="primary")],
            className="actions",
        ),
    ]
    return [
        html.Dialog(portrait, id="portrait", className="card"),
        html.Dialog(name, id="naming", className="card"),
    ]
