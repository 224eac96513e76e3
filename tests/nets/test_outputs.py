"""Finding a network's scores, refusing what is none, and keeping a sure model's gradient."""

from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from torch import nn
from torch.nn import functional

import perturber
from perturber import PerturberError, State
from perturber.attacks.frame_attack import Attack, Goal
from perturber.explain.attribution.methods import METHODS
from perturber.explain.attribution.scores import Target, attribute
from perturber.nets.classifier import as_batch
from perturber.nets.runner import Runner
from tests import torchscript

FRAME = perturber.render(State())
IMAGES = torch.from_numpy(as_batch(FRAME))
Named = namedtuple("Named", "side logits")


class Net(nn.Module):
    """`finish` gets its two logits, those of a second head, and its features."""

    def __init__(self, finish=lambda z, side, features: z, lead=0.0):
        super().__init__()
        torch.manual_seed(0)
        self.body, self.finish = nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.ReLU()), finish
        self.side, self.head = nn.Linear(4, 2), nn.Linear(4, 2)
        self.head.bias.data[1] += lead

    def forward(self, images):
        features = self.body(images).mean((2, 3))
        return self.finish(self.head(features), self.side(features), features)


def wrapped(network, **options):
    return perturber.wrap(network, mean=0, std=1, labels=["no", "yes"], **options)


def traced(network):
    return torchscript.trace(network, IMAGES)


@pytest.mark.parametrize(
    ("finish", "output"),
    [
        (lambda z, side, f: (z, f), None),
        (lambda z, side, f: (f, z), None),
        (lambda z, side, f: [z.argmax(1), [f], z[..., None, None]], None),
        (lambda z, side, f: (z, z.softmax(1)), None),
        (lambda z, side, f: (z, f.sigmoid()), None),
        (lambda z, side, f: {"embedding": side, "out": z}, None),
        (lambda z, side, f: {"aux": side, "logits": z}, None),
        (lambda z, side, f: Named(side, z), None),
        (lambda z, side, f: SimpleNamespace(logits=z), None),
        (lambda z, side, f: (side, z), 1),
        (lambda z, side, f: {"aux": side, "heads": {"main": z}}, "heads.main"),
    ],
)
def test_the_scores_are_found_or_chosen(finish, output):
    assert torch.equal(wrapped(Net(finish), output=output)(IMAGES), Net()(IMAGES))


@pytest.mark.parametrize(
    ("finish", "output", "message"),
    [
        (lambda z, side, f: (side, z), None, "could be 0 or 1. Choose with output=1"),
        (lambda z, side, f: {"aux": side, "out": z}, None, 'output="out"'),
        (lambda z, side, f: (side, z), 2, "no output 2"),
        (lambda z, side, f: (f, f), None, r"several outputs.*as \(2, 2\)"),
        (lambda z, side, f: [{"boxes": side, "scores": row} for row in z], None, "a detector"),
        (lambda z, side, f: {"logits": z[:, None], "pred_boxes": f}, None, "a detector"),
        (lambda z, side, f: {"last_hidden_state": f, "pooler_output": z}, None, "set task to"),
        (lambda z, side, f: z[..., None, None].expand(-1, -1, 4, 4), None, "set task to"),
    ],
)
def test_other_outputs_are_refused_with_the_cause(finish, output, message):
    with pytest.raises(PerturberError, match=message):
        wrapped(Net(finish), output=output)


@pytest.mark.parametrize("prepare", [lambda network: network, traced], ids=["eager", "script"])
@pytest.mark.parametrize(
    "finish",
    [
        lambda z, side, f: z.sigmoid(),
        lambda z, side, f: (z.sigmoid_(), f.relu()),
        lambda z, side, f: 1 / (1 + torch.exp(-z)),
        lambda z, side, f: functional.logsigmoid(z),
        lambda z, side, f: (z.sigmoid() + side.sigmoid()) / 2,
        lambda z, side, f: torch.stack([z, side], 1).sigmoid().amax(1).clamp(1e-4, 1 - 1e-4),
        lambda z, side, f: torch.stack([1 - side[:, 0].sigmoid(), z[:, 1].sigmoid()], 1),
    ],
)
def test_independent_scores_are_refused(finish, prepare):
    with pytest.raises(PerturberError, match="sigmoid, so its scores are independent"):
        wrapped(prepare(Net(finish, lead=3)))


@pytest.mark.parametrize(
    "pack",
    [
        lambda z, side, f: f.softmax(1)[:, :2],
        lambda z, side, f: torch.stack([f.softmax(1)[:, :2].sum(1), f.softmax(1)[:, 2]], 1),
        lambda z, side, f: 100 * z.softmax(1),
        lambda z, side, f: z.softmax(1) + side.softmax(1),
    ],
)
def test_probabilities_that_do_not_sum_to_one_get_no_second_softmax(pack):
    with pytest.raises(PerturberError, match="do not sum to one"):
        wrapped(Net(pack))


def test_those_that_cannot_be_traced_get_a_note_and_their_logarithms_are_logits(caplog):
    wrapped(Net(lambda z, side, f: f.softmax(1)[:, :2].log()))
    assert not caplog.text
    wrapped(Net(lambda z, side, f: z.softmax(1) @ (torch.eye(2) / 2)))
    assert "are read as logits" in caplog.text


def test_a_sigmoid_before_the_last_layer_is_no_cause():
    for finish in (
        lambda z, side, f: functional.linear(z.sigmoid(), torch.eye(2) / 2),
        lambda z, side, f: z.abs() * side.sigmoid(),
        lambda z, side, f: 30 * z.sigmoid(),
        lambda z, side, f: z * torch.tensor([0, 1]) - torch.tensor([0, 20]),
    ):
        assert torch.equal(wrapped(Net(finish))(IMAGES), Net(finish)(IMAGES))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("config", SimpleNamespace(problem_type="multi_label_classification")),
        ("hparams", {"multilabel": True}),
        ("is_multi_label", True),
        ("criterion", nn.MultiLabelSoftMarginLoss()),
    ],
)
def test_a_model_that_calls_itself_multi_label_is_refused(name, value):
    setattr(network := Net(), name, value)
    with pytest.raises(PerturberError, match="is a multi-label model, by"):
        wrapped(nn.Sequential(network))


@pytest.mark.parametrize(
    "name",
    [
        "vit_base_patch32_clip_224.openai",
        "resnet50_clip",
        "convnext_base.clip_laion2b",
        "vit_small_patch14_dinov2",
        "resmlp_12_224.fb_dino",
    ],
)
def test_timms_encoders_give_an_embedding_and_never_classes(name, monkeypatch):
    def tiny(_name, pretrained, num_classes=1000):
        head = nn.Linear(4, num_classes) if num_classes else nn.Identity()
        network = nn.Sequential(nn.Conv2d(3, 4, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten(), head)
        network.pretrained_cfg = timm.get_pretrained_cfg(name).to_dict()
        return network

    monkeypatch.setattr(timm, "create_model", tiny)
    model = perturber.load_model(f"timm/{name}")
    assert model.task.kind == "embedding"
    assert (model.width == 4) == name.endswith("fb_dino")  # Its head would be random.


def two_way(z, side, features):
    p = (z[:, 1] - z[:, 0]).sigmoid()
    return torch.stack([1 - p, p], dim=1)


ENDINGS = {
    "softmax": lambda z, side, f: z.softmax(1),
    "module": lambda z, side, f: nn.Softmax(dim=-1)(z),
    "reshaped": lambda z, side, f: (f, z[..., None, None].softmax(1), f.softmax(1)),
    "log": lambda z, side, f: functional.log_softmax(z, 1),
    "log of": lambda z, side, f: torch.log(z.softmax(1) + 1e-8),
    "exp of": lambda z, side, f: z.log_softmax(1).exp(),
    "two-way": two_way,
}


@pytest.mark.parametrize("ending", [*ENDINGS, "script"])
def test_a_sure_model_has_the_gradients_of_its_logits(ending):
    network = Net(ENDINGS.get(ending, ENDINGS["softmax"]), lead=200)
    models = wrapped(traced(network) if ending == "script" else network), wrapped(Net(lead=200))
    model, bare = (one.requires_grad_(False) for one in models)
    with torch.inference_mode():
        assert torch.allclose(model(IMAGES), bare(IMAGES).log_softmax(1), atol=1e-3)

    def slope(one):
        logits = one(images := IMAGES.clone().requires_grad_())
        loss = one.task.loss(logits, [one.labels.one(1)])
        return torch.autograd.grad(loss.sum(), images)[0]

    assert slope(bare).any() and torch.allclose(slope(model), slope(bare), atol=1e-9)
    ours, theirs = (attribute(one, FRAME, METHODS["gradient"], Target()) for one in (model, bare))
    assert ours.scores.any()
    assert ending == "two-way" or np.allclose(ours.scores, theirs.scores, atol=1e-9)


def test_a_sure_model_is_attacked_explained_and_exported_as_its_logits_are():
    model, bare = wrapped(Net(ENDINGS["softmax"], lead=200)), wrapped(Net(lead=200))
    attacked = [Attack(one, State(), Goal(None, "linf", 8)) for one in (model, bare)]
    assert attacked[0].after_step().state == attacked[1].after_step().state != State()
    rule = METHODS["lrp-eps1"]
    maps = [attribute(m.requires_grad_(False), FRAME, rule, Target()).scores for m in (model, bare)]
    assert maps[0].any() and np.array_equal(*maps)
    runner = Runner(model)
    assert not runner.on_torch and runner(FRAME).answer.logits[0] < -190


def test_an_ensemble_is_not_taken_for_one_of_its_members():
    network = Net(lambda z, side, f: (z.softmax(1) + (z + side / 1e4).softmax(1)) / 2, lead=20)
    assert torch.equal(wrapped(network)(IMAGES), network(IMAGES).log())
