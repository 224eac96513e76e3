"""The tables of an analysis, from the trials that count."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from perturber.people.design import Design
from perturber.people.statistics import (
    FEWEST_FOR_AN_INTERVAL,
    Pair,
    accuracy_over_participants,
    can_show_consistency,
    error_consistency,
    mean_over_participants,
)

ALL = "all together"


def column_of(model: str) -> str:
    return f"correct:{model}"


def accuracy_table(
    counted: pd.DataFrame, design: Design, people: str, models: Sequence[str]
) -> pd.DataFrame:
    """A model is scored on each participant's trials, and averaged as the participants are."""
    rows: list[dict[str, Any]] = []
    for condition in design.conditions:
        trials = counted[counted["condition"] == condition.name]
        each = trials.groupby("participant")
        correct = [its.to_numpy(float) for _, its in each["correct"]]
        accuracy, low, high = accuracy_over_participants(correct)
        shared = {"condition": condition.name, "participants": len(correct), "trials": len(trials)}
        own = {
            "observer": people,
            "accuracy": accuracy,
            "low": low,
            "high": high,
            "published": condition.published,
            "response_ms": each["response_ms"].median().mean(),
            "confidence": each["confidence"].mean().mean(),
        }
        rows.append(shared | own)
        for model in models:
            accuracy = each[column_of(model)].mean().mean()
            rows.append({"observer": model, "accuracy": accuracy} | shared)
    numbers = ["accuracy", "low", "high", "published", "response_ms", "confidence"]
    columns = ["observer", "condition", *numbers[:4], "participants", "trials", *numbers[4:]]
    table = pd.DataFrame(rows, columns=columns)
    table[numbers] = table[numbers].astype("Float64").astype(float)
    if design.conditions[0].value is not None:  # A condition's name is rounded, and is text.
        values = {condition.name: condition.value for condition in design.conditions}
        table.insert(2, "value", table["condition"].map(values))
    order = [people, *models]
    return table.sort_values("observer", key=lambda names: names.map(order.index), kind="stable")


def consistency_table(
    counted: pd.DataFrame, design: Design, people: str, models: Sequence[str]
) -> pd.DataFrame:
    """Each model with each participant, and the participants with each other."""
    rows = []
    for observer in [*models, people]:
        is_model, parts = observer != people, {}
        for name in (condition.name for condition in design.conditions):
            trials = counted[counted["condition"] == name]
            parts[name] = _with_model(trials, observer) if is_model else _with_each_other(trials)
        together = defaultdict(list)
        for name, pairs in parts.items():
            rows.append([observer, name, *_summary([[pair] for pair in pairs.values()], is_model)])
            for who, pair in pairs.items():
                together[who].append(pair)
        if len(parts) > 1:
            rows.append([observer, ALL, *_summary([*together.values()], is_model)])
    columns = ["observer", "condition", "kappa", "low", "high", "pairs", "undefined", "forced_zero"]
    return pd.DataFrame(rows, columns=columns)


def _summary(pairs: list[list[Pair]], is_model: bool) -> list[float]:
    """Each pair of observers comes by condition."""
    kappas = np.array([*map(error_consistency, pairs)])
    defined, free = kappas[~np.isnan(kappas)], sum(map(can_show_consistency, pairs))
    kappa, low, high = mean_over_participants(defined, least=-1)
    # Pairs of people share their members, and forced or equal values say nothing of the spread.
    if not is_model or free < FEWEST_FOR_AN_INTERVAL or np.ptp(defined) < 1e-9:
        low = high = np.nan
    return [kappa, low, high, len(pairs), len(pairs) - len(defined), len(defined) - free]


def _with_model(trials: pd.DataFrame, model: str) -> dict[Hashable, Pair]:
    return {
        who: (its["correct"].to_numpy(float), its[column_of(model)].to_numpy(float))
        for who, its in trials.groupby("participant")
    }


def _with_each_other(trials: pd.DataFrame) -> dict[Hashable, Pair]:
    """On the stimuli that both had, whichever way round."""
    table = trials.pivot_table("correct", "participant", "stimulus", "first")
    each = zip(table.index, table.to_numpy(float, na_value=np.nan), strict=True)
    return {
        (one, other): (first[shared], second[shared])
        for (one, first), (other, second) in combinations(each, 2)
        if (shared := ~np.isnan(first + second)).any()
    }
