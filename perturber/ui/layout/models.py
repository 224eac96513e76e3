"""One row for each model: its neurons, then its answer."""

from collections.abc import Collection

from dash import html

from perturber.images import FRAME_SIZE
from perturber.nets.loading.by_name import ModelInfo
from perturber.ui.layout.pixels import MINIMAL_IMAGE, WHICH_PIXELS
from perturber.ui.layout.widgets import attributes, button, field, menu

_STYLES = [
    ("fourier max", "Fourier, max"),
    ("fourier min", "Fourier, min"),
    ("pixel max", "Pixel, max"),
    ("pixel min", "Pixel, min"),
]
_MENU_HELP = (
    "The network that this row shows. A variant named v2 was trained for longer, so it differs "
    "more from its base and is less accurate on clean photos."
)
_SLOWER = "This model did not export to ONNX Runtime. The terminal says why."


def panel(offered: Collection[ModelInfo]) -> html.Div:
    return html.Div([_row(number, offered) for number in (1, 2)], id="models", className="empty")


def _row(number: int, offered: Collection[ModelInfo]) -> html.Section:
    titles = [(info.name, info.title) for info in offered]
    checkpoint = [
        html.Span("Checkpoint"),
        field("range", f"Checkpoint of model {number}", "How far its fine-tuning had gone."),
        html.Output(),
    ]
    prompts = field(
        "text",
        f"Prompts of model {number}",
        "The classes, as text with commas or semicolons between. Press Enter to rank them.",
    )
    heading = [
        menu(f"Model {number}", _MENU_HELP, titles, className="model-name"),
        html.Span(className="about"),
        html.Label([html.Span("Prompts"), prompts], className="prompts", hidden=True),
        html.Span("Slower: runs on torch", className="slower", title=_SLOWER, hidden=True),
        html.Label(checkpoint, className="checkpoint"),
    ]
    if number == 1:
        heading += [
            button("Which pixels?", WHICH_PIXELS, className="which-pixels"),
            button("Minimal image", MINIMAL_IMAGE, className="minimal-image"),
        ]
    return html.Section(
        [
            html.Div(heading, className="heading"),
            _neurons(number),
            _predictions(number),
            _depiction(),
        ],
        id=f"model-{number}",
        className="model card",
        **attributes(aria_label=f"Model {number}"),
    )


def _neurons(number: int) -> html.Div:
    choice = [
        menu(
            f"Neurons of model {number}",
            "Choose a group of neurons, rank them, or keep these.",
            [],
            className="group",
        ),
        menu(
            f"Layer of model {number}", "The layer whose neurons are shown.", [], className="layer"
        ),
        field("text", f"Channels of model {number}", "Channel numbers, with commas between."),
    ]
    legend = html.Span(
        ["−", html.I(), "+"],
        className="legend",
        title="The response before the ReLU. A neuron's scale is fixed, and shared within a base.",
    )
    style = menu(
        "Feature visualisations",
        "How the pictures are made, and whether they drive a neuron up or down.",
        _STYLES,
        id="style",
    )
    tools = [
        html.H2("Neurons"),
        html.Div(choice, className="picker"),
        *([style] if number == 1 else [html.Span(className="relation"), legend]),
    ]
    return html.Div(
        [html.Div(tools, className="tools"), html.Div(className="maps")], className="neurons"
    )


def _predictions(number: int) -> html.Div:
    scores = [
        button(text, f"Show each class's {name}.", **attributes(data_scores=name))
        for name, text in (("probability", "Probability"), ("logit", "Logit"))
    ]
    tools = [
        html.H2("Top five"),
        html.Div(scores, className="segments small") if number == 1 else None,
    ]
    picture = html.Span(
        html.Img(alt=""),
        className="picture top-picture",
        title="The top class: a photo from your class folders, or else its feature visualisation",
    )
    mark = html.Span(className="mark", role="img", hidden=True)
    no_answer = html.P("Its answer to this frame is not a number.", className="no-answer")
    parts = [picture, mark, html.Div(tools, className="tools"), html.Ol(), no_answer, _readings()]
    return html.Div(parts, className="predictions")


def _readings() -> html.Div:
    """What stands in for the top five of boxes, a mask or an embedding."""
    neighbours = [html.H2("Nearest photos"), html.P(), html.Div(className="near")]
    parts = [
        html.Div(className="measures"),
        html.P(className="basis"),
        html.Div(className="found"),
        html.Div(neighbours, className="neighbours"),
    ]
    return html.Div(parts, className="readings")


def _depiction() -> html.Div:
    layers = [
        html.Canvas(width=FRAME_SIZE, height=FRAME_SIZE),
        html.Img(alt="", hidden=True),
        html.Div(className="boxes"),
        html.Span(className="key"),
    ]
    return html.Div(layers, className="depiction", role="img")
