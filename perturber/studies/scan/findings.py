"""What a scan found, in plain sentences."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from perturber.datasets.stimuli import names_stimuli
from perturber.errors import counted, listed
from perturber.studies.scan.baseline import FALSE_ALARMS
from perturber.studies.scan.conditions import PGD, PGD_EPS
from perturber.studies.scan.finished import FinishedScan
from perturber.studies.scan.statistics import chance_of_drops, difference
from perturber.studies.scan.tables import ALL, NONE, Scan, accuracy_of
from perturber.studies.scoring import nothing_caution, rule_sentences
from perturber.tasks import Measure
from perturber.truth import NO_TRUTH

_WORST, _NAMED = 3, 3
_MEANINGS = {
    "gaussian_noise": "Grain, as in dim light.",
    "shot_noise": "Grain, as from too few photons.",
    "impulse_noise": "Stray bright and dark pixels.",
    "speckle_noise": "Grain that grows with brightness.",
    "defocus_blur": "A lens out of focus.",
    "glass_blur": "A view through frosted glass.",
    "zoom_blur": "Rushing towards the subject.",
    "elastic_transform": "Ripples, as through water.",
    "pixelate": "A low resolution, enlarged.",
    "spatter": "Water or mud on the lens.",
    "saturate": "Colours that are too pale or too vivid.",
    "low_gain": "Only edges and fine detail remain.",
    "high_gain": "Fine detail fades.",
    "patch_grid": "The picture is cut into tiles, which are shuffled.",
}


class Weakness(NamedTuple):
    perturbation: str
    title: str
    meaning: str  # Where the title is a term of the field.
    drop: float
    effect: str
    is_sure: bool
    certainty: str


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    share = round(share, 12)  # Or 87.5% would round either way, by the sum that it came from.
    near_an_end = 0 < min(share, 1 - share) <= 0.005
    return f"{min(max(share, 0.001), 0.999):.1%}" if near_an_end else f"{share:.0%}"


def points(share: float) -> str:
    size = 100 * abs(share)
    return "−" * (share < 0) + (f"{size:.0f}" if size >= 9.95 else f"{size:.1f}")


def photos_in(scan: FinishedScan) -> str:
    return counted(len(scan.photos), "picture" if scan.record.has_views else "photo")


def clean_sentence(scan: FinishedScan, model: int) -> str:
    name = scan.models[model]
    if not scan.is_labelled:
        return f"{name} is measured against its own answers to {photos_in(scan)}, unperturbed."
    value, low, high = map(percent, accuracy_of(scan, model, 0))
    return (
        f"Unperturbed, {name} is right on {value} of {photos_in(scan)} "
        f"(95% interval: {low} to {high})."
    )


def score_title(scan: FinishedScan, measure: Measure) -> str:
    """As within a sentence."""
    truth = "truth" if scan.is_labelled else "clean answer"
    titles = {"probability": f"probability of the {truth}", "iou": "IoU"}
    return titles.get(measure, "distance from the clean embedding")


def score_text(measure: Measure, value: float) -> str:
    if measure == "probability":
        return percent(value)
    return f"{value:.2f}" if measure == "iou" else f"{value:.2g}"


def _score_effects(scan: FinishedScan, model: int, perturbation: str) -> Iterator[str]:
    for measure in scan.measures_of(model):
        means = (scan.mean_score(measure, model, its) for its in ([0], scan.acting(perturbation)))
        if not np.isnan(values := [mean.value for mean in means]).any():
            before, after = (score_text(measure, value) for value in values)
            change = f"is {after}" if measure == "distance" else f"goes from {before} to {after}"
            yield f"The mean {score_title(scan, measure)} {change}."


def attack_sentence(scan: FinishedScan, model: int) -> str:
    if PGD not in scan.columns:
        return ""
    least, *_, most = map(percent, scan.right[:, model, scan.columns[PGD]].mean(axis=0))
    what = "its accuracy is" if scan.is_labelled else "the share of answers that it keeps is"
    return (
        f"Under an attack (PGD) that moves each pixel by {PGD_EPS[0]} level of 255, "
        f"{what} {least}, and at {PGD_EPS[-1]} levels {most}."
    )


def weaknesses(scan: FinishedScan, tables: Scan, model: int) -> list[Weakness]:
    """The worst few. A perturbation that does no harm is never among them."""
    rows = list(tables.ranking[tables.ranking["model"] == scan.models[model]].itertuples())
    if not rows:
        return []
    shares = np.stack([scan.shares(row.perturbation)[:, model] for row in rows], axis=1)
    # The worst of many is bad by luck too, so the test allows for all that were tried.
    chances = chance_of_drops(scan.shares(NONE)[:, [model]], shares)
    found = []
    worst = [row for row in rows[:_WORST] if row.drop > 1e-12]
    rest = range(len(worst), len(rows))
    for place, row in enumerate(worst):
        is_sure = bool(row.drop_low > 0 and chances[place] <= FALSE_ALARMS)
        rivals = [
            scan.title(rows[other].perturbation)
            for other in rest
            if not difference(shares[:, other], shares[:, place]).excludes_zero
        ]
        certainty = _certainty(row, is_sure, rivals, has_rest=bool(rest))
        title = scan.title(row.perturbation)
        effect = " ".join(
            [_effect(scan, model, row), *_score_effects(scan, model, row.perturbation)]
        )
        meaning = _MEANINGS.get(row.perturbation, "") if title != row.perturbation else ""
        found.append(
            Weakness(row.perturbation, title, meaning, row.drop, effect, is_sure, certainty)
        )
    return found


def _effect(scan: FinishedScan, model: int, row: Any) -> str:
    each = scan.right[:, model, scan.acting(row.perturbation)].mean(axis=0)
    mean, worst = row.accuracy, each.min()
    if scan.is_labelled:
        start = f"Accuracy falls from {percent(mean + row.drop)} to {percent(mean)}"
        end = f"and to {percent(worst)} at the worst"
    else:
        start = f"The answer changes on {percent(1 - mean)} of the photos"
        end = f"and on {percent(1 - worst)} at the worst"
    return (
        f"{start}, on average over {len(each)} strengths, {end}." if each[1:].size else f"{start}."
    )


def _certainty(row: Any, is_sure: bool, rivals: Sequence[str], has_rest: bool) -> str:
    if not is_sure:
        return "With so few photos, a loss of this size could be chance. Scan more of them."
    size = (
        f"On other photos like these, expect a loss of {points(row.drop_low)} to "
        f"{points(row.drop_high)} points (95% interval)."
    )
    if not rivals:
        return size + " It clearly hurts more than any that is not listed here." * has_rest
    named = rivals if len(rivals) <= _NAMED else [*rivals[:2], f"{len(rivals) - 2} others"]
    later = [name if name[1].isupper() else name.lower() for name in named[1:]]
    return f"{size} {listed([named[0], *later])} may hurt as much."


def comparison_sentences(tables: Scan, is_labelled: bool) -> list[str]:
    """One or two for each pair of models. A difference within its interval is not called one."""
    overall = tables.comparisons[tables.comparisons["perturbation"] == ALL]
    sentences = []
    for _, rows in overall.groupby(["first", "second"], sort=False):
        parts = [_comparison(row, is_labelled) for row in rows.itertuples()]
        sentences.append(" ".join(parts))
    return sentences


def _comparison(row: Any, is_labelled: bool) -> str:
    sign = -1 if row.difference < 0 else 1
    low, high = sorted([sign * row.low, sign * row.high])
    size = f"{points(abs(row.difference))} points"
    interval = f"95% interval: {points(low)} to {points(high)}"
    if row.measure == "drop":
        if pd.isna(row.better):
            return "Counted from their own clean accuracy, neither clearly loses less."
        return (
            f"Counted from their own clean accuracy, {row.better} loses {size} less ({interval})."
        )
    if pd.isna(row.better):
        return (
            f"Under perturbation, {row.first} and {row.second} cannot be told apart: "
            f"a gap of {size} may be chance ({interval})."
        )
    other = row.second if row.better == row.first else row.first
    does = "is right" if is_labelled else "keeps its answer"
    return (
        f"Under perturbation, {row.better} {does} more often than {other}, by {size} ({interval})."
    )


def drop_sentence(row: Any) -> str:
    """For a row of `Baseline.drops`."""
    where = "clean photos" if row.perturbation == NONE else row.perturbation
    if pd.isna(row.severity):
        where = f"{'all perturbations' if row.perturbation == ALL else where}, on average"
    elif row.severity:
        is_plain = row.setting.startswith("corruption=")
        where += f" at severity {row.severity}" + f" ({row.setting})" * (not is_plain)
    return (
        f"{row.model}, {where}: {row.accuracy:.1%} against the baseline's {row.before:.1%}, "
        f"down {100 * row.drop:.1f} points."
    )


def cautions(scan: FinishedScan) -> Iterator[str]:
    """What a reader must know before believing the figures."""
    record = scan.record
    if not scan.is_labelled:
        yield NO_TRUTH
    yield from rule_sentences(record.tasks)
    if len({its.kind for its in scan.scorings}) > 1:
        yield (
            "These models have different tasks, so a right answer means different things. "
            "Only those of one task are compared, and a higher curve need not be a better model."
        )
    yield from setting_cautions(scan)
    if scan.unreadable:
        left = counted(len(scan.unreadable), "file")
        yield f"The figures leave out {left} that cannot be read: {_some([*scan.unreadable])}."
    if record.loose:
        left = counted(len(record.loose), "photo")
        yield f"The figures leave out {left} without a label: {_some(record.loose)}."
    if record.has_views and not names_stimuli(record.images):
        yield (
            "Each view of a mesh counts as a photo, so the intervals hold for these objects, "
            "and not for others of their class."
        )
    if (copies := len(scan.photos) - len({photo.sha256 for photo in scan.photos})) > 0:
        yield (
            f"There {'is' if copies == 1 else 'are'} {counted(copies, 'duplicate')} among the "
            "photos. Each counts as a photo of its own, which makes the intervals too narrow."
        )
    for model, name in enumerate(scan.models):
        yield from _model_cautions(scan, model, name)


def setting_cautions(scan: FinishedScan) -> Iterator[str]:
    yield from scan.record.notes
    if idle := [
        each.setting if scan.acting(each.perturbation) else each.perturbation
        for each in map(scan.conditions.__getitem__, sorted(scan.idle))
    ]:
        yield (
            f"No pixel of any photo changed under {_some([*dict.fromkeys(idle)])}. That says "
            "nothing about a model, so the ranking and the means leave it out."
        )


def _model_cautions(scan: FinishedScan, model: int, name: str) -> Iterator[str]:
    places = [place for place, each in enumerate(scan.conditions) if each.perturbation != PGD]
    if undefined := list(scan.top[:, model, places].flat).count(None):
        frames, end = (
            counted(undefined, "frame"),
            ", and have no score" * bool(scan.measures_of(model)),
        )
        yield f"The answer of {name} is not a number on {frames}. Those count as wrong{end}."
    if empty := int(scan.finds_nothing[:, model].sum()):
        yield nothing_caution(name, empty)
    if (gone := scan.out_of_view[:, model].sum(axis=0)).any():
        causes = dict.fromkeys(scan.conditions[n].perturbation for n in np.flatnonzero(gone))
        yield (
            f"Nothing of the object is left in view in {counted(int(gone.sum()), 'frame')}, under "
            f"{_some([*causes])}. Those count against {name}, though no model could find it there."
        )
    # Without labels, a box, a mask or an embedding must agree in more than its name.
    is_by_name = scan.is_labelled or scan.scorings[model].kind in ("classes", "labels")
    answers, truths = set(scan.top[:, model, 0]), {photo.label for photo in scan.photos}
    expects_several = len(truths) > 1 if scan.is_labelled else len(scan.photos) > 1
    if scan.is_labelled and not scan.right[:, model, 0].any():
        yield (
            f"{name} is wrong on every clean photo, so it has nothing to lose. "
            "Check the order of its labels, and its normalisation."
        )
    elif len(answers) == 1 and expects_several and is_by_name and None not in answers:
        yield (
            f"{name} says {answers.pop()} for every clean photo. "
            "A model that always gives one answer only seems robust."
        )
    if stalled := int(scan.stalled[:, model].sum()):
        yield (
            f"PGD has no gradient to follow for {name} on {counted(stalled, 'photo')}. "
            "Those count as right under attack, which is no sign of robustness."
        )


def _some(names: Sequence[str]) -> str:
    more = [f"{len(names) - _NAMED:,} more"] * (len(names) > _NAMED)
    return listed([*names[:_NAMED], *more])
