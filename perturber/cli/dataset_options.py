"""The options of every command that takes a data set."""

from typing import Annotated

import typer

IMAGES_HELP = (
    "Class folders, a CSV file of paths and labels, a COCO file, photos without labels, or "
    "generated stimuli such as contour:200."
)
Images = Annotated[str, typer.Option(metavar="DIR", help=IMAGES_HELP)]
Fit = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="How a photo fills the frame: imagenet, square, pad or stretch. [default: imagenet]",
    ),
]
NoLabels = Annotated[
    bool, typer.Option("--no-labels", help="Read no labels, and measure changes of answer.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
