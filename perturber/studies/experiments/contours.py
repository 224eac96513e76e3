"""Test closed against open contours on the training set and fifteen others.

After Funke et al. (2021). The models need the labels open and closed.
"""

from typing import cast

import numpy as np
import pandas as pd

from perturber.datasets.stimuli import stimulus_set
from perturber.errors import PerturberError
from perturber.labels import ClassGroup
from perturber.pipeline import frame_of
from perturber.sources.effects import no_effect_notes, without_effect_in_all
from perturber.state import State
from perturber.stimuli import contours
from perturber.stimuli.contours.drawing import GREY
from perturber.stimuli.settings import CONTOUR, CONTOUR_FACTORS
from perturber.studies.figures.bars import grouped_bars, in_percent
from perturber.studies.figures.colours import QUIET
from perturber.studies.figures.drawing import drawing, encoded
from perturber.studies.inputs import Inputs, finite_scores
from perturber.studies.scan.statistics import accuracy_over_twins
from perturber.studies.study import Outcome, Study, Texts, option
from perturber.studies.thresholds import FOLDS, right_at_new_threshold
from perturber.tasks import ClassScores
from perturber.tasks.stimulus_classes import stimulus_target

_OWN_FACTORS = ("stimulus", "stimulus_class", "stimulus_seed", *CONTOUR_FACTORS)
_TITLES = {"accuracy": "At the trained threshold", "refitted": "At a threshold for each set"}


class Contours(Study):
    usual_models = ("resnet18-contours", "local-contours")

    pairs: int = option(100, "Of twins, in each set.", "N", ge=2 * FOLDS, le=5000)
    sets: Texts = option(None, f"Repeatable: {', '.join(contours.SETS)}. [default: all]", "NAME")

    def run(self, inputs: Inputs) -> Outcome:
        states = {name: self._states(inputs, name) for name in self.sets or contours.SETS}
        every = [state for its in states.values() for state in its]
        inputs.note(*no_effect_notes(inputs.state, without_effect_in_all(every)))
        for model in inputs.models:
            try:
                stimulus_target(model.task, CONTOUR, "closed")
            except PerturberError as error:
                raise PerturberError(f"{model.name} cannot take this study. {error}") from None
        inputs.basis = "truth"
        trials = pd.concat([_trials(inputs, *each) for each in states.items()], ignore_index=True)
        groups = trials.groupby(["set", "model"], sort=False)
        table = pd.DataFrame(_row(name, model, its) for (name, model), its in groups)
        files = {"plot.png": _plot(table, self.pairs), "trials.csv": trials}
        return Outcome(table, files, {"sets": [*states]})

    def _states(self, inputs: Inputs, name: str) -> list[State]:
        """All the open twins, and then the closed ones in the same order."""
        contours.factors_of(name)  # It names the nearest set.
        inputs.check_not_held([*_OWN_FACTORS, "photo"])
        if inputs.state.truth:
            raise PerturberError("A contour knows its class, so the study takes no truth.")
        inputs.overrides([*_OWN_FACTORS, "photo"])
        base = inputs.state.replace(**vars(contours.Contour()))
        items = stimulus_set(f"{CONTOUR}-{name}:{2 * self.pairs}").items
        return [item.load().state(base) for item in items]


def _trials(inputs: Inputs, name: str, states: list[State]) -> pd.DataFrame:
    ink = [np.abs(frame_of(state).pixels - float(GREY)).mean() for state in states]
    rows = []
    for model, answers in inputs.answers(states).items():
        for state, answer, its_ink in zip(states, answers, ink, strict=True):
            label = contours.CLASSES[state.stimulus_class]
            scores = finite_scores(answer, f"the {label} contour {state.stimulus_seed} of {name}")
            is_right = scores.is_right(stimulus_target(scores.task, CONTOUR, label))
            rows.append([name, model, state.stimulus_seed, label, _lead(scores), is_right, its_ink])
    columns = ["set", "model", "stimulus_seed", "label", "logit_lead", "correct", "ink"]
    return pd.DataFrame(rows, columns=columns)


def _lead(scores: ClassScores) -> float:
    """Of closed over open."""
    groups = (cast(ClassGroup, stimulus_target(scores.task, CONTOUR, n)) for n in contours.CLASSES)
    is_open, is_closed = (scores.logits[scores.best_of(group)] for group in groups)
    return float(is_closed - is_open)


def _row(name: str, model: str, trials: pd.DataFrame) -> dict[str, object]:
    def by_pair(column: str) -> np.ndarray:
        return trials[column].to_numpy().reshape(2, -1).T

    right = by_pair("correct"), right_at_new_threshold(by_pair("logit_lead"))
    row: dict[str, object] = {"set": name, "model": model}
    for column, its in zip(_TITLES, right, strict=True):
        names = column, f"{column}_low", f"{column}_high"
        row |= zip(names, accuracy_over_twins(its), strict=True)
    ink_alone = right_at_new_threshold(by_pair("ink")).mean()
    return row | {"ink_alone": ink_alone, "published": contours.SETS[name].published}


def _plot(table: pd.DataFrame, pairs: int) -> bytes:
    sets, models = table.drop_duplicates("set"), table["model"].nunique()
    with drawing(9, 1.5 + len(sets) * (0.16 + 0.12 * models), layout="constrained") as figure:
        panels = figure.subplots(1, 2, sharey=True)
        for axes, (column, title) in zip(panels, _TITLES.items(), strict=True):
            grouped_bars(axes, table, "set", column, title)
            axes.axvline(0.5, color=QUIET, linewidth=0.8, linestyle="--")
            axes.set(xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1])
            in_percent(axes)
        places = range(len(sets))
        panels[1].scatter(sets["ink_alone"], places, 22, "w", marker="D", ec="k", label="Ink alone")
        published = panels[1].secondary_yaxis("right")
        published.set_yticks(places, sets["published"])
        published.set_ylabel("The paper's ResNet-50")
        published.tick_params(length=0)
        figure.legend(*panels[1].get_legend_handles_labels(), loc="outside upper left", ncols=4)
        figure.supxlabel(f"Accuracy, with 95% intervals over {pairs:,} pairs of twins.", size=9)
        return encoded(figure)
