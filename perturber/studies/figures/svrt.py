"""The plot of the SVRT study: accuracy by problem, with a panel for each kind of problem."""

from itertools import cycle

import numpy as np
import pandas as pd

from perturber.studies.figures.colours import INK, MODEL_COLOURS, QUIET
from perturber.studies.figures.drawing import drawing, encoded


def svrt_plot(table: pd.DataFrame, pairs: int) -> bytes:
    kinds = table.groupby("kind")["problem"].unique()
    series = table.groupby(["model", "examples"], sort=False)
    lowest = min(0.45, table["accuracy_low"].min() - 0.02)
    with drawing(9, 3.8, layout="constrained") as figure:
        widths = [len(problems) + 1 for problems in kinds]
        panels = figure.subplots(1, len(kinds), sharey=True, squeeze=False, width_ratios=widths)[0]
        for axes, (kind, problems) in zip(panels, kinds.items(), strict=True):
            shifts = (np.arange(len(series)) + 0.5) * 0.7 / len(series) - 0.35
            for ((model, examples), rows), shift, colour in zip(
                series, shifts, cycle(MODEL_COLOURS)
            ):
                rows = rows[rows["kind"] == kind]
                places = np.arange(len(rows)) + shift
                axes.vlines(places, rows["accuracy_low"], rows["accuracy_high"], colour)
                label = f"{model}, {examples:,} examples"
                axes.scatter(places, rows["accuracy"], 26, colour, label=label, zorder=3)
                if rows["published"].notna().any():
                    label = "The paper's ResNet-50"
                    axes.scatter(places, rows["published"], 130, INK, marker="_", label=label)
            axes.axhline(0.5, color=QUIET, linewidth=0.8, linestyle="--")
            axes.set_xticks(range(len(problems)), problems)
            axes.set(xlim=(-0.7, len(problems) - 0.3), ylim=(lowest, 1.02), xlabel="Problem")
            axes.set_title(f"{str(kind).capitalize()} problems", loc="left", weight="bold")
            axes.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
            axes.grid(axis="y")
        handles, labels = panels[0].get_legend_handles_labels()
        once = dict(zip(labels, handles, strict=True))
        figure.legend(once.values(), once, loc="outside upper left", ncols=3)
        figure.supxlabel(f"Test accuracy, with 95% intervals over {pairs:,} pairs.", size=9)
        return encoded(figure)
