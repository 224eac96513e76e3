"""What the report of a sweep over a data set shows: accuracy, and the photos that fell furthest."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from perturber.datasets import Item, read_dataset
from perturber.datasets.stimuli import names_stimuli
from perturber.errors import PerturberError
from perturber.export.frames import SavedFrame, encode_frame
from perturber.perturb.plugins.fingerprints import changes_since
from perturber.studies.scoring import nothing_caution, rule_sentences
from perturber.studies.sweep.charts import grid_chart, only_of, share_chart, share_over_photos
from perturber.studies.sweep.finished import Finished, Record, not_numbers, read_items
from perturber.studies.sweep.scores import COLUMN_OF, models_by_column, title_of
from perturber.studies.tables import briefly
from perturber.tasks.task import NOTHING

_EXAMPLES = 8


def contents_of(sweep: Finished) -> dict[str, Any]:
    """The values of `dataset_report.html`."""
    _, record, plan, table = sweep
    assert record.dataset
    column, title = "correct", "Accuracy"
    if not record.dataset.labelled:
        column, title = "unchanged", "Answers unchanged"
    # Rows go through the photos, each photo's states and each state's models.
    table = table.assign(state=table.index // len(record.models) % plan.size)
    figures = [share_chart(table, axis, column, title) for axis in plan.axes]
    if not plan.samples and len(plan.axes) == 2:
        figures.insert(0, grid_chart(plan, _by_state(table, column), column, title))
    subject = record.track or ("the truth" if record.dataset.labelled else "the clean answer")
    is_empty = _finds_nothing(table, record)
    for score, names in models_by_column(record.tasks).items():
        own, its_title = (
            only_of(table.assign(**{score: table[score].mask(is_empty)}), names),
            f"{title_of(score, subject)}, mean",
        )
        figures += [share_chart(own, axis, score, its_title) for axis in plan.axes]
    changes = changes_since(record.plugins)  # Its pictures would not be those that were measured.
    items, cautions = {} if changes else _items_now(sweep), [*record.notes, *not_numbers(table)]
    empty = table[is_empty].groupby("model", sort=False)["path"].nunique()
    cautions += [nothing_caution(str(name), count) for name, count in empty.items()]
    are_stimuli = names_stimuli(record.images)
    has_views = record.dataset.photos < record.dataset.items and not are_stimuli
    if has_views:
        cautions.append("The views of one mesh are alike, so the intervals are too narrow.")
    models = [
        _summary(sweep, rows, column, items) for _, rows in table.groupby("model", sort=False)
    ]
    if any(not frame["url"] for model in models for frame in model["worst"]):
        moved = f"Some pictures are missing, since {record.images} has moved or changed."
        cautions.append(" ".join(["The pictures are left out.", *changes]) if changes else moved)
    units = (
        ["photos"] * bool(record.dataset.photos) + ["views"] * has_views + ["images"] * are_stimuli
    )
    return {
        "title": title,
        "rules": rule_sentences(record.scorings),
        "unit": " and ".join(units),
        "cautions": cautions,
        "models": models,
        "figures": [figure.to_json() for figure in figures],
    }


def _finds_nothing(table: pd.DataFrame, record: Record) -> pd.Series:
    """Where there is no clean box or mask, the scores are not those of any object."""
    placing = [name for name, its in record.tasks.items() if "iou" in its.measures]
    return table["model"].isin(placing) & (table["tracked_class"] == NOTHING.label)


def _by_state(table: pd.DataFrame, column: str) -> pd.DataFrame:
    means = table.groupby(["model", "state"], sort=False)[column].mean()
    return means.reset_index()


def _items_now(sweep: Finished) -> dict[str, Item]:
    with suppress(PerturberError):
        labels = bool(sweep.record.dataset and sweep.record.dataset.labelled)
        return {item.name: item for item in read_dataset(sweep.record.images, labels).items}
    return {}


def _summary(
    sweep: Finished, rows: pd.DataFrame, column: str, items: dict[str, Item]
) -> dict[str, Any]:
    by_state = rows.groupby("state")[column].mean().dropna()
    lowest = rows[rows["state"] == by_state.idxmin()] if len(by_state) else rows
    return {
        "name": rows["model"].iloc[0],
        "mean": _with_interval(rows, column),
        "lowest": f"{by_state.min():.1%}" if len(by_state) else "",
        "at": _factors(sweep, lowest.iloc[0]) if len(by_state) else {},
        "worst": list(_examples(sweep, rows, column, items)),
    }


def _with_interval(rows: pd.DataFrame, column: str) -> str:
    share, low, high = share_over_photos(rows, column)
    return "Not known" if pd.isna(share) else f"{share:.1%} ({low:.1%} to {high:.1%})"


def _examples(
    sweep: Finished, rows: pd.DataFrame, column: str, items: dict[str, Item]
) -> Iterator[dict[str, Any]]:
    """A photo that is wrong in every state says nothing of the factors, and is passed over."""
    measure = sweep.record.scorings[rows["model"].iloc[0]].measures[0]
    by_photo, score = rows.groupby("path", sort=False), COLUMN_OF[measure]
    best = by_photo[score].transform("min" if measure == "distance" else "max")
    falls = rows.assign(fall=(best - rows[score]).abs())
    lost = falls[(rows[column] == 0) & (by_photo[column].transform("max") == 1)]
    worst = lost.sort_values("fall", ascending=False, kind="stable").drop_duplicates("path")
    digests = read_items(sweep.path)
    for _, row in worst.head(_EXAMPLES).iterrows():
        path = row["path"]
        # The tracked class has the model's own name for a label such as n02099601.
        truth = row["label" if sweep.record.track else "tracked_class"]
        top = "no number" if pd.isna(row["top_class"]) else row["top_class"]
        if measure == "distance" and column == "unchanged":
            top, truth = f"far, at {row[score]:.3g}", None
        elif measure == "iou":
            top += f", IoU {row[score]:.2f}"
        yield {
            "url": _picture(sweep, items.get(path), digests.get(path), row["state"]),
            "path": path,
            "top": top,
            "truth": "" if pd.isna(truth) else f"{'Is' if column == 'correct' else 'Was'} {truth}",
            "factors": _factors(sweep, row),
        }


def _picture(sweep: Finished, item: Item | None, digest: str | None, number: int) -> str:
    """It is made again, and only from the very file that was measured."""
    with suppress(PerturberError):
        if item and (loaded := item.load()).digest() == digest:
            state = sweep.plan.state(number)
            png = encode_frame(SavedFrame(loaded.state(state), loaded.frame(state).pixels))
            return f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return ""


def _factors(sweep: Finished, row: pd.Series) -> dict[str, str]:
    return {axis.name: briefly(row[axis.name]) for axis in sweep.plan.axes}
