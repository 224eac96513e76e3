"""Intervals over participants, and error consistency."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from perturber.studies.scan.statistics import Estimate, share_interval

FEWEST_FOR_AN_INTERVAL = 3
Pair = tuple[np.ndarray, np.ndarray]  # Two observers on the same trials: 1 where each is right.


def mean_over_participants(values: np.ndarray, least: float = 0) -> Estimate:
    """With Student's 95% interval, kept between `least` and 1."""
    if len(values) < FEWEST_FOR_AN_INTERVAL:
        return Estimate(float(values.mean()) if len(values) else np.nan, np.nan, np.nan)
    mean = float(values.mean())
    reach = float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values)))
    return Estimate(mean, max(mean - reach, least), min(mean + reach, 1))


def accuracy_over_participants(correct: list[np.ndarray]) -> Estimate:
    """Where a few happen to agree, Student's interval shrinks to nothing.

    So it is widened to hold Wilson's for all their trials together.
    """
    mean, low, high = mean_over_participants(np.array([its.mean() for its in correct]))
    if np.isnan(low):
        return Estimate(mean, low, high)
    pooled = share_interval(np.concatenate(correct))
    return Estimate(mean, min(low, pooled.low), max(high, pooled.high))


def error_consistency(conditions: Sequence[Pair]) -> float:
    """Cohen's κ of two observers' right and wrong answers (Geirhos et al. 2020).

    Chance is taken within each condition, or κ would rise where both merely find the same ones
    hard. It is not a number where chance alone explains full agreement.
    """
    shares = np.array([[first.mean(), second.mean()] for first, second in conditions])
    by_chance = shares.prod(axis=1) + (1 - shares).prod(axis=1)
    expected = np.average(by_chance, weights=[len(first) for first, _ in conditions])
    agreement = np.concatenate([first == second for first, second in conditions]).mean()
    return float((agreement - expected) / (1 - expected)) if expected < 1 else np.nan


def can_show_consistency(conditions: Sequence[Pair]) -> bool:
    """If not, κ is 0 or undefined whatever the observers have in common."""
    return any(np.ptp(first) and np.ptp(second) for first, second in conditions)
