"""From right and wrong answers to the page's figures, with the intervals of a scan's report."""

from collections.abc import Sequence

import numpy as np

from perturber.studies.scan.statistics import difference, share_interval
from perturber.ui.messages.photos import Lead, PhotoAnswer, Point, Share, Unit
from perturber.ui.photos.wording import value_in_words

NO_LABELS = "Without labels, this measures changes of answer, and not right or wrong."
_MOST_NAMED = 100


def point_of(right: np.ndarray, at: float | str, setting: str = "", title: str = "") -> Point:
    """`right` is photos x models."""
    leads = [difference(right[:, 0], other) for other in right.T[1:]]
    return Point(
        at=at,
        setting=setting,
        title=title or "No perturbation",
        shares=[Share.checked(share_interval(its)) for its in right.T],
        leads=[Lead(**lead._asdict(), is_clear=lead.excludes_zero) for lead in leads],
    )


def place_of(name: str, value: object) -> float | str:
    """On a factor's axis."""
    return value if isinstance(value, int | float) else value_in_words(name, value)


def fit_in_words(fit: str, unit: Unit, axis: str) -> str:
    """Nothing, unless one fit made all the photos."""
    return "" if unit in ("view", "image") or axis == "fit" else value_in_words("fit", fit)


def answers_of(
    before: Sequence[str | None],
    after: Sequence[str | None],
    was_right: Sequence[bool],
    is_right: Sequence[bool],
) -> list[PhotoAnswer]:
    """Each has an entry for each model."""
    return [
        PhotoAnswer(before=first, after=second, was_right=bool(was), is_right=bool(now))
        for first, second, was, now in zip(before, after, was_right, is_right, strict=True)
    ]


def unreadable_notes(causes: Sequence[str]) -> list[str]:
    """Each cause names its file."""
    if not causes:
        return []
    count = "1 file" if len(causes) == 1 else f"{len(causes):,} files"
    return [f"Left out: {count} that cannot be read.", *first_causes(causes)]


def first_causes(causes: Sequence[str]) -> list[str]:
    more = [f"And {len(causes) - _MOST_NAMED:,} more."] if causes[_MOST_NAMED:] else []
    return [*causes[:_MOST_NAMED], *more]
