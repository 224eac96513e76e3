"""Generated stimuli wherever `--images` is taken."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import perturber
from perturber import PerturberError, State
from perturber.datasets import read_dataset
from perturber.datasets.truths import Truths
from perturber.state import DEFAULT
from perturber.stimuli import contours, svrt
from perturber.train.batches import Batches
from tests.stimuli.observers import loop_finder, untrained

pytestmark = pytest.mark.usefixtures("without_export")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def seeds_of(dataset):
    return [dict(item.view)["stimulus_seed"] for item in dataset.items]


@pytest.mark.parametrize("name", contours.SETS)
def test_each_set_of_contours_has_both_twins_of_its_pairs(name):
    items = read_dataset(f"contour-{name}:4@7").items
    assert [item.name for item in items] == [
        f"{c}/00000{n}" for c in contours.CLASSES for n in (7, 8)
    ]
    for item, (kind, seed) in zip(items, [(0, 7), (0, 8), (1, 7), (1, 8)], strict=True):
        drawn = contours.draw(seed, kind, contours.sampled(seed, name))
        assert item.label == contours.CLASSES[kind]
        assert np.array_equal(item.load().frame(DEFAULT).pixels, drawn)


def test_training_has_one_twin_of_seeds_that_no_test_has():
    training, test = read_dataset("svrt-1:10", for_training=True), read_dataset("svrt-1:100000")
    assert len({*seeds_of(training)}) == 10 and min(seeds_of(training)) > max(seeds_of(test))
    assert [item.label for item in training.items] == ["class 0"] * 5 + ["class 1"] * 5
    assert read_dataset(str(training.path)) == training


@pytest.mark.parametrize("text", ["SVRT-2:1000", " svrt-2 : 1,000 ", "svrt-2:1_000@0"])
def test_it_is_read_as_people_type_it(text):
    assert read_dataset(text) == read_dataset("svrt-2:1000")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("contours", "Did you mean 'contour'"),
        ("svrt-24:10", "no folder, list or set of stimuli"),
        ("contour:", "the count must be"),
        ("contour:0", "from 2 to 100,000"),
        ("contour:1e3", "the count must be"),
        ("contour:2,5", "the count must be"),
        ("contour:1000000", "from 2 to 100,000"),
        ("contour:7", "Half of a set"),
        ("contour:10@999999", "the first seed must be"),
        ("contours/open", "There is no folder or list"),
    ],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(PerturberError, match=cause):
        read_dataset(text)


def test_a_folder_of_that_name_comes_first(tmp_path):
    (tmp_path / "contour").mkdir()
    Image.new("RGB", (8, 8)).save("contour/a.png")
    assert [item.name for item in read_dataset("contour").items] == ["a.png"]


def test_a_stimulus_cannot_replace_the_objects_of_another_set():
    view = read_dataset("dog").items[0].load()
    assert view.state(State(stimulus="contour")).stimulus == "none"
    with pytest.raises(PerturberError, match="each item of a data set has its own"):
        perturber.sweep({"stimulus": ["contour"]}, {"m": untrained(["dog", "cat"])}, images="dog")


def test_a_scan_gives_the_accuracy_that_the_observer_must_have(tmp_path):
    vary = {"line_colour": [0.1, 1], "line_width": [4]}
    result = perturber.scan({"m": loop_finder()}, "contour:12", vary=vary, output="scan")
    # It sees no white line, so it calls all of those open.
    assert result.summary["accuracy"].tolist() == [1, 1, 0.5, 1]
    report = (tmp_path / "scan" / "report.html").read_text("utf-8")
    assert "two twins" in report and "view of a mesh" not in report


def test_a_scan_tries_only_what_acts_and_keeps_the_classes():
    tried = {*perturber.scan({"m": loop_finder()}, "contour:2", quick=True).summary["perturbation"]}
    assert {"fog", "occluder_share"} <= tried and not {"hue", "roll", "saturation"} & tried
    with pytest.raises(PerturberError, match=r"With gap=0 .* since the gap is 0"):
        perturber.scan({"m": loop_finder()}, "contour-fixed:2", only="gap")


@pytest.mark.parametrize("images", ["contour:2", "svrt-1:2"])
def test_a_model_without_the_classes_gets_no_accuracy(images):
    model = untrained([f"class {n}" for n in range(5)])
    for score in (perturber.scan, perturber.evaluate):
        with pytest.raises(PerturberError, match="Its classes are not"):
            score({"m": model}, images)
    unlabelled = perturber.scan({"m": model}, images, only="flip", labels=False)
    assert unlabelled.summary["n"].tolist() == [2, 2]


def test_a_sweep_of_the_gap_leaves_pairs_without_a_class_unscored(tmp_path, run, caplog):
    models, vary = {"m": loop_finder()}, {"gap": [0, 30]}
    with pytest.raises(PerturberError, match="contour-fixed"):
        perturber.sweep(vary, models, images="contour:6")
    perturber.sweep(vary, models, images="contour-fixed:6", output="out")
    correct = pd.read_csv("out/results.csv").groupby("gap")["correct"]
    assert correct.count().tolist() == [0, 6] and correct.mean()[30] == 1
    assert "is not scored where" in caplog.text
    assert run("export", "sweep", "out", "-o", "report.html")[0] == 0
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "100.0%" in report and "one mesh" not in report


def test_copies_go_into_class_folders(run):
    assert run("export", "dataset", "--images=svrt-3:2", "--vary=flip=0", "-o", "out")[0] == 0
    assert np.array_equal(Image.open("out/flip=0/class 1/000000.png"), svrt.draw(3, 0, 1))


def test_an_embedding_does_not_take_a_twin_for_a_neighbour():
    model = perturber.wrap(untrained("abcd").network, mean=0.5, std=0.25, task="embedding")
    dataset = read_dataset("contour:6")
    gallery = Truths.of(dataset, model, DEFAULT).gallery
    assert gallery.neighbours_of(dataset.items[0]).left_out.tolist() == [True, False, False] * 2


def test_a_torch_dataset_labels_the_closed_twin_1_and_a_pair_without_classes_not_at_all():
    vary = {"gap": [0, 30]}
    data = perturber.PerturbedDataset("contour-fixed:2", vary, masks=True)
    assert data.classes == ["open", "closed"]
    assert data.targets == [data[n][1] for n in range(4)] == [-1, 0, -1, 1]
    data = perturber.PerturbedDataset(
        None, {"stimulus_class": [0, 1]} | vary, state=State(stimulus="contour")
    )
    assert (data.classes, data.targets) == (["open", "closed"], [-1, 0, -1, 1])


@pytest.mark.parametrize(("kind", "options"), [("labels", {}), ("robust", {"only": "line_width"})])
def test_fine_tuning_sees_whole_stimuli_with_their_classes(kind, options, monkeypatch):
    seen, sample = [], Batches._sample
    monkeypatch.setattr(Batches, "_sample", lambda *its: seen.append(sample(*its)) or seen[-1])
    model = untrained("abc" if kind == "labels" else contours.CLASSES)
    tuned = perturber.finetune(
        kind, model, "contour:20", "out", steps=2, batch=2, unseen="alpha", **options
    )
    assert tuned.model.labels == ["open", "closed"] and len(tuned.comparison)
    frames = {
        mirrored.tobytes(): seed % 2
        for seed in range(500_000, 500_020)
        for frame in [contours.draw(seed, seed % 2, contours.sampled(seed))]
        for mirrored in (frame, frame[:, ::-1])
    }
    assert seen and all(frames[clean.tobytes()] == label for clean, _, label in seen)
    assert any((clean != shown).any() for clean, shown, _ in seen) == (kind == "robust")


def test_a_study_of_outlines_takes_their_masks_and_classes(tmp_path):
    options = {"images": "contour:6", "frames": 2, "methods": ["gradient"], "output": "out"}
    perturber.study("boundaries", {"m": untrained(contours.CLASSES)}, **options)
    record = json.loads((tmp_path / "out" / "study.json").read_text("utf-8"))
    assert (record["basis"], record["images"], record["frames"]) == ("truth", "contour:6", 2)
