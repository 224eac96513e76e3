"""`perturber experiment`: forced-choice experiments for people, and their analysis."""

from pathlib import Path
from typing import Annotated, Any

import typer

from perturber.cli.dataset_options import Fit
from perturber.cli.progress import progress_bar
from perturber.cli.scene_options import Prompts, Settings, chosen_frame, names_set
from perturber.cli.study import Folder

experiment = typer.Typer(help="Build an experiment for people, or analyse their answers.")


def _number(help: str, least: int = 1, metavar: str = "N") -> Any:
    return typer.Option(min=least, metavar=metavar, help=help)


def _repeatable(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} Repeatable.")


Title = Annotated[str, typer.Option(metavar="TEXT", help="The page's heading.")]
Message = Annotated[
    str, typer.Option(metavar="TEXT", help="For the first screen, such as consent and a contact.")
]
Participants = Annotated[
    int, _number("How many get trials or an order of their own. Later ones repeat those.")
]
CatchTrials = Annotated[int, _number("In each block.")]
Confidence = Annotated[bool, typer.Option(help="Ask how sure each answer is.")]
Seed = Annotated[
    int | None, _number("To build the same page again. Keep it secret. [default: random]", 0)
]
_TITLE = "An experiment on seeing"


def _build(kind: str, context: typer.Context, output: Path, **others: Any) -> None:
    """Options go on under their own names, unless they are left at their defaults."""
    from perturber.people.building import KINDS, build
    from perturber.people.design import KEY, PAGE

    sources = {name: context.get_parameter_source(name) for name in KINDS[kind].model_fields}
    given = {n: context.params[n] for n, its in sources.items() if its and its.name != "DEFAULT"}
    with progress_bar() as bar:
        design = build(kind, output, given | others, bar).design
    page, key = (typer.format_filename(output / name) for name in (PAGE, KEY))
    size = (output / PAGE).stat().st_size / 1e6
    print(f"{page} ({size:.1f} MB) has {len(design.trials_of(1))} trials for each participant.")
    rounds = f" Each {design.round_size} in a row balance." if design.round_size > 1 else ""
    print(f"Give each one that file and a number, counting from 1.{rounds}")
    print(f"Keep {key} to yourself: it has the right answers.")


@experiment.command()
def contours(
    context: typer.Context,
    output: Folder,
    conditions: Annotated[
        list[str] | None,
        _repeatable("--condition", "SET", "A set of contours, in place of standard and white."),
    ] = None,
    trials: Annotated[int, _number("In each set's block.")] = 100,
    duration: Annotated[int, _number("Of each picture.", metavar="MS")] = 100,
    feedback: Annotated[
        bool, typer.Option(help="After each trial, which puts the answers into the page.")
    ] = True,
    practice: Annotated[int, _number("Trials with feedback, at the start.", 0)] = 48,
    catch_trials: CatchTrials = 5,
    participants: Participants = 24,
    confidence: Confidence = True,
    title: Title = _TITLE,
    message: Message = "",
    seed: Seed = None,
) -> None:
    """Say which of two brief pictures has a closed contour."""
    _build("contours", context, output)


@experiment.command()
def recognition(
    context: typer.Context,
    vary: Annotated[
        str, typer.Option(metavar="NAME=VALUES", help="One factor: START:STOP:COUNT, or A,B,C.")
    ],
    output: Folder,
    images: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            help="Class folders, a CSV file of paths and labels, or a COCO file. "
            "[default: one view of each built-in object]",
        ),
    ] = None,
    labels: Annotated[
        list[str] | None, _repeatable("--label", "NAME", "Take only these labels of the images.")
    ] = None,
    fit: Fit = None,
    state_files: Annotated[
        list[Path] | None,
        _repeatable("--state", "FILE", "A state or a saved frame, with a truth, as a picture."),
    ] = None,
    settings: Settings = None,
    trials: Annotated[int, _number("For each participant, at each value.")] = 12,
    duration: Annotated[
        int, _number("Show each picture for this long, or at 0 until the answer.", 0, "MS")
    ] = 0,
    practice: Annotated[int, _number("Trials with feedback, at the start.", 0)] = 4,
    catch_trials: CatchTrials = 5,
    participants: Participants = 24,
    confidence: Confidence = True,
    title: Title = _TITLE,
    message: Message = "",
    seed: Seed = None,
) -> None:
    """Name what pictures show, along any factor."""
    files: list[Path | None] = [*(state_files or [])] or [None]
    states = [chosen_frame(file, settings, redraw=True, varied=True).state for file in files]
    if "fit" in names_set(settings) and images and not fit:
        fit = states[0].fit
    if len(states) == 1:
        _build("recognition", context, output, state=states[0], fit=fit)
    else:
        _build("recognition", context, output, states=states)


def _explanation_test(
    context: typer.Context,
    images: Annotated[Path, typer.Option(metavar="DIR", help="Photos, which need no labels.")],
    output: Folder,
    model: Annotated[str, typer.Option(metavar="NAME", help="Whose neurons.")] = "inception-v1",
    neurons: Annotated[list[str] | None, _repeatable("--neuron", "LAYER:N", "Test it.")] = None,
    layers: Annotated[
        list[str] | None,
        _repeatable("--layer", "NAME", "Draw neurons from it, and not the model's usual layer."),
    ] = None,
    count: Annotated[int, _number("How many neurons to draw, where none is named.")] = 12,
    conditions: Annotated[
        list[str] | None,
        _repeatable("--condition", "NAME", "Only visualisations, natural or none as references."),
    ] = None,
    references: Annotated[int, _number("Of each kind, in a trial.")] = 9,
    trials: Annotated[int, _number("For each participant and neuron.")] = 2,
    practice: Annotated[int, _number("Trials with feedback, before each block.", 0)] = 2,
    catch_trials: CatchTrials = 5,
    participants: Participants = 6,
    confidence: Confidence = True,
    title: Title = _TITLE,
    message: Message = "",
    seed: Seed = None,
) -> None:
    _build(str(context.command.name), context, output)


for _name, _help in {
    "prediction": "Say which of two photos drives a neuron more.",
    "intervention": "Say which of two occlusions leaves a neuron more active.",
}.items():
    experiment.command(_name, help=_help)(_explanation_test)


@experiment.command()
def analyse(
    folder: Annotated[Path, typer.Argument(metavar="EXPERIMENT", help="The folder with the key.")],
    answers: Annotated[Path, typer.Argument(metavar="ANSWERS", help="A folder of saved answers.")],
    output: Folder,
    models: Annotated[
        list[str] | None, _repeatable("--model", "NAME", "Let it take the same trials.")
    ] = None,
    min_catch: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="Of a block's catch trials, that must be right."
        ),
    ] = 0.8,
    keep_mistimed: Annotated[
        bool, typer.Option("--keep-mistimed", help="Count trials that the browser mistimed.")
    ] = False,
    prompts: Prompts = None,
) -> None:
    """Score a folder of answers, beside the published figures and any models."""
    from perturber.people.analysis import run_analysis

    with progress_bar() as bar:
        result = run_analysis(
            folder, answers, models or (), output, min_catch, keep_mistimed, bar, prompts
        )
    print(result)
    if models:
        table: Any = result.files["consistency.csv"]
        print("\nError consistency with the participants")
        print(table.to_string(index=False, float_format="{:.2f}".format, na_rep=""))
