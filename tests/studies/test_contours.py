"""The study of closed contours, on models whose answers are known."""

import numpy as np
import pytest

import perturber
from perturber import PerturberError, State
from perturber.studies.scan.statistics import accuracy_over_twins
from perturber.studies.thresholds import right_at_new_threshold
from tests.tiny_models import colour_model

pytestmark = pytest.mark.usefixtures("on_torch")
LABELS = ["closed", "open"]  # Not in the order of the classes' numbers.


def test_a_shifted_model_is_at_chance_until_its_threshold_is_chosen_anew(made_up):
    def sure(state):
        return [state.stimulus_class, 0.5]

    def shifted(state):
        return [state.stimulus_class + 9 * state.line_colour, 0.5]

    def backwards(state):
        return [0.5, state.stimulus_class]

    settings = {"pairs": 10, "sets": ["standard", "white"]}
    models = {"sure": sure, "shifted": shifted, "backwards": backwards}
    table = made_up("contours", LABELS, settings=settings, **models).table
    assert table[["set", "model", "accuracy", "refitted", "published"]].to_numpy().tolist() == [
        ["standard", "sure", 1, 1, "high"],
        ["standard", "shifted", 1, 1, "high"],
        ["standard", "backwards", 0, 0.5, "high"],
        ["white", "sure", 1, 1, "near chance"],
        ["white", "shifted", 0.5, 1, "near chance"],
        ["white", "backwards", 0, 0.5, "near chance"],
    ]
    assert (table["accuracy_high"] - table["accuracy_low"] > 0.1).all()


def test_a_model_that_weighs_ink_does_as_well_as_ink_alone(tmp_path):
    model = colour_model(LABELS, lambda means: means[:, :2] * means.new_tensor([-1000, 0]))
    result = perturber.study("contours", {"ink": model}, pairs=20, sets="dashed", output=tmp_path)
    (row,) = result.table.itertuples()
    assert row.accuracy == 0.5 and row.refitted == row.ink_alone > 0.6
    assert len(result.files["trials.csv"]) == 40 and (tmp_path / "plot.png").exists()


def test_a_new_threshold_does_not_lift_guesses_and_finds_a_real_difference():
    random = np.random.default_rng(0)
    for apart, expected in [(0, 0.5), (2, 0.841)]:  # The normal distribution at half of it.
        scores = (random.normal(7, 1, (100, 2)) + [0, apart] for _ in range(60))  # noqa: RUF005
        found = np.mean([right_at_new_threshold(its) for its in scores])
        assert found == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": {"net": colour_model()}}, "net cannot take this study"),
        ({"sets": "whit"}, "Did you mean 'white'"),
        ({"state": State(line_width=5)}, "sets line_width itself"),
        ({"state": State(truth="open")}, "takes no truth"),
        ({"pairs": 3}, "pairs"),
    ],
)
def test_what_would_give_a_false_figure_is_refused(options, message):
    with pytest.raises(PerturberError, match=message):
        perturber.study("contours", **{"pairs": 10, "sets": "white"} | options)


@pytest.mark.parametrize("pairs", [4, 10, 30, 100])
@pytest.mark.parametrize(
    "chances",  # That a pair has no twin right, one, and both.
    [(0.25, 0.5, 0.25), (0.02, 0.96, 0.02), (0.05, 0.4, 0.55), (0, 0.1, 0.9), (0.04, 0, 0.96)],
)
def test_intervals_over_twins_hold_the_true_accuracy(pairs, chances):
    kinds = np.array([[False, False], [False, True], [True, True]])
    drawn = np.random.default_rng(0).choice(3, (400, pairs), p=chances)
    truth, found = chances[1] / 2 + chances[2], map(accuracy_over_twins, kinds[drawn])
    assert np.mean([low <= truth <= high for _, low, high in found]) > 0.91
