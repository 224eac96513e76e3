"""The analysis of scripted answers, against formulas written out slowly."""

import json
import shutil
from itertools import combinations
from math import isnan, sqrt
from statistics import mean, stdev
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import perturber
from perturber import PerturberError
from perturber.people import plot
from perturber.people.exclusions import is_mistimed
from perturber.people.statistics import accuracy_over_participants, error_consistency
from tests.people.observers import Built, by_chance, saved
from tests.photo_sets import save
from tests.tiny_models import colour_model

T_OF_SIX = 2.5706  # Student's 97.5% point at five degrees of freedom, from a table.


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    """Keeps each figure's text, and saves the time of drawing it."""
    texts = []

    def keep(figure, kind):
        texts.extend(its.get_text() for its in figure.findobj(lambda x: hasattr(x, "get_text")))
        return b""

    monkeypatch.setattr(plot, "encoded", keep)
    return texts


def slow_kappa(first, second):
    same = sum(a == b for a, b in zip(first, second, strict=True)) / len(first)
    expected = mean(first) * mean(second) + (1 - mean(first)) * (1 - mean(second))
    return (same - expected) / (1 - expected) if expected != 1 else float("nan")


def slow_kappa_of_all(first, second):
    """Chance is how often they agree on any two trials of one condition."""
    same = mean(first[trial] == second[trial] for trial in first)
    expected = mean(
        mean(first[trial] == second[other] for other in first if other.condition == trial.condition)
        for trial in first
    )
    return (same - expected) / (1 - expected)


def rightness(built, run, condition=None):
    """By test trial."""
    tests = built.tests(run["participant"])
    pairs = zip(built.design.trials_of(run["participant"]), run["answers"], strict=True)
    return {
        trial: int(answer["choice"] == trial.right)
        for trial, answer in pairs
        if trial in tests and condition in (None, trial.condition)
    }


def test_accuracies_intervals_and_consistency(recognition, tmp_path, figures):
    runs = [recognition.answers(n, by_chance(0.15 * n, n)) for n in range(1, 7)]
    biased = colour_model(then=lambda means: 20 * means + torch.tensor([2.5, 0, 0]))
    result = perturber.analyse(recognition.folder, saved(tmp_path, *runs), {"_biased": biased})

    def model_is_right(trial):
        means = recognition.pixels(trial.shown[0]).mean((0, 1)) / 255 * 20 + [2.5, 0, 0]
        return int(("red", "green", "blue")[means.argmax()] == trial.about[0].split("/")[0])

    table = result.table.set_index(["observer", "condition"])
    kappas = result.files["consistency.csv"].set_index(["observer", "condition"])
    for condition in ("0", "0.3", "0.9"):
        each = [rightness(recognition, run, condition) for run in runs]
        shares, row = (
            [mean(its.values()) for its in each],
            table.loc["scripted observers", condition],
        )
        reach = T_OF_SIX * stdev(shares) / sqrt(6)
        assert reach > 0.18  # So Wilson's interval lies within it.
        expected = mean(shares), max(mean(shares) - reach, 0), min(mean(shares) + reach, 1), 6, 30
        assert [*row[["accuracy", "low", "high", "participants", "trials"]]] == pytest.approx(
            expected, abs=1e-4
        )
        own = mean(mean(map(model_is_right, its)) for its in each)
        assert 0.3 < own < 1
        assert table.loc["_biased", condition]["accuracy"] == pytest.approx(own)
    each = [rightness(recognition, run, "0.3") for run in runs]
    slow = [slow_kappa([*its.values()], [*map(model_is_right, its)]) for its in each]
    assert kappas.loc["_biased", "0.3"]["kappa"] == pytest.approx(np.nanmean(slow))
    each = [rightness(recognition, run) for run in runs]
    slow = [slow_kappa_of_all(its, {trial: model_is_right(trial) for trial in its}) for its in each]
    reach = T_OF_SIX * stdev(slow) / sqrt(6)
    assert [*kappas.loc["_biased", "all together"][["kappa", "low", "high"]]] == pytest.approx(
        [mean(slow), mean(slow) - reach, mean(slow) + reach], abs=1e-4
    )
    among = [slow_kappa_of_all(a, b) for a, b in combinations(each, 2) if a.keys() & b.keys()]
    row = kappas.loc["scripted observers", "all together"]
    assert (row["kappa"], row["pairs"]) == (pytest.approx(mean(among)), 3)
    assert result.table["value"].tolist() == [0, 0.3, 0.9] * 2
    assert {plot.SCRIPTED, "_biased"} <= {*figures}
    assert not any("balance" in text for text in result.notes)


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1, max_size=12))
def test_error_consistency_is_cohens_kappa(pairs):
    first, second = np.array(pairs, float).T
    slow = slow_kappa(first.tolist(), second.tolist())
    assert error_consistency([(first, second)]) == pytest.approx(slow, nan_ok=True)


def test_independent_observers_are_not_consistent_for_sharing_hard_conditions():
    random = np.random.default_rng(0)
    conditions = [tuple(random.random((2, 5000)) < accuracy) for accuracy in (0.95, 0.5, 0.1)]
    pooled = [np.concatenate(its).astype(int).tolist() for its in zip(*conditions, strict=True)]
    assert slow_kappa(*pooled) > 0.4
    assert abs(error_consistency([np.array(pair, float) for pair in conditions])) < 0.03


@pytest.mark.parametrize(("people", "trials"), [(3, 8), (5, 100), (20, 12)])
@pytest.mark.parametrize("accuracy", [0.6, 0.95])
def test_intervals_hold_the_true_accuracy(people, trials, accuracy):
    random, held = np.random.default_rng(0), 0
    for _ in range(300):
        own = random.beta(30 * accuracy, 30 * (1 - accuracy), people)
        _, low, high = accuracy_over_participants([random.random(trials) < its for its in own])
        held += low <= accuracy <= high
    assert held / 300 > 0.91


def test_agreement_at_the_ceiling_proves_no_more_than_it_does(recognition, tmp_path):
    runs = [recognition.answers(n) for n in (1, 2)]
    runs.append(recognition.answers(3, lambda t: t.condition != "0" or t.about[0] < "green"))
    result = perturber.analyse(recognition.folder, saved(tmp_path, *runs), {"m": colour_model()})
    assert result.table.loc[1, ["accuracy", "low"]].tolist() == pytest.approx([1, 0.7961], abs=1e-4)
    kappas = result.files["consistency.csv"].set_index(["observer", "condition"])
    assert kappas.loc["m", "0"][["kappa", "undefined", "forced_zero"]].tolist() == [0, 2, 1]
    assert isnan(kappas.loc["m", "0.3"]["kappa"])
    assert all(word in " ".join(result.notes) for word in ("undefined", "can only be 0"))


@pytest.mark.parametrize("count", [1, 2])
def test_one_or_two_participants_get_no_interval(recognition, tmp_path, count):
    runs = [recognition.answers(n + 1, by_chance(0.6, n)) for n in range(count)]
    result = perturber.analyse(recognition.folder, saved(tmp_path, *runs))
    assert result.table[["low", "high"]].isna().all(axis=None)
    assert "There is no interval" in result.notes[-1]
    assert f"the number {'2 and ' * (count == 1)}3," in result.notes[-2]


def failing_catches(built, participant, count):
    block = built.design.lists[built.design.list_of(participant)][-1]
    run, start = built.answers(participant), -len(block.trials)
    for place in [n for n, trial in enumerate(block.trials) if trial.is_catch][:count]:
        run["answers"][start + place]["choice"] = int(not block.trials[place].right)
    return run


def test_catch_trials_exclude_and_say_whom(recognition, run, tmp_path):
    answers = saved(tmp_path / "in", *(failing_catches(recognition, n, n - 1) for n in (1, 2, 3)))
    command = "experiment", "analyse", recognition.folder, answers, "-o"
    status, output, errors = run(*command, tmp_path / "out")
    assert status == 0
    assert "scripted observers" in output
    assert (
        "Participant 3 (scripted-3.json): the block 'test' is excluded, since only 3 of" in errors
    )
    people = pd.read_csv(tmp_path / "out" / "participants.csv")
    assert people["catch_right"].tolist() == [5, 4, 3]
    assert people["left_out"].notna().tolist() == [False, False, True]
    assert {*pd.read_csv(tmp_path / "out" / "table.csv")["participants"]} == {2}
    assert run(*command, tmp_path / "all", "--min-catch", 0.6)[0] == 0
    assert {*pd.read_csv(tmp_path / "all" / "table.csv")["participants"]} == {3}
    (answers / "scripted-1.json").unlink()
    assert "No trial is left" in run(*command, tmp_path / "none", "--min-catch", 1)[2]
    assert not (tmp_path / "none").exists()


def test_only_the_failed_block_is_excluded(explanation, tmp_path):
    runs = [failing_catches(explanation, 1, 2), explanation.answers(2)]
    table = perturber.analyse(explanation.folder, saved(tmp_path, *runs)).table
    failed = explanation.design.lists[0][-1].name
    assert {*table.loc[table["participants"] == 1, "condition"]} == {failed}
    with pytest.raises(PerturberError, match="No model can take"):
        perturber.analyse(explanation.folder, tmp_path, {"m": colour_model()})


def test_published_figures_stand_beside_their_own_design(patches, eight_neurons, tmp_path, figures):
    options = {"images": patches, "model": eight_neurons, "count": 1, "participants": 1}
    for references, published in ((9, 0.92), (3, float("nan"))):
        folder = tmp_path / str(references)
        built = Built.of(
            "prediction", folder, conditions="natural", references=references, **options
        )
        figures.clear()
        table = perturber.analyse(folder, saved(folder / "in", built.answers(1))).table
        assert table["published"].tolist() == pytest.approx([published], nan_ok=True)
        assert any("Borowski" in text for text in figures) == (references == 9)


def test_a_person_counts_once_however_their_files_arrive(recognition, tmp_path):
    whole, other = recognition.answers(1, by_chance(0.5, 0)), recognition.answers(2)
    expected = perturber.analyse(recognition.folder, saved(tmp_path, whole, other)).table
    partial = whole | {"answers": whole["answers"][:9]}
    saved(tmp_path, partial, name="a partial one.json")
    saved(tmp_path, partial | {"run": "an earlier try"})
    saved(tmp_path / "mail", whole, name="renamed.JSON")
    for encoding in ("utf-8-sig", "utf-16"):
        text = json.dumps(whole, indent=2).replace("\n", "\r\n")
        (tmp_path / f"{encoding}.txt").write_text(text, encoding)
    shutil.copy(recognition.folder / "key.json", tmp_path)
    (tmp_path / "notes.txt").write_text("Tuesday's class")
    result = perturber.analyse(recognition.folder, tmp_path)
    pd.testing.assert_frame_equal(result.table, expected)
    assert sum("is not counted" in text for text in result.notes) == 5
    assert "key.json, notes.txt" in result.notes[0]


def test_two_whole_sittings_under_one_number_both_count_and_are_named(recognition, tmp_path):
    runs = [recognition.answers(1, run=name, restarted=name == "b") for name in "ab"]
    result = perturber.analyse(recognition.folder, saved(tmp_path, *runs))
    assert result.files["participants.csv"]["participant"].tolist() == ["1", "1 (2)"]
    assert all(words in " ".join(result.notes) for words in ("have the number 1", "were erased"))


def test_a_script_never_counts_among_people(recognition, tmp_path, figures):
    runs = recognition.answers(1, scripted=False), recognition.answers(2)
    result = perturber.analyse(recognition.folder, saved(tmp_path, *runs))
    assert result.table[["observer", "participants"]].to_numpy().tolist() == [["people", 1]] * 3
    assert plot.SCRIPTED not in figures


def with_first(run, **fields):
    return run | {"answers": [run["answers"][0] | fields, *run["answers"][1:]]}


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda run: run | {"experiment": "other"}, "another experiment.*bad.json"),
        (lambda run: run | {"version": 2}, "newer Perturber"),
        (lambda run: run | {"participant": 0}, "damaged"),
        (lambda run: run | {"participant": 2}, "one sitting"),
        (lambda run: run | {"answers": 2 * run["answers"]}, "damaged"),
        (lambda run: with_first(run, choice=3), "damaged"),
        (lambda run: with_first(run, choice=True), "damaged"),
        (lambda run: with_first(run, response_ms=float("nan")), "damaged"),
        (lambda run: with_first(run, confidence=3), "one sitting"),
        (lambda run: json.dumps(run)[:-20], "bad.json is damaged"),
    ],
)
def test_a_file_that_cannot_be_trusted_stops_the_analysis(recognition, tmp_path, spoil, complaint):
    bad = spoil(run := recognition.answers(1))
    (saved(tmp_path, run) / "bad.json").write_text(bad if isinstance(bad, str) else json.dumps(bad))
    with pytest.raises(PerturberError, match=complaint):
        perturber.analyse(recognition.folder, tmp_path)


def test_spoilt_trials_are_left_out_for_models_too(photos, tmp_path):
    options = {"images": photos, "vary": "alpha=1", "trials": 9, "practice": 0, "duration": 100}
    built = Built.of("recognition", tmp_path / "timed", **options)
    faults = [
        ("", {"shown_ms": [116.7], "longest_frame_ms": 33.4}),
        ("mistimed", {"shown_ms": [133.3]}),
        ("mistimed", {"shown_ms": [66.7]}),
        ("mistimed", {"longest_frame_ms": 83.3}),
        ("tab hidden", {"hidden": True}),
        ("reloaded", {"reloaded": True, "choice": None, "shown_ms": []}),
        ("too slow", {"choice": None}),
    ]
    run = built.answers(1)
    pairs = zip(built.design.trials_of(1), run["answers"], strict=True)
    for answer, (_, fault) in zip([a for t, a in pairs if not t.is_catch], faults, strict=False):
        answer |= fault
    result = perturber.analyse(built.folder, saved(tmp_path / "in", run), {"m": colour_model()})
    reasons = result.files["trials.csv"].query("left_out != 'catch trial'")["left_out"]
    assert reasons.tolist() == [reason for reason, _ in faults] + ["", ""]
    assert result.table["trials"].tolist() == [3, 3]
    assert "Left out: 3 of 9 trials, that the browser mistimed" in result.notes[1]
    kept = perturber.analyse(built.folder, tmp_path / "in", keep_mistimed=True)
    assert kept.table["trials"].tolist() == [6]


def test_a_hidden_tab_spoils_only_the_time_of_an_untimed_trial(recognition, tmp_path):
    run = recognition.answers(1)
    for answer in run["answers"]:
        answer["hidden"] = True
    table = perturber.analyse(recognition.folder, saved(tmp_path, run)).table
    assert table["trials"].tolist() == [5] * 3
    assert table["response_ms"].isna().all()


def test_a_model_chooses_among_the_same_labels_however_sure_it_is_of_another(recognition, tmp_path):
    def with_grey(means):
        return torch.cat([20 * means, torch.full_like(means[:, :1], 5000)], 1)

    models = {"sure": colour_model(("red", "green", "blue", "grey"), with_grey)}
    models["flat"] = colour_model(then=lambda means: 0 * means)
    result = perturber.analyse(recognition.folder, saved(tmp_path, recognition.answers(1)), models)
    accuracy = result.table.groupby("observer")["accuracy"].mean()
    assert accuracy[["sure", "flat"]].tolist() == pytest.approx([1, 1 / 3])
    assert "flat ties in 15 of 15 trials, and takes the first." in result.notes


def test_a_model_takes_the_interval_that_it_finds_more_closed(contours, tmp_path):
    def by_darkness(means):  # It says "open" to every picture, with a probability of 1.
        return torch.stack([500 + 0 * means[:, 0], -1000 * means[:, 0]], 1)

    models = {"dark": colour_model(("open", "closed"), by_darkness)}
    runs = [contours.answers(number, by_chance(0.8, number)) for number in (1, 2)]
    result = perturber.analyse(contours.folder, saved(tmp_path, *runs), models)
    darker = [
        int(np.argmin([contours.pixels(name).mean() for name in trial.shown]) == trial.right)
        for number in (1, 2)
        for trial in contours.tests(number)
    ]
    assert result.files["trials.csv"]["correct:dark"].dropna().tolist() == darker
    assert 0 < mean(darker) < 1
    assert result.table["published"].dropna().tolist() == [0.884, 0.905]
    assert result.files["consistency.csv"]["pairs"].tolist() == [2, 2, 2, 1, 1, 1]


def test_a_condition_that_nobody_finished_and_no_confidence_give_empty_cells(contours, tmp_path):
    run = contours.answers(1, by_chance(0.7, 0))
    run["answers"] = [answer | {"confidence": None} for answer in run["answers"][:-1]]
    models = {"m": colour_model(("open", "closed"), lambda means: means[:, :2] * torch.arange(2))}
    result = perturber.analyse(contours.folder, saved(tmp_path, run), models)
    assert result.table["accuracy"].notna().tolist() == [True, False] * 2
    assert result.table["confidence"].isna().all()
    assert "only 8 of its 9 trials were done" in result.notes[1]


def test_the_samples_of_version_1_open(samples, contours):
    sample = samples / "experiment-v1"
    models = {"m": colour_model(("open", "closed"), lambda means: means[:, :2] * torch.arange(2))}
    table = perturber.analyse(sample, samples / "answers-v1", models).table
    assert table[["observer", "accuracy", "trials"]].iloc[0].tolist() == [
        "scripted observers",
        0.75,
        4,
    ]
    assert table["accuracy"].notna().all()
    old, new = (json.loads((its / "key.json").read_text()) for its in (sample, contours.folder))
    assert new.keys() >= old.keys()
    assert new["design"].keys() >= old["design"].keys()


def test_a_model_that_cannot_take_the_trials_is_refused(recognition, tmp_path):
    answers = saved(tmp_path / "in", recognition.answers(1))
    with pytest.raises(PerturberError, match="cannot take these trials"):
        perturber.analyse(recognition.folder, answers, {"m": colour_model(("red", "green", "sky"))})
    odd = colour_model(then=lambda means: (0.56 - means).log())
    with pytest.raises(PerturberError, match=r"\.png is not a number"):
        perturber.analyse(recognition.folder, answers, {"m": odd})
    copy = shutil.copytree(recognition.folder, tmp_path / "copy")
    (copy / "experiment.html").write_bytes(recognition.page.read_bytes()[:200_000])
    with pytest.raises(PerturberError, match="is damaged, or is the page of another"):
        perturber.analyse(copy, answers, {"m": colour_model()})


def test_a_model_takes_svrt_trials_only_if_a_sweep_would_score_it(tmp_path):
    built = Built.of("recognition", tmp_path / "svrt", images="svrt-4:8", vary="alpha=1")
    answers = saved(tmp_path / "in", built.answers(1))
    numbered = colour_model(("1", "0"), lambda means: means[:, :2] * torch.arange(2))
    trials = perturber.analyse(built.folder, answers, {"m": numbered}).files["trials.csv"]
    assert {*trials.loc[trials["correct:m"] == 1, "right_choice"]} == {"class 0"}
    unlabelled = colour_model(("class 0", "class 1", "class 2"))
    with pytest.raises(PerturberError, match="cannot take these trials"):
        perturber.analyse(built.folder, answers, {"m": unlabelled})


def test_text_stays_text_in_the_tables(tmp_path, monkeypatch):
    monkeypatch.undo()
    for label, colour in {"=1+1": "red", "$\\猫$": "blue"}.items():
        save(tmp_path / "in" / label / "@a.png", colour)
    built = Built.of("recognition", tmp_path / "e", images=tmp_path / "in", vary="alpha=0.5,1")
    answers = saved(tmp_path / "answers", built.answers(1), name="=cmd.json")
    perturber.analyse(built.folder, answers, output=tmp_path / "out")
    assert "'=1+1" in {*pd.read_csv(tmp_path / "out" / "trials.csv")["choice"]}
    assert pd.read_csv(tmp_path / "out" / "participants.csv")["file"].tolist() == ["'=cmd.json"]
    assert (tmp_path / "out" / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "out" / "plot.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("planned", "shown", "counts"), [(17, 16.7, True), (17, 33.3, False), (5, 16.7, False)]
)
def test_a_brief_picture_that_stays_twice_as_long_does_not_count(planned, shown, counts):
    answer = SimpleNamespace(shown_ms=[shown], longest_frame_ms=16.7)
    assert is_mistimed(answer, [planned]) != counts
