"""The analysis's figure: accuracy by condition, and each model's error consistency."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from perturber.people.design import Design, Key
from perturber.studies.figures.colours import INK, MODEL_COLOURS, QUIET
from perturber.studies.figures.drawing import drawing, encoded

_WARNING, _PUBLISHED, _EACH = "#b42318", "#c9930a", "#a9b0c2"
SCRIPTED = "Scripted observers: no person gave these answers"


def plots_of(
    key: Key,
    table: pd.DataFrame,
    consistency: pd.DataFrame,
    counted: pd.DataFrame,
    is_scripted: bool,
) -> dict[str, bytes]:
    design, (people, *models) = key.design, table["observer"].unique()
    colours = {people: INK} | dict(zip(models, cycle(MODEL_COLOURS)))
    with drawing(10 if models else 7.2, 4.8) as figure:
        figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.08)
        panels = figure.subplots(1, 1 + bool(models), squeeze=False)[0]
        _draw_accuracy(panels[0], design, table, counted, colours)
        if models:
            _draw_consistency(panels[1], design, consistency, colours)
        title = SCRIPTED if is_scripted else textwrap.shorten(key.title, 70, placeholder="…")
        figure.suptitle(title, weight="bold", size=12, color=_WARNING if is_scripted else INK)
        lines = panels[0].get_legend_handles_labels()[0]
        # Matplotlib would drop a name that starts with an underscore.
        names = [str(line.get_label()).removeprefix(" ") for line in lines]
        figure.legend(lines, names, loc="outside lower center", ncols=3 if models else 2)
        return {f"plot.{kind}": encoded(figure, kind) for kind in ("png", "pdf")}


def _draw_accuracy(
    axes: Axes, design: Design, table: pd.DataFrame, counted: pd.DataFrame, colours: dict[str, str]
) -> None:
    places, step = _lay_out(axes, design)
    people = next(iter(colours))
    each = counted.groupby(["condition", "participant"])["correct"].mean()
    for condition, shares in each.groupby("condition"):
        across = places[str(condition)] - step * np.linspace(0.07, 0.2, len(shares))
        axes.plot(across, shares, "o", color=_EACH, markersize=3, alpha=0.8, clip_on=False)
    count = counted["participant"].nunique()
    labels = {people: f"{people.capitalize()} ({count})"}
    if table["low"].notna().any():
        labels[people] += ", with 95% intervals"
    _draw_observers(axes, design, table, "accuracy", colours, labels)
    axes.plot([], [], "o", color=_EACH, markersize=3, label="One participant")
    if published := [its for its in design.conditions if its.published is not None]:
        axes.plot(
            [places[its.name] + step * 0.3 for its in published],
            np.array([its.published for its in published]),
            "D",
            color=_PUBLISHED,
            markersize=5,
            label=f"People in {design.published_by}, on other images",
        )
    axes.axhline(1 / len(design.choices), color=QUIET, linestyle=":", linewidth=1, label="Chance")
    axes.set_ylim(-0.02, 1.04)
    axes.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    axes.set_title("Accuracy", loc="left", weight="bold")


def _draw_consistency(
    axes: Axes, design: Design, consistency: pd.DataFrame, colours: dict[str, str]
) -> None:
    _lay_out(axes, design)
    # A κ that could only be 0 must not look like a finding.
    is_empty = consistency["undefined"] + consistency["forced_zero"] == consistency["pairs"]
    shown = consistency.assign(kappa=consistency["kappa"].mask(is_empty))
    _draw_observers(axes, design, shown, "kappa", colours, {})
    if shown["kappa"].notna().any():
        # Without a frame, its mark would pass for a κ near 1.
        name = "The participants with each other"
        axes.legend(axes.lines[:1], [name], loc="upper right", frameon=True, edgecolor=QUIET)
    axes.axhline(0, color=QUIET, linestyle=":", linewidth=1)
    axes.set_ylim(min(axes.get_ylim()[0], -0.2), 1.04)
    axes.set_title("Error consistency with the participants (κ)", loc="left", weight="bold")
    if shown["kappa"].isna().any():
        axes.set_xlabel(f"{design.factor}\nNo point where an observer is always right or wrong")


def _draw_observers(
    axes: Axes,
    design: Design,
    table: pd.DataFrame,
    column: str,
    colours: dict[str, str],
    labels: dict[str, str],
) -> None:
    places, step = _places(design)
    is_curve = design.conditions[0].value is not None
    for number, (observer, colour) in enumerate(colours.items()):
        rows = table[(table["observer"] == observer) & table["condition"].isin([*places])]
        rows = rows.assign(x=rows["condition"].map(places)).sort_values("x")
        # Only whiskers could hide each other, so a curve without any keeps its true place.
        is_shifted = rows["low"].notna().any() or not is_curve
        across = rows["x"] + is_shifted * step * 0.3 * number / len(colours)
        style: dict[str, Any] = {"marker": "s" if number else "o", "markersize": 4.5}
        label = f" {labels.get(observer, observer)}"
        line = "-" if is_curve else ""
        axes.plot(across, rows[column], color=colour, linestyle=line, label=label, **style)
        axes.vlines(across, rows["low"], rows["high"], colour, linewidth=1.2)


def _places(design: Design) -> tuple[dict[str, float], float]:
    """Each condition's place along the axis, and the unit by which marks step aside."""
    places = {
        its.name: number if its.value is None else its.value
        for number, its in enumerate(design.conditions)
    }
    gaps = np.diff(sorted(places.values()))
    if design.conditions[0].value is None or not len(gaps):
        return places, 1
    return places, float(min(gaps.min(), gaps.sum() / 4)) / 2


def _lay_out(axes: Axes, design: Design) -> tuple[dict[str, float], float]:
    places, step = _places(design)
    if design.conditions[0].value is None:
        names = _wrapped([*places])
        slant: dict[str, Any] = {"rotation": 40, "ha": "right"} if len(places) > 4 else {}
        axes.set_xticks([*places.values()], names, **slant)
        axes.set_xlim(-0.6, len(places) - 0.4)
    axes.set_xlabel(design.factor)
    axes.grid(axis="y")
    return places, step


def _wrapped(names: Sequence[str]) -> list[str]:
    return [textwrap.fill(name, 20, max_lines=2, placeholder="…") for name in names]
