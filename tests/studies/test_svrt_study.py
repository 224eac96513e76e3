"""The SVRT study, on a network that is small enough to train in a moment."""

import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import perturber
from perturber import PerturberError, State
from perturber.datasets.stimuli import TRAINING_SEEDS
from perturber.stimuli import svrt
from perturber.studies.experiments import svrt as study_module
from perturber.train.trainer import Trainer

QUICK = {"problems": "1,4", "examples": 16, "epochs": 4, "pairs": 6}


@pytest.fixture
def models():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 4, 8, 8), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten()
    return {
        "net": perturber.wrap(
            nn.Sequential(*layers, nn.Linear(16, 3)), mean=0.5, std=0.5, labels=[*"abc"]
        )
    }


def test_each_figure_is_that_of_the_saved_model_on_unseen_images(models, tmp_path, monkeypatch):
    for problem in (1, 4):
        for kind in (0, 1):
            (folder := tmp_path / "theirs" / str(problem) / str(kind)).mkdir(parents=True)
            for seed in range(90, 93):
                Image.fromarray(svrt.draw(problem, seed, kind, 128)).save(folder / f"{seed}.png")
    trained, train = [], study_module.train
    monkeypatch.setattr(
        study_module, "train", lambda *a, **k: (trained.append(a[1].photos.items), train(*a, **k))
    )
    result = perturber.study(
        "svrt", models, output=tmp_path / "out", transfer=tmp_path / "theirs", **QUICK
    )
    for items in trained:
        seeds = {dict(item.view)["stimulus_seed"] for item in items}
        assert len(seeds) == 16 and min(seeds) >= TRAINING_SEEDS
    assert result.table["kind"].tolist() == ["same-different", "spatial"]
    for row in result.table.itertuples():
        (run,) = (tmp_path / "out" / "runs").glob(f"svrt-{row.problem}-*")
        model = perturber.load_model(run)
        for column, seeds in [("accuracy", range(6)), ("transfer", range(90, 93))]:
            right = [
                perturber.predict(model, State(**factors)).label[0] == f"class {kind}"
                for seed in seeds
                for kind in (0, 1)
                for factors in [
                    dict(stimulus=f"svrt-{row.problem}", stimulus_seed=seed, stimulus_class=kind)  # noqa: C408
                ]
            ]
            assert getattr(row, column) == pytest.approx(np.mean(right))


def test_it_resumes_to_the_same_answers_and_repeats_no_finished_run(models, tmp_path, monkeypatch):
    whole = perturber.study("svrt", models, **QUICK).files["trials.csv"]
    steps, learn = [], Trainer.learn

    def stopping_once(trainer, batch):
        steps.append(trainer.step)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return learn(trainer, batch)

    monkeypatch.setattr(Trainer, "learn", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        perturber.study("svrt", models, output=tmp_path, **QUICK)
    resumed = perturber.study("svrt", models, output=tmp_path, **QUICK).files["trials.csv"]
    assert steps == [0, 1, 0, 1, 1] and resumed.equals(whole)

    # Kept answers must not stand in for those of other frames, or of another model of that name.
    noisy = perturber.study("svrt", models, output=tmp_path, state=State(noise=0.3), **QUICK)
    assert len(steps) == 5 and not noisy.files["trials.csv"].equals(whole)
    with torch.no_grad():
        next(models["net"].parameters()).neg_()
    other = perturber.study("svrt", models, output=tmp_path, **QUICK).files["trials.csv"]
    assert len(steps) == 9 and not np.allclose(other["logit_lead"], whole["logit_lead"])

    with pytest.raises(PerturberError, match="not empty"):
        perturber.study("contours", output=tmp_path)
    shutil.rmtree(tmp_path / "runs")
    with pytest.raises(PerturberError, match="not empty"):
        perturber.study("svrt", models, output=tmp_path, **QUICK)


@pytest.mark.parametrize("typed", ["1,3-5", " 1, 3 - 5,", "5 4 3 1 1", [1, 3, 4, 5], "1,3–5"])
def test_a_list_is_read_however_it_is_typed(typed):
    text = study_module.Svrt(problems=typed).problems
    assert study_module._numbers("--problems", text, 1, 23, takes_ranges=True) == [1, 3, 4, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"problems": 24}, "from 1 to 23"),
        ({"problems": "5-3"}, "from 1 to 23"),
        ({"problems": ""}, "from 1 to 23"),
        ({"examples": "28,000"}, "write 1000, not 1,000"),
        ({"examples": "2,500"}, "write 1000, not 1,000"),
        ({"examples": 33}, "Half of the examples"),
        ({"transfer": "nowhere"}, "has no folder 1"),
        ({"state": State(stimulus_seed=3)}, "sets stimulus_seed itself"),
        ({"state": State(truth="dog")}, "takes no truth"),
    ],
)
def test_a_mistake_is_refused_before_any_model_is_loaded(options, message):
    with pytest.raises(PerturberError, match=message):
        perturber.study("svrt", "no-such-model", **options)
