from typing import Annotated

import typer

from perturber.cli.scene_options import Output, Settings, StateFile, chosen_frame


def render(
    output: Output,
    state: StateFile = None,
    settings: Settings = None,
    scale: Annotated[int, typer.Option(metavar="N", help="Enlarge it for print, up to 16.")] = 1,
) -> None:
    """Save one frame, with its state inside it."""
    from perturber.export.frames import write_frame

    write_frame(chosen_frame(state, settings), output, scale)
