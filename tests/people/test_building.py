"""What a page holds, what it keeps back, and that its lists balance."""

import inspect
import shutil
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
import typer
from PIL import Image

import perturber
from perturber import PerturberError, State
from perturber.cli.experiment import experiment as commands
from perturber.people.balancing import balanced_orders
from perturber.people.building import KINDS
from perturber.stimuli.contours import draw, sampled
from tests.people.observers import Built
from tests.photo_sets import save


def twins(stimulus):
    return [State(stimulus=stimulus, stimulus_class=kind) for kind in (0, 1)]


def assert_keeps_its_answers_back(built):
    shown_with_feedback = set()
    for blocks, public in zip(built.design.lists, built.public["lists"], strict=True):
        for block, its in zip(blocks, public, strict=True):
            fields = {name for trial in its["trials"] for name in trial}
            assert fields - {"right"} <= {"shown", "strong", "weak", "card", "duration_ms"}
            assert ("right" in fields) == block.has_feedback
            if block.has_feedback:
                shown_with_feedback |= {(frozenset(t.shown), t.about[:1]) for t in block.trials}
    assert [*built.files] == sorted(built.files)
    text = built.page.read_text("utf-8")
    assert ".png" not in text
    assert "seed" not in built.public
    sizes = {}
    for number in range(len(built.design.lists)):
        for trial in built.tests(number):
            assert (frozenset(trial.shown), trial.about[:1]) not in shown_with_feedback
            group = trial.shown if trial.shown[1:] else trial.condition
            sizes.setdefault(group, set()).update(len(built.files[name]) for name in trial.shown)
    assert {len(its) for its in sizes.values()} == {1}


@pytest.mark.parametrize("count", range(1, 9))
def test_orders_balance_places_and_neighbours(count):
    orders = balanced_orders(count)
    places = Counter((place, entry) for order in orders for place, entry in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), len(neighbours)) == (count * count, count * (count - 1))
    assert len({*places.values()}) == 1 >= len({*neighbours.values()})


def test_recognition_keeps_its_answers_back(recognition):
    assert_keeps_its_answers_back(recognition)


def test_each_photo_comes_once_and_at_each_value_in_a_round(recognition):
    assert recognition.design.round_size == 3
    for first in (1, 2, 4):
        lists = [recognition.tests(number) for number in range(first, first + 3)]
        for trials in lists:
            assert len({trial.about for trial in trials}) == len(trials) == 15
            assert {*Counter(trial.condition for trial in trials).values()} == {5}
        assert len({(t.about, t.condition) for trials in lists for t in trials}) == 45
    assert recognition.tests(1) != recognition.tests(4)


def test_catch_trials_are_spread_over_the_block(recognition):
    for _, block in recognition.design.lists:
        places = [n for n, trial in enumerate(block.trials) if trial.is_catch]
        assert [place // 4 for place in places] == [0, 1, 2, 3, 4]


def test_the_pictures_are_those_of_a_sweep(recognition, photos, run, tmp_path):
    options = ["--images", photos, "--vary", "noise=0,0.3,0.9", "-o", tmp_path]
    assert run("export", "dataset", *options)[0] == 0
    for trial in recognition.tests(1):
        copy = Image.open(tmp_path / f"noise={trial.condition}" / trial.about[0])
        assert np.array_equal(recognition.pixels(trial.shown[0]), copy)
        assert recognition.design.choices[trial.right] == trial.about[0].split("/")[0]


def test_only_the_seed_builds_a_page_again(photos, tmp_path):
    options = {"images": photos, "vary": {"alpha": [1]}, "trials": 6, "practice": 0}
    first, second = (Built.of("recognition", tmp_path / name, **options) for name in "ab")
    again = Built.of("recognition", tmp_path / "c", seed=int(first.key.seed), **options)
    assert first.key.id != second.key.id
    assert first.page.read_bytes() == again.page.read_bytes()
    assert len(first.key.seed) > 25
    assert first.key.seed not in first.page.read_text("utf-8")


def test_few_states_come_at_every_value_and_never_in_practice(run, tmp_path):
    options = []
    for name in ("red", "blue"):
        save(tmp_path / f"{name}.png", name)
        (tmp_path / f"{name}.json").write_text(f'{{"photo": "{name}.png", "truth": "{name}"}}')
        options += ["--state", tmp_path / f"{name}.json"]
    options += ["--vary", "alpha=0.5,1", "--set", "noise=0.1", "-o", tmp_path / "out"]
    status, output, errors = run("experiment", "recognition", *options)
    assert status == 0, errors
    assert "13 trials" in output
    assert "sees them at every value" in errors
    built = Built(tmp_path / "out")
    assert all(trial.card for trial in built.design.lists[0][0].trials)
    for trial in built.tests(1):
        photo = tmp_path / f"{built.design.choices[trial.right]}.png"
        state = State(photo=photo, noise=0.1, alpha=float(trial.condition))
        assert np.array_equal(built.pixels(trial.shown[0]), perturber.render(state))


def test_a_dataset_along_a_factor_of_ones_own(cell, tmp_path):
    cell(
        "@perturber.perturbation(low=0, high=2, default=0)\n"
        "def lowered(pixels, amount):\n"
        "    return pixels >> int(amount)"
    )
    pairs = [(Image.new("RGB", (8, 8), (200, 0, 0)), "red"), (Image.new("RGB", (8, 8)), "black")]
    built = Built.of("recognition", tmp_path / "out", images=pairs, vary={"lowered": [0, 2]})
    reds = {(t.right, t.condition, built.pixels(t.shown[0])[9, 9, 0]) for t in built.tests(1)}
    assert reds == {(0, "0", 0), (0, "2", 0), (1, "0", 200), (1, "2", 50)}
    assert [*built.design.made_with["plugins"]] == ["lowered"]
    numbered = [(picture, number) for number, (picture, _) in enumerate(pairs)]
    with pytest.raises(PerturberError, match="need the labels' names"):
        Built.of("recognition", tmp_path / "no", images=numbered, vary="alpha=1")


def test_no_stimulus_comes_with_its_twin(tmp_path):
    built = Built.of("recognition", tmp_path, images="contour-fixed:24", vary="gap=20,40", trials=4)
    shown = [trial.about[0].split("/") for trial in built.design.trials_of(1) if trial.about]
    assert len({seed for _, seed in shown}) == len(shown) == 12
    assert Counter(label for label, _ in shown) == {"open": 6, "closed": 6}
    assert len(built.key.notes) == 1


def test_a_stimulus_is_its_own_truth_and_its_rule_is_told(tmp_path):
    built = Built.of("recognition", tmp_path, states=twins("svrt-4"), vary="alpha=1")
    assert built.design.choices == ("class 0", "class 1")
    assert "“class 1” means: The small shape is inside the large one." in built.design.instructions
    for trial in built.tests(1):
        state = twins("svrt-4")[trial.right]
        assert np.array_equal(built.pixels(trial.shown[0]), perturber.render(state))


def test_labels_are_shown_as_people_read_them(tmp_path, caplog):
    rows = {"a": "n01443537", "b": "Sea_lion", "c": "sea lion", "d": "left out", "copy": "sea lion"}
    for shade, name in enumerate(rows):
        save(tmp_path / f"{name}.png", (50 * shade, 0, 0))
    shutil.copy(tmp_path / "c.png", tmp_path / "copy.png")
    (tmp_path / "list.csv").write_text("".join(f"{k}.png,{v}\n" for k, v in rows.items()))
    options = {"images": tmp_path / "list.csv", "labels": ["goldfish", "SEA LION"]}
    built = Built.of("recognition", tmp_path / "out", vary="alpha=1", **options)
    assert built.design.choices == ("goldfish", "Sea lion")
    assert {trial.about[0] for trial in built.tests(1)} == {"a.png", "b.png", "c.png"}
    assert "copies of other photos: 1" in caplog.text


def test_of_many_labels_those_with_most_photos_are_taken(tmp_path):
    for label in range(18):
        for number in range(1 + (label > 1)):
            save(tmp_path / "in" / f"class{label}" / f"{number}.png", (label, number, 0))
    built = Built.of("recognition", tmp_path / "out", images=tmp_path / "in", vary="alpha=1")
    assert {*built.design.choices} == {f"class{label}" for label in range(2, 18)}
    assert "16 labels at most" in built.key.notes[0]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"vary": "yaw=0,30"}, "would not act on every item"),
        ({"vary": "noise"}, "Give noise a count"),
        ({"vary": "noise=0:1:17"}, "16 values"),
        ({"vary": {"noise": [0], "hue": [0]}}, "one factor"),
        ({"labels": "red"}, "there are 1"),
        ({"labels": ["red", "gren"]}, "Did you mean 'green'"),
        ({"trials": 0}, "trials is not valid"),
        ({"trails": 3}, "Did you mean 'trials'"),
        ({"images": None, "vary": "object=dog,cat"}, "would change the right answer"),
        ({"images": None, "state": State(object="cat")}, "One picture leaves no choice"),
        ({"images": None, "state": State(stimulus="contour")}, "One picture leaves no choice"),
        ({"states": [State()]}, "either"),
        ({"images": "contour-fixed:8", "vary": "gap=30,0"}, "neither open nor closed at gap=0"),
        ({"images": "contour:8", "vary": "line_colour=0,0.46,1"}, "the background's grey"),
        ({"images": "contour-fixed:8", "vary": "alpha=1", "state": State(gap=0)}, "the gap is 0"),
        ({"images": None, "states": twins("contour"), "vary": "gap=0,30"}, "the gap is 0"),
        (
            {"images": None, "states": twins("svrt-1") + twins("svrt-4"), "vary": "alpha=1"},
            "its own",
        ),
    ],
)
def test_a_refusal_leaves_nothing(photos, tmp_path, options, complaint):
    with pytest.raises(PerturberError, match=complaint):
        Built.of("recognition", tmp_path / "out", **{"images": photos, "vary": "hue=0,9"} | options)
    assert not (tmp_path / "out").exists()


def test_a_key_is_never_overwritten(recognition, photos):
    with pytest.raises(PerturberError, match="not empty"):
        Built.of("recognition", recognition.folder, images=photos, vary="alpha=1")


def test_a_page_over_the_limit_is_refused(photos, tmp_path, monkeypatch):
    monkeypatch.setattr("perturber.people.pictures.MOST_BYTES", 1000)
    with pytest.raises(PerturberError, match="Take fewer trials"):
        Built.of("recognition", tmp_path, images=photos, vary="alpha=1")


@pytest.mark.parametrize("kind", KINDS)
def test_the_commands_defaults_are_those_that_act(kind):
    options = inspect.signature(typer.main.get_command(commands).commands[kind].callback).parameters
    for name, field in KINDS[kind].model_fields.items():
        if not field.is_required() and name not in ("state", "states"):
            assert options[name].default == field.default, name


def test_contours_keep_their_answers_back_unless_there_is_feedback(contours, run, tmp_path):
    assert_keeps_its_answers_back(contours)
    options = (
        "--trials=2",
        "--practice=0",
        "--condition=White",
        "--no-confidence",
        "--duration=50",
        "-o",
    )
    assert run("experiment", "contours", *options, tmp_path)[0] == 0
    built = Built(tmp_path)
    rights = [trial.right for trial in built.design.trials_of(1)]
    assert [trial["right"] for trial in built.public["lists"][0][0]["trials"]] == rights
    assert not built.public["asks_confidence"]
    assert [(its.name, its.published) for its in built.design.conditions] == [("white", None)]
    assert (
        "Did you mean 'white'"
        in run("experiment", "contours", "--condition=wite", "-o", tmp_path / "no")[2]
    )


def test_a_trial_has_one_closed_contour_and_an_open_one_of_another_pair(contours):
    seeds = []
    for trial in contours.design.trials_of(1):
        closed, opened = (int(text.split()[-1]) for text in trial.about)
        seeds += closed, opened
        for place, name in enumerate(() if trial.is_catch else trial.shown):
            seed = closed if place == trial.right else opened
            drawn = draw(seed, place == trial.right, sampled(seed, trial.condition))
            assert np.array_equal(contours.pixels(name), drawn)
    assert len({*seeds}) == len(seeds) == 40


def test_contours_balance_their_blocks_and_intervals(contours):
    orders = [[block.name for block in blocks[1:]] for blocks in contours.design.lists]
    assert orders == [["standard", "white"], ["white", "standard"]] * 2
    for number in range(1, 5):
        counts = Counter((trial.condition, trial.right) for trial in contours.tests(number))
        assert [*counts.values()] == [4] * 4


def responses(model, built, trial, names):
    layer, channel = trial.about[0].split(":")
    images = torch.from_numpy(np.stack([built.pixels(name) for name in names])) / 255
    with torch.no_grad():
        maps = model.network[: int(layer) + 1]((images.permute(0, 3, 1, 2) - 0.5) / 0.2)
    return maps[:, int(channel)].mean((1, 2))


def test_the_key_agrees_with_the_neuron_on_the_pages_pixels(explanation, eight_neurons):
    for number in range(1, 7):
        for trial in explanation.tests(number):
            assert responses(eight_neurons, explanation, trial, trial.shown).argmax() == trial.right
            if trial.weak:
                strong, weak = (
                    responses(eight_neurons, explanation, trial, its)
                    for its in (trial.strong, trial.weak)
                )
                assert strong.min() > weak.max()


def test_explanations_keep_their_answers_back(explanation):
    assert_keeps_its_answers_back(explanation)
    trials = [t for number in range(1, 7) for t in explanation.design.trials_of(number)]
    references = {name for t in trials for name in (*t.strong, *t.weak)}
    assert not references & {name for t in trials if not t.is_catch for name in t.shown}
    assert {trial.right for number in range(1, 7) for trial in explanation.tests(number)} == {0, 1}


def test_a_catch_trials_right_picture_is_a_strong_reference(explanation):
    for blocks in explanation.design.lists:
        for block in (block for block in blocks if not block.is_practice):
            catches = [trial for trial in block.trials if trial.is_catch]
            assert len(catches) == 2
            for trial in catches:
                assert [name in trial.strong for name in trial.shown].index(True) == trial.right
                assert trial.shown[1 - trial.right] not in trial.strong


def test_neurons_meet_each_condition_equally_with_other_photos_each_time(explanation):
    lists = [explanation.tests(number) for number in range(1, 7)]
    assert len({tuple(trial.condition for trial in trials) for trials in lists}) == 6
    assert all(len({trial.about[0] for trial in trials}) == 3 for trials in lists)
    trials = [trial for its in lists for trial in its]
    assert [*Counter((t.about[0], t.condition) for t in trials).values()] == [2] * 9
    queries = [(t.about[0], name) for t in trials for name in t.about[1:]]
    natural = [(t.about[0], n) for t in trials if t.condition == "natural" for n in t.strong]
    assert len({*queries}) == len(queries)
    assert len({*natural}) == len(natural) == 12
    assert {len(t.strong) for t in trials if t.condition == "none"} == {0}
    practice = [t for b in explanation.design.lists[0] if b.is_practice for t in b.trials]
    assert len(practice) == 3
    assert not {t.about[0] for t in practice} & {t.about[0] for t in trials}


def test_a_copy_of_a_reference_is_no_query(patches, eight_neurons, tmp_path):
    for name in "abc":
        shutil.copytree(patches, tmp_path / "in" / name)
    options = {"count": 1, "conditions": "natural", "participants": 1, "references": 4}
    built = Built.of(
        "prediction", tmp_path / "out", images=tmp_path / "in", model=eight_neurons, **options
    )
    for trial in built.tests(1):
        assert len({*trial.shown, *trial.strong, *trial.weak}) == 10


def test_a_neuron_that_ignores_the_photos_is_refused_or_replaced(patches, eight_neurons, tmp_path):
    network = perturber.wrap(eight_neurons.network, mean=0.5, std=0.2, labels=["a", "b", "c"])
    network.network[2].weight.data[:5] = 0
    options = {"images": patches, "model": network, "conditions": "none", "participants": 1}
    options |= {"references": 2, "seed": 0}
    with pytest.raises(PerturberError, match="2:0 responds alike"):
        Built.of("prediction", tmp_path, neurons="2:0", **options)
    with pytest.raises(PerturberError, match="Too few usable neurons"):
        Built.of("prediction", tmp_path, count=3, **options)
    built = Built.of("prediction", tmp_path, count=2, **options)
    assert {trial.about[0] for trial in built.tests(1)} < {"2:5", "2:6", "2:7"}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({}, "needs 120 photos, and .* has 64"),
        ({"count": 2}, "3 conditions need 3 neurons"),
        ({"conditions": ["synthetic"]}, "visualisations, natural or none"),
        ({"neurons": ["2:8"]}, "channels 0 to 7"),
        ({"layers": ["mixed4a"]}, "indexed for these layers"),
    ],
)
def test_what_a_test_of_explanations_refuses(patches, eight_neurons, tmp_path, options, complaint):
    with pytest.raises(PerturberError, match=complaint):
        Built.of("prediction", tmp_path, images=patches, model=eight_neurons, **options)


def test_the_command_takes_a_users_model_and_named_neurons(patches, run, tmp_path):
    (tmp_path / "mine.py").write_text("from tests.tiny_models import colour_model")
    options = ["--images", patches, "--model", f"{tmp_path / 'mine.py'}:colour_model"]
    options += ["--neuron=same:1", "--condition=natural", "--participants=2", "--references=3"]
    status, output, errors = run("experiment", "prediction", *options, "-o", tmp_path / "out")
    assert status == 0, errors
    assert "9 trials for each participant" in output
    built = Built(tmp_path / "out")
    for trial in (*built.tests(1), *built.tests(2)):
        assert np.argmax([built.pixels(name)[..., 1].mean() for name in trial.shown]) == trial.right
