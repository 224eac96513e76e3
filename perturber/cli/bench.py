import json
from typing import Annotated

import typer


def bench(
    frames: Annotated[int, typer.Option(min=1, metavar="N", help="Frames to time.")] = 60,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Time a frame against the bare forward passes, on this machine."""
    from perturber.bench import measure

    figures = measure(frames)
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    for name, value in figures.items():
        if isinstance(value, dict):
            print(name)
            for part, figure in value.items():
                print(f"  {part:22}{figure}")
        else:
            print(f"{name:24}{value}")
