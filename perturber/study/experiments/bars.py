"""The plot that the experiments share: a bar for each model."""

from itertools import cycle, islice

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from perturber.study.colours import INK, MODEL_COLOURS


def model_bars(axes: Axes, rows: pd.DataFrame, column: str, title: str, share: bool = True) -> None:
    """With whiskers, where `rows` has that column's `_low` and `_high`."""
    values, places = rows[column], range(len(rows))
    axes.barh(places, values, 0.68, color=list(islice(cycle(MODEL_COLOURS), len(rows))))
    ends = rows.get(f"{column}_high", values)
    if f"{column}_low" in rows:
        axes.hlines(places, rows[f"{column}_low"], ends, INK, linewidth=1)
    for place, value, end in zip(places, values, ends, strict=True):
        if pd.notna(value):
            text = f"{value:.0%}" if share else f"{value:.1f}"
            axes.annotate(text, (end, place), (4, 0), textcoords="offset points", va="center")
    axes.set_yticks(places, rows["model"])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.set_title(title, loc="left", weight="bold")
    axes.margins(x=0.2)
    axes.tick_params(axis="y", length=0)
    if share:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
