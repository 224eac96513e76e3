"""95% intervals and tests over photos. Each takes one value, or one row, for each photo.

A photo's many frames are not independent, so they are averaged before they come here.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

_Z = NormalDist().inv_cdf(0.975)
_ROUNDING = 1e-9
_SIGN_FLIPS, _AT_ONCE = 4000, 100


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def share_interval(right: np.ndarray) -> Estimate:
    """The share that is true, with Wilson's score interval."""
    count, share = len(right), float(np.mean(right))
    centre = (share + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    reach = _Z * np.sqrt(share * (1 - share) * count + _Z**2 / 4) / (count + _Z**2)
    return _around(share, centre, reach, 0)


def mean_interval(shares: np.ndarray) -> Estimate:
    """Of values from 0 to 1. The lowest and the highest are each added twice.

    For right and wrong, that is Agresti and Coull's interval.
    """
    ends = [shares.min(), shares.max()] if np.ptp(shares) > _ROUNDING else [0, 1]
    return _adjusted_wald(shares, 2 * ends, 0)


def score_interval(scores: np.ndarray, is_distance: bool) -> Estimate:
    """The mean of those that are numbers. Cosine distances run to 2, and other scores to 1."""
    if not (known := scores[~np.isnan(scores)].astype(float)).size:
        return Estimate(np.nan, np.nan, np.nan)
    if is_distance and known.max() < _ROUNDING:  # Nothing has changed these frames.
        return Estimate(0.0, 0.0, 0.0)
    largest = 2 if is_distance else 1
    return Estimate(*(largest * part for part in mean_interval(known / largest)))


def difference(first: np.ndarray, second: np.ndarray) -> Estimate:
    """`first` minus `second`, on the same photos, each from 0 to 1.

    The largest difference is added once in favour of each side, so a few photos that all agree
    prove nothing. For right and wrong, that is Bonett and Price's interval.
    """
    each = np.asarray(first, float) - np.asarray(second, float)
    largest = abs(each).max() if abs(each).max() > _ROUNDING else 1
    return _adjusted_wald(each, [-largest, largest], -1)


def chance_of_drops(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For each column, the chance that two equally good models show so clear a drop in any column.

    This is Westfall and Young's permutation test: each photo's two rows are swapped at random.
    """
    drops = (before.astype(np.float32) - after.astype(np.float32)).round(6)
    drops /= np.maximum(np.linalg.norm(drops, axis=0), _ROUNDING)
    seen, random = drops.sum(axis=0), np.random.RandomState(0)
    largest = np.concatenate([
        (random.choice(np.array([-1, 1], np.float32), (_AT_ONCE, len(drops))) @ drops).max(axis=1)
        for _ in range(_SIGN_FLIPS // _AT_ONCE)
    ])  # fmt: skip
    return (1 + (largest[:, None] >= seen - 1e-4).sum(axis=0)) / (1 + _SIGN_FLIPS)


def _adjusted_wald(values: np.ndarray, added: list[float], least: float) -> Estimate:
    padded = np.concatenate([values, added])
    reach = _Z * padded.std() / np.sqrt(len(padded))
    return _around(float(np.mean(values)), padded.mean(), reach, least)


def _around(value: float, centre: float, reach: float, least: float) -> Estimate:
    low, high = max(centre - reach, least), min(centre + reach, 1)
    return Estimate(value, float(min(low, value)), float(max(high, value)))


def accuracy_over_twins(right: np.ndarray) -> Estimate:
    """`right` is pairs x 2. Twins share most of their lines, so the interval counts pairs.

    It is Bonett and Price's, for how much more often one twin than the other is called class 1.
    A mean's would take a pair with both wrong for impossible until it had seen one.
    """
    accuracy, (_, low, high) = float(right.mean()), difference(right[:, 1], ~right[:, 0])
    return Estimate(accuracy, min((1 + low) / 2, accuracy), max((1 + high) / 2, accuracy))
