"""The gallery of scenarios, the caption bar of the open one, and the dialog that saves one."""

from typing import Any

from dash import html

from perturber.nets.loading.catalogue import bases
from perturber.studies.scenarios import CONTOURS, NEWER, all_scenarios, scenarios
from perturber.ui.handlers.scenarios import OWN
from perturber.ui.layout.widgets import attributes, button, dialog, field, icon_button, menu
from perturber.ui.scenario_files import LONGEST

_ABOUT = (
    "Each sets the scene and the models, says what to drag, and can play itself. Twelve try the "
    "findings of Sietzen et al. (2021)."
)
_NEWER = (
    "These need transformers, and download their models on first use: 90 to 350 MB each. On two "
    "cores, DETR takes a few seconds a frame."
)
_CONTOURS = (
    "These try the findings of Funke et al. (2021). Our two networks are far smaller than their "
    "ResNet-50 and BagNet-33, and trained for minutes."
)
_CAVEAT = (
    "Our stylized and adversarial models are fine-tuned on far fewer photos than the paper's, "
    "and the objects are our own. So a difference here does not refute the paper."
)
_OWN = "Each sets the scene and the models, and says what to do and what to watch."
_SAVING = (
    "The file holds the scene, the models' names and their neurons. It also carries any photo or "
    "mesh of yours that is on show."
)
_PROMPTS = {
    "title": ("Title", "Upside down"),
    "drag": ("What to do", "Drag Roll to 180."),
    "watch": ("What to watch", "Which model loses the dog first?"),
    "why": ("Why it happens", "Few dogs are photographed upside down."),
}


def gallery(own: list[str]) -> html.Dialog:
    """The page fills the cards in for the chosen base. `own` names the user's scenarios."""
    switches = [
        button(bases()[base].title, "Run the scenarios on it.", **attributes(data_base=base))
        for base in scenarios()
    ]
    switches.append(
        button("Contours", "Do networks see closure?", **attributes(data_base=CONTOURS))
    )
    switches.append(
        button("Newer models", "A detector and two transformers.", **attributes(data_base=NEWER))
    )
    if own:
        switches.insert(0, button("Yours", "Those of your folder.", **attributes(data_base=OWN)))
    save = button("Save this screen…", "Make a scenario of your own.", id="show-saving")
    about = [html.P(_ABOUT, className="shipped"), html.P(_OWN, className="own")]
    choice = html.Div(switches, className="segments", role="group", **attributes(aria_label="Base"))
    names = dict.fromkeys(name for its in all_scenarios().values() for name in its)
    cards = [html.Li(_card(name)) for name in (*own, *names)]
    notes = [
        html.Li(_CAVEAT, className="quiet of-paper"),
        html.Li(_CONTOURS, className="quiet contours"),
        html.Li(_NEWER, className="quiet newer"),
    ]
    return dialog(
        "gallery",
        "Guided scenarios",
        html.Div([*about, choice, save], className="opening"),
        html.Ol([*cards, *notes]),
    )


def saving() -> html.Dialog:
    words = [
        html.Label(
            [
                html.Span(label),
                html.Textarea(
                    placeholder=example,
                    maxLength=LONGEST[name],
                    rows=1 + LONGEST[name] // 200,
                    **attributes(data_words=name, aria_description="Your own words."),
                ),
            ]
        )
        for name, (label, example) in _PROMPTS.items()
    ]
    end = field("number", "Where the move ends", "Play moves the slider here.", step="any")
    play = [
        menu("What Play moves", "The scenario marks that slider.", [], id="saving-play"),
        html.Span(["to", end], id="saving-end"),
    ]
    save = button("Save", "Download the scenario as a file.", id="saving-save", className="primary")
    return dialog(
        "saving",
        "Save this screen as a scenario",
        html.P(_SAVING, className="quiet"),
        *words,
        html.Div([html.Span("Play moves"), html.Div(play)], className="play"),
        html.Div([html.P(className="problem", role="alert"), save], className="actions"),
    )


def _card(name: str) -> html.Button:
    # Dash would fetch a picture with a `src` at start-up, though the dialog is closed.
    picture = html.Img(alt="", **attributes(data_src=f"_perturber/scenarios/{name}.png"))
    verdict = html.Span(className="verdict", **_text("verdictText"))
    return html.Button(
        [picture, html.B(**_text("title")), html.Span(**_text("watch")), verdict],
        type="button",
        **attributes(data_scenario=name, aria_description="Open this scenario."),
    )


def _text(name: str) -> dict[str, Any]:
    return attributes(data_text=name)


def bar() -> html.Section:
    actions = [
        button(
            "Play",
            "Let the scenario play itself, or pause it. Touch a control to take over.",
            id="scenario-play",
            className="primary",
        ),
        button("Stop", "Stop, and go back to the scenario's start.", id="scenario-stop"),
        icon_button(
            "previous", "Previous scenario", "Open the one before.", id="scenario-previous"
        ),
        html.Span(id="scenario-number", className="quiet"),
        icon_button("next", "Next scenario", "Open the one after.", id="scenario-next"),
    ]
    findings = [
        html.Span("The paper", className="verdict of-paper"),
        html.P(className="of-paper", **_text("paper")),
        html.Span(id="scenario-verdict", className="verdict", **_text("verdictText")),
        html.P(**_text("ours")),
    ]
    caption = [html.B(**_text("drag")), html.Span(**_text("watch"))]
    return html.Section(
        [
            html.Div([html.H3(**_text("title")), html.Div(actions, className="actions")]),
            html.P(caption, className="caption", role="status"),
            html.Div(findings, className="findings"),
            icon_button("close", "Close the scenario", "Hide this bar. The scene stays as it is."),
        ],
        id="scenario",
        className="card",
        hidden=True,
        **attributes(aria_label="Guided scenario"),
    )
