"""`perturber study`: a command for each study, made from its settings when it is asked for."""

from functools import cached_property
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperGroup

from perturber.cli.progress import progress_bar
from perturber.cli.scene_options import (
    Models,
    Prompts,
    Settings,
    StateFile,
    chosen_frame,
    names_set,
)
from perturber.studies.catalogue import study_files, study_named, summary_of

Folder = Annotated[
    Path, typer.Option("-o", "--output", metavar="DIR", help="A new or empty folder to write.")
]


class _Studies(TyperGroup):
    """A study is imported only for its own command, so that all other help stays quick."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        del self.commands

    @cached_property
    def commands(self) -> dict[str, Any]:  # type: ignore[override]
        return {name: _command(name) for name in study_files()}

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        return _command(cmd_name) if cmd_name in study_files() else None

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(n, summary_of(n).partition("\n")[0]) for n in study_files()])


study = typer.Typer(cls=_Studies, help="Search for failures, or repeat a published experiment.")


def _command(name: str) -> Any:
    kind = study_named(name)

    def command(
        output: Path,
        models: Models,
        state: StateFile,
        settings: Settings,
        prompts: Prompts,
        **own: Any,
    ) -> None:
        from perturber.studies.running import USUAL_MODELS, run_study

        frame = chosen_frame(state, settings, redraw=not kind.keeps_saved_pixels, varied=True)
        with progress_bar() as bar:
            result = run_study(
                name,
                own,
                models or USUAL_MODELS,
                frame,
                names_set(settings),
                output,
                bar,
                prompts,
            )
        print(result)

    options: dict[str, tuple[Any, Any]] = {
        "output": (Folder, Parameter.empty),
        "models": (Models, None),
        **{key: (_option(key, field), field.default) for key, field in kind.model_fields.items()},
        "state": (StateFile, None),
        "settings": (Settings, None),
        "prompts": (Prompts, None),
    }
    command.__annotations__ = {key: annotation for key, (annotation, _) in options.items()}
    command.__signature__ = Signature(  # type: ignore[attr-defined]
        [
            Parameter(key, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for key, (annotation, default) in options.items()
        ]
    )
    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    alone.command(name, help=summary_of(name))(command)
    return typer.main.get_command(alone)


def _option(name: str, field: Any) -> Any:
    """Typer's declaration of a pydantic field."""
    if list[str] in get_args(field.annotation):
        name = name.removesuffix("s")
    low, high = (
        next((getattr(rule, bound) for rule in field.metadata if hasattr(rule, bound)), None)
        for bound in ("ge", "le")
    )
    flag, metavar = "--" + name.replace("_", "-"), (field.json_schema_extra or {}).get("metavar")
    declared = typer.Option(flag, metavar=metavar, help=field.description, min=low, max=high)
    return Annotated[field.annotation, declared]
