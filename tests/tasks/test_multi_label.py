"""Independent labels, on networks whose probabilities can be worked out by hand."""

import json

import numpy as np
import pytest
import torch
from scipy.special import expit, logit
from torch import nn

import perturber
from perturber import PerturberError, State
from perturber.attacks.frame_attack import Attack, Goal
from perturber.explain.attribution.methods import METHODS
from perturber.explain.attribution.scores import Target, attribute
from perturber.labels import Labels
from perturber.tasks import NotANumber
from perturber.tasks.multi_label import MultiLabel
from perturber.train.evaluate import evaluate_folder
from perturber.train.figures import notes_on, table
from tests import torchscript
from tests.photo_sets import COLOURS, save, tinted
from tests.tiny_models import MeanColour

TASK = MultiLabel("it", Labels(["beagle", "pug", "tabby", "tench, Tinca tinca"]), 0.3)
GREY = torch.tensor([0.2, 0.5, 0.9]).view(1, 3, 1, 1).expand(1, 3, 224, 224)


def says(*probabilities):
    return TASK.answer(logit(np.array(probabilities, np.float32)))


def labelled(then, labels=COLOURS, **options):
    return perturber.wrap(MeanColour(then), mean=0, std=1, labels=labels, task="labels", **options)


@pytest.mark.parametrize(
    ("text", "right", "score"),
    [
        ("beagle", True, 0.4),
        ("pug", False, 0.2),
        ("any dog", True, 0.4),
        ("pug or tabby", True, 0.9),
        ("beagle, tabby", True, 0.4),
        ("tabby|pug", False, 0.2),
        ("tench, Tinca tinca", False, 0.1),
        ("only tabby; any dog", True, 0.4),
        ("only tabby", False, 0.6),
        ("nothing", False, 0.1),
    ],
)
def test_what_a_truth_asks_for(text, right, score):
    answer, target = says(0.4, 0.2, 0.9, 0.1), TASK.target(text)
    assert answer.is_right(target) == right == (answer.margin(target) > 0)
    assert answer.score(target) == pytest.approx(score, abs=1e-6)


def test_a_change_of_answer_is_any_change_in_the_set():
    both, empty = says(0.4, 0.2, 0.9, 0.1), says(0.1, 0.2, 0.1, 0.1)
    assert says(0.9, 0.1, 0.4, 0.2).is_right(both.as_target())
    for other in (says(0.4, 0.4, 0.9, 0.1), says(0.2, 0.2, 0.9, 0.1), empty):
        assert not other.is_right(both.as_target())
    assert says(0.2, 0.1, 0.2, 0.2).is_right(empty.as_target())
    assert not both.is_right(empty.as_target())
    assert [str(its.summary()) for its in (both, empty)] == ["beagle, tabby", "nothing"]
    # A search for disagreement hands one model's answer to the other by its name.
    assert all(TASK.target(its.as_target().name) == its.as_target() for its in (both, empty))
    with pytest.raises(NotANumber):
        says(0.4, np.nan, 0.9, 0.1).as_target()


def steep(means):
    return 200 * (means - 0.45)


@pytest.mark.parametrize(
    "finish",
    [
        lambda z: z,
        torch.sigmoid,
        torch.sigmoid_,
        lambda z: z[..., None, None].sigmoid(),
        lambda z: z.flip(1).sigmoid()[:, [2, 1, 0]],
        lambda z: torch.stack([z[:, n].sigmoid() for n in range(3)], 1),
    ],
)
def test_a_sure_network_keeps_its_logits_and_their_gradients(finish):
    images = GREY.clone().requires_grad_()
    model = labelled(lambda means: finish(steep(means)))
    logits = model(images)
    assert logits[0].tolist() == pytest.approx([-50, 10, 90], abs=0.01)
    (gradient,) = torch.autograd.grad(model.task.loss(logits, [model.task.target("blue")]), images)
    assert gradient.sum((0, 2, 3)).tolist() == pytest.approx([0, 0, -200], abs=0.1)


def test_torchscript_and_a_mean_of_sigmoids_give_their_own_probabilities():
    traced = torchscript.trace(MeanColour(lambda means: steep(means).sigmoid()), GREY)
    model = perturber.wrap(traced, mean=0, std=1, labels=COLOURS, task="labels")
    assert model(GREY)[0].tolist() == pytest.approx([-50, 10, 90], abs=0.01)
    mixed = labelled(lambda means: (means.sigmoid() + (3 * means).sigmoid()) / 2)
    means = np.array([0.2, 0.5, 0.9])
    assert expit(mixed(GREY)[0].tolist()).tolist() == pytest.approx(
        (expit(means) + expit(3 * means)) / 2, abs=1e-4
    )


@pytest.mark.parametrize(
    ("finish", "message"),
    [
        (lambda z: z.softmax(1), "exclude each other"),
        (lambda z: z.log_softmax(1), "exclude each other"),
        (lambda z: 100 * z.sigmoid(), "no probabilities"),
        (nn.functional.logsigmoid, "no probabilities"),
        (lambda z: z[:, :2], "2 outputs, but 3 labels"),
    ],
)
def test_other_scores_are_refused(finish, message):
    with pytest.raises(PerturberError, match=message):
        labelled(finish)


def test_what_is_multi_label_is_told_its_task(tmp_path):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"problem_type": "multi_label_classification", "labels": COLOURS}))

    def sure_of_one(means):
        return (means + torch.tensor([30, -30, -30])).sigmoid()

    for finish, labels in [(torch.sigmoid, COLOURS), (sure_of_one, COLOURS), (steep, config)]:
        with pytest.raises(PerturberError, match='task="labels"'):
            perturber.wrap(MeanColour(finish), mean=0, std=1, labels=labels)
        assert labelled(finish, labels).labels == [*COLOURS]


def test_attacks_lose_the_object_add_a_label_and_change_the_set():
    means = torch.tensor(perturber.render(State()).mean((0, 1)) / 255).float()
    start = torch.tensor([3, 30, -3])
    model = labelled(lambda now: (300 * (now - means) + start).sigmoid(), ["dog", "grass", "cat"])
    for goal, found in [
        (Goal(None, "linf", 8, leave_group=True), ["grass"]),
        (Goal("cat", "linf", 8), ["dog, grass, cat"]),
        (Goal("only grass, cat", "linf", 8), ["grass, cat"]),
        (Goal(None, "linf", 8), ["grass", "grass, cat", "dog, grass, cat"]),
    ]:
        attack = Attack(model, State(), goal)
        while not attack.is_over and attack.steps < 8:
            attack = attack.after_step()
        assert attack.succeeded
        assert attack.answer.summary().label in found


def test_a_sweep_goes_by_the_threshold(without_export):
    means = torch.tensor(perturber.render(State()).mean((0, 1)) / 255).float()
    model = labelled(lambda now: 40 * (now - means) + 1, ["dog", "grass", "cat"], threshold=0.2)
    values = [1, 0.9, 0.5]
    table = perturber.sweep({"alpha": values}, {"it": model})
    reds = np.array([perturber.render(State(alpha=n))[..., 0].mean() / 255 for n in values])
    expected = expit(40 * (reds - float(means[0])) + 1)
    assert table["tracked_probability"].tolist() == pytest.approx(expected, abs=1e-3)
    assert 0.2 < expected[1] < 0.5
    assert table["tracked_found"].tolist() == [1, 1, 0]


def test_a_scan_carries_the_caution(tmp_path, without_export):
    models = {"eager": labelled(lambda means: means + 5)}
    perturber.scan(models, tinted(tmp_path / "photos", 1), only="flip", output=tmp_path / "scan")
    assert "says yes to everything" in (tmp_path / "scan" / "report.html").read_text("utf-8")


def test_one_of_two_labels_is_explained_by_its_own_logit():
    model = labelled(lambda means: means[:, :2] * torch.tensor([0, 5]), ["a", "b"])
    frame = np.full((224, 224, 3), 51, np.uint8)
    first, second = (
        attribute(model, frame, METHODS["gradient"], Target(channel=n)) for n in (0, 1)
    )
    assert first.is_blank
    assert second.scores.sum((0, 1)).tolist() == pytest.approx([0, 5, 0], abs=0.01)


def test_a_model_that_says_yes_to_everything_does_not_look_perfect(tmp_path):
    for name, colour in zip(COLOURS, ("red", "lime", "blue"), strict=True):
        save(tmp_path / name / "photo.png", colour)
    sound, eager = labelled(steep), labelled(lambda means: means + 5)
    good, bad = evaluate_folder([sound, eager], tmp_path, 0, None)
    assert [its[key]["count"] for its in (good, bad) for key in ("found", "exact_match")] == [
        *(3, 3),
        *(3, 0),
    ]
    assert "says yes to everything" in next(notes_on("it", bad))
    (attacked,) = evaluate_folder([sound], tmp_path, 1, None)
    assert "True labels found under PGD" in table(attacked)
    assert "top" not in (table(attacked) + json.dumps(attacked)).lower().replace(str(tmp_path), "")
