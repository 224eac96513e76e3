"""The attack's settings. They are not factors: only the overlay that they make is."""

from dash import html
from dash.development.base_component import Component

from perturber.attacks.frame_attack import STEPS_PER_EPS
from perturber.ui.layout.widgets import button, field, menu


def settings() -> list[html.Div]:
    target = field(
        "search",
        "Target class",
        "Type a class to reach, or leave it empty to suppress the top class.",
        id="attack-target",
        list="classes",
    )
    model = menu(
        "Model to attack",
        "The model whose gradient is followed.",
        [("0", ""), ("1", "")],
        id="attack-model",
    )
    norm = "L∞ bounds the change of each pixel, and L2 that of the whole frame."
    eps = "How far the overlay may move the frame."
    bound = [
        menu("Norm", norm, [("linf", "L∞"), ("l2", "L2")], id="attack-norm"),
        html.Span("ε"),
        field("number", "Epsilon", eps, id="attack-eps", step="any", min=0),
        html.Span(id="attack-unit", className="quiet"),
    ]
    actions = [
        button("Step", f"One step of ε/{STEPS_PER_EPS}.", id="attack-step"),
        button(
            "Run", "Step until the attack works, or cancel.", id="attack-run", className="primary"
        ),
        button("Clear", "Remove the overlay.", id="attack-clear"),
    ]
    return [
        _line("Model", model),
        _line("Target", target, html.Datalist(id="classes"), is_basic=True),
        _line("Bound", *bound),
        html.Div(actions, className="actions basic"),
    ]


def verdict() -> html.Div:
    leave = button(
        "Leave the whole group",
        "Attack again, until no class that counts as the same object is on top.",
        id="attack-leave",
        hidden=True,
    )
    parts = [html.P(id="attack-status"), html.P(id="attack-remark"), leave]
    return html.Div(parts, id="attack-verdict", className="basic", role="status")


def _line(label: str, *controls: Component, is_basic: bool = False) -> html.Div:
    name = html.Span(label, className="name")
    return html.Div([name, *controls], className="line" + " basic" * is_basic)
