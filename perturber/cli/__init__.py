"""The `perturber` command. Commands import torch only when they run, so that help is quick."""

import io
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

import perturber
from perturber.cli.attack import attack
from perturber.cli.bench import bench
from perturber.cli.evaluate import evaluate
from perturber.cli.experiment import experiment
from perturber.cli.explain import explain
from perturber.cli.export import export
from perturber.cli.finetune import finetune
from perturber.cli.interrupts import ending_promptly
from perturber.cli.models import models
from perturber.cli.plugin_option import TakingPlugins, with_plugins_last
from perturber.cli.predict import predict
from perturber.cli.render import render
from perturber.cli.scan import scan
from perturber.cli.serve import serve
from perturber.cli.soak import soak
from perturber.cli.storage import storage
from perturber.cli.study import study
from perturber.cli.sweep import sweep
from perturber.errors import PerturberError

app = typer.Typer(
    cls=TakingPlugins,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (serve, render, predict, attack, sweep, scan, models, finetune, evaluate, bench):
    app.command()(command)
for upkeep in (storage, soak):
    app.command()(upkeep)
app.add_typer(explain, name="explain")
app.add_typer(study, name="study")
app.add_typer(experiment, name="experiment")
app.add_typer(export, name="export")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"perturber {perturber.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Perturb a 3D scene and watch image classifiers respond. With no command, runs `serve`."""


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        # On Windows a pipe or a file would get a code page that lacks signs such as ε.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = with_plugins_last(sys.argv[1:] if arguments is None else arguments)
    first = arguments[0] if arguments else "--"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        arguments = ["serve", *arguments]
    try:
        with ending_promptly(), _printing_notes():
            status = app(arguments, prog_name="perturber", standalone_mode=False)
    except PerturberError as error:
        status = _fail(str(error), 1)
        for text in getattr(error, "__notes__", ()):  # Such as a file to fill in.
            print(text)
    except typer.TyperException as error:
        status = _fail(error.format_message(), error.exit_code)
    sys.exit(status or 0)


@contextmanager
def _printing_notes() -> Iterator[None]:
    """On standard error, also where a library has set up logging of its own."""
    # This handler looks the stream up for each note, and so prints above a progress bar.
    log, handler = logging.getLogger("perturber"), logging.lastResort
    assert handler
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def _fail(message: str, status: int) -> int:
    print("Error:", " ".join(message.splitlines()), file=sys.stderr)
    return status
