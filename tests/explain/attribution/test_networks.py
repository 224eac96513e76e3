"""The methods on real networks: against Zennit and autograd, and what they refuse."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import timm
import torch
import torchvision
from torch import nn
from zennit import rules
from zennit.attribution import Gradient
from zennit.composites import LayerMapComposite

import perturber
from perturber import PerturberError, State, render
from perturber.explain.attribution.methods import METHODS, Method
from perturber.explain.attribution.scores import Target, attribute
from perturber.nets.architectures.inception import LocalResponseNorm
from perturber.nets.classifier import as_batch
from tests import torchscript

PIXELS = render(State(object="cat", yaw=20))
RULED = [name for name in METHODS if name not in ("gradient", "grad-cam")]


def frozen(model):
    return copy.deepcopy(model).requires_grad_(False)


def wrapped(network, **settings):
    labels = [f"class {number}" for number in range(4)]
    model = perturber.wrap(network.eval(), labels=labels, **{"mean": 0.45, "std": 0.25} | settings)
    return model.requires_grad_(False)


def small(*middle):
    torch.manual_seed(0)
    ends = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 4)]
    return nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.ReLU(), *middle, *ends)


def apart(found, expected):
    expected = expected[0].permute(1, 2, 0).detach().numpy()
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def by_zennit(model, method, index):
    if method.name == "deconvolution":
        layers = [(nn.ReLU, rules.ReLUDeconvNet())]
    else:
        rule = rules.Epsilon(method.epsilon or 0)
        if method.beta is not None:
            rule = rules.AlphaBeta(1 - method.beta, -method.beta, 1e-12, zero_params="bias")
        layers = [((nn.Conv2d, nn.Linear), rule), (nn.ReLU, rules.Pass())]
        layers += [(nn.AdaptiveAvgPool2d, rules.Norm(1e-12))]
    network = copy.deepcopy(model.network).requires_grad_()
    for module in network.modules():
        module.inplace = False
    fed = (torch.from_numpy(as_batch(PIXELS)) - model.mean) / model.std
    chosen = torch.eye(1000)[[index]]
    with Gradient(network, LayerMapComposite([*layers, (LocalResponseNorm, rules.Pass())])) as back:
        if method.name == "deconvolution":
            return back(fed, chosen)[1] / model.std
        return back(fed, lambda logits: logits * chosen)[1]


@pytest.mark.parametrize("name", RULED)
def test_inception_agrees_with_zennit(inception, name):
    found = attribute(frozen(inception), PIXELS, METHODS[name], Target())
    assert apart(found.scores, by_zennit(inception, METHODS[name], found.target.channel)) < 0.02


def test_resnets_deconvolution_agrees_with_zennit(resnet):
    method = METHODS["deconvolution"]
    found = attribute(frozen(resnet), PIXELS, method, Target())
    assert apart(found.scores, by_zennit(resnet, method, found.target.channel)) < 0.02


@pytest.mark.parametrize("name", ["resnet18", "resnet50", "densenet121", "googlenet"])
def test_without_epsilon_lrp_is_input_times_gradient(name):
    """That holds in any network of ReLUs (Ancona et al. 2018). These use theirs twice, in place."""
    torch.manual_seed(0)
    options = {"aux_logits": False, "init_weights": True} if name == "googlenet" else {}
    network = torchvision.models.get_model(name, num_classes=4, **options)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = None
            nn.init.normal_(module.bias, std=0.3)
    network(torch.randn(2, 3, 64, 64))  # Gives the statistics that keep activations in range.
    model, images = wrapped(network), torch.from_numpy(as_batch(PIXELS)).requires_grad_()
    (gradient,) = torch.autograd.grad(model(images)[0, 1], images)
    found = attribute(model, PIXELS, Method("lrp", "", "", epsilon=1e-12), Target(channel=1))
    assert apart(found.scores, gradient * (images - 0.45)) < 0.01


@pytest.mark.parametrize("name", ["lrp-a1b0", "lrp-a2b1"])
def test_alpha_beta_keeps_the_score_of_real_networks(model, name):
    found = attribute(frozen(model), PIXELS, METHODS[name], Target())
    assert found.scores.sum() == pytest.approx(abs(found.value), rel=1e-2)
    assert (found.scores.min() >= 0) == (name == "lrp-a1b0")


def test_relevance_survives_resizing_and_another_channel_order():
    network = small()
    network[0].weight.data[:, 1:] = 0  # It sees its first channel alone, which is blue.
    model = wrapped(network, size=160, channel_order="bgr")
    found = attribute(model, PIXELS, METHODS["lrp-a1b0"], Target())
    assert found.scores.shape == (224, 224, 3)
    assert found.scores[..., 2].sum() == pytest.approx(abs(found.value), rel=1e-3)
    assert not found.scores[..., :2].any()


class Gate(nn.Module):
    def forward(self, x):
        return x * x.mean((2, 3), keepdim=True)


class Doubling(torch.autograd.Function):
    forward = staticmethod(lambda _, x: 2 * x)
    backward = staticmethod(lambda _, signal: 2 * signal)


class Hidden(nn.Module):
    def forward(self, x):
        return Doubling.apply(x)


@pytest.mark.parametrize("name", RULED)
@pytest.mark.parametrize(
    "layer",
    [nn.GroupNorm(2, 4), nn.Sigmoid(), Gate(), Hidden(), nn.ConvTranspose2d(4, 4, 2),
     nn.BatchNorm2d(4, track_running_stats=False), nn.Upsample(scale_factor=2)],
    ids=lambda layer: type(layer).__name__,
)  # fmt: skip
def test_a_layer_without_a_rule_is_refused_by_name(layer, name):
    model = wrapped(small(layer))
    with pytest.raises(PerturberError, match=rf"no rule for \w+ in 2 \({type(layer).__name__}\)"):
        attribute(model, PIXELS, METHODS[name], Target())
    # A neuron before it has no need of it.
    assert attribute(model, PIXELS, METHODS[name], Target("0", 1)).scores.any()


def test_torchscript_is_refused_since_its_layers_cannot_be_seen():
    with pytest.raises(PerturberError, match="no rule for Convolution"):
        attribute(wrapped(torchscript.script(small())), PIXELS, METHODS["lrp-eps1"], Target())


def test_a_transformer_has_a_gradient_and_a_grad_cam():
    torch.manual_seed(0)
    model = wrapped(timm.create_model("vit_tiny_patch16_224", num_classes=4, depth=3))
    with pytest.raises(PerturberError, match=r"blocks\.0\.norm1 \(LayerNorm\)"):
        attribute(model, PIXELS, METHODS["lrp-eps1"], Target())
    assert attribute(model, PIXELS, METHODS["gradient"], Target()).scores.std() > 0
    cam = attribute(model, PIXELS, METHODS["grad-cam"], Target())
    assert cam.cam_layer == "blocks.1"
    assert cam.scores.std() > 0


def test_a_neurons_grad_cam_is_of_the_layer_before(inception):
    model, method = frozen(inception), METHODS["grad-cam"]
    assert attribute(model, PIXELS, method, Target("mixed4d", 40)).cam_layer == "mixed4c"
    with pytest.raises(PerturberError, match="needs a layer with maps before"):
        attribute(model, PIXELS, method, Target("conv2d0", 0))


def test_the_model_stays_as_it_was_even_for_another_thread():
    model = wrapped(small(nn.BatchNorm2d(4), nn.LocalResponseNorm(3), nn.ReLU(inplace=True)))

    def gradient():
        images = torch.from_numpy(as_batch(PIXELS)).requires_grad_()
        return torch.autograd.grad(model(images)[0, 0], images)[0]

    before, digest, meanwhile = gradient(), model.digest(), []
    caller = model.network[0].register_forward_hook(lambda *_: interrupt())

    def interrupt():
        caller.remove()
        with ThreadPoolExecutor(1) as other:
            meanwhile.append(other.submit(gradient).result())

    for name in (*RULED, "gradient", "grad-cam"):
        attribute(model, PIXELS, METHODS[name], Target())
    assert torch.equal(meanwhile[0], before)
    assert torch.equal(gradient(), before)
    assert model.digest() == digest
    assert not any(part._forward_hooks or part._forward_pre_hooks for part in model.modules())


class Staged(nn.Module):
    """One function, written in several ways."""

    def __init__(self, way):
        super().__init__()
        torch.manual_seed(0)
        self.way, self.conv, self.bn = way, nn.Conv2d(3, 6, 8, 8), nn.BatchNorm2d(6)
        self.mix, self.fc = nn.Conv2d(6, 6, 1), nn.Linear(6, 4)
        nn.init.normal_(self.bn.weight)
        nn.init.normal_(self.bn.bias, std=0.3)

    def forward(self, x):
        if self.way == "normalising":
            x = (x - 0.45) / 0.25
        with torch.set_grad_enabled(self.way != "no_grad"):
            if self.way == "joined":
                parts = zip(
                    self.conv.weight.split([1, 2, 3]), self.conv.bias.split([1, 2, 3]), strict=True
                )
                a, b, c = (torch.conv2d(x, *part, 8) for part in parts)
                x = torch.cat([a, torch.cat((b, c), dim=-3)], 1)
            else:
                x = self.conv(x)
            x = self.bn(x).relu()
        branch = {"detach": x.detach(), "data": x.data}.get(self.way, x)
        return self.fc((self.mix(branch) + x).relu().mean((2, 3)))


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("way", ["normalising", "joined", "no_grad", "detach", "data"])
def test_the_way_a_network_is_written_changes_no_score(way, name):
    own = {"mean": 0, "std": 1} if way == "normalising" else {}
    found, plain = (
        attribute(model, PIXELS, METHODS[name], Target()).scores
        for model in (wrapped(Staged(way), **own), wrapped(Staged("plain")))
    )
    assert np.abs(found - plain).max() < 1e-3 * np.abs(plain).max()


def test_a_network_that_leaves_torch_is_refused():
    network = small()
    network[1].register_forward_hook(lambda *seen: torch.tensor(seen[2].tolist()))
    for method in METHODS.values():
        with pytest.raises(PerturberError, match="cannot be traced back"):
            attribute(wrapped(network), PIXELS, method, Target())
