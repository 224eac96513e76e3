import sys
from pathlib import Path
from typing import Annotated

import typer

from perturber.cli.scene_options import Settings, StateFile, chosen_frame
from perturber.errors import PerturberError


def serve(
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8050,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", metavar="NAME", help="A model to start with. Give up to two."),
    ] = None,
    state: StateFile = None,
    settings: Settings = None,
    browser: Annotated[
        bool, typer.Option(help="Open the page in a browser, when run from a terminal.")
    ] = True,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Photos to find real examples in.")
    ] = None,
) -> None:
    """Start the playground."""
    from perturber.ui.listening import listen
    from perturber.ui.memory import share_one_heap

    if len(models or []) > 2:
        raise PerturberError("The page shows two models, so give --model at most twice.")
    share_one_heap()
    # Before the slow imports, so that a busy port is reported at once.
    with listen(host, port) as listener:
        frame = chosen_frame(state, settings) if state or settings else None

        from perturber.ui.server import run

        run(listener, models or [], frame, images, open_browser=browser and sys.stdout.isatty())
