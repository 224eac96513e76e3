"""A score for each of a frame's values, by any of the methods."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from perturber.errors import PerturberError, first_line, note
from perturber.explain.attribution.grad_cam import grad_cam
from perturber.explain.attribution.methods import Method, Pooling
from perturber.explain.attribution.propagation import propagate
from perturber.explain.attribution.rules import AlphaBeta, Deconvolution, Epsilon, Rule
from perturber.explain.attribution.unblocking import Unblocking
from perturber.nets.classifier import LOGITS, Classifier, as_batch
from perturber.nets.runner import respond_eagerly
from perturber.tasks import BinaryClassification, NotANumber
from perturber.torch_modes import without_tf32


class Target(NamedTuple):
    """A neuron's mean response or, in the layer `logits`, a class's score: by default the top."""

    layer: str = LOGITS
    channel: int | None = None

    def name_in(self, model: Classifier) -> str:
        assert self.channel is not None
        return (
            model.labels[self.channel] if self.layer == LOGITS else f"{self.layer}:{self.channel}"
        )


class Attribution(NamedTuple):
    scores: np.ndarray  # H x W x 3 and signed.
    target: Target
    value: float  # The logit, or the response.
    cam_layer: str | None = None
    is_log_odds: bool = False  # The class has no logit of its own.

    @property
    def is_blank(self) -> bool:
        return not self.scores.any()

    def caption(self, model: Classifier) -> str:
        kind = "logit" if self.target.layer == LOGITS else "mean response"
        kind = "log-odds" if self.is_log_odds else kind
        place = f", at {self.cam_layer}" if self.cam_layer else ""
        blank = ""
        if not self.scores.sum(-1).any():
            blank = ": every score is zero" if self.is_blank else ": the channels sum to zero"
        return f"{self.target.name_in(model)}, {kind} {self.value:.2f}{place}{blank}"


@torch.enable_grad()
@without_tf32()
def attribute(model: Classifier, pixels: np.ndarray, method: Method, target: Target) -> Attribution:
    """A blank map gets a note, and one that is not a number is refused.

    The model's weights must be frozen. Other threads may use it meanwhile.
    """
    model.check_has_gradient("Attribution")
    images = torch.from_numpy(as_batch(pixels)).to(model.device, memory_format=model.layout)
    if target == Target() and model.task.kind == "mask":
        target = Target(channel=_largest_object(model, pixels))
    images.requires_grad_()

    def respond(images: Tensor) -> Tensor:
        nonlocal target
        with Unblocking():
            maps = model.up_to(images, target.layer)[0]
        if target.layer == LOGITS and not maps.max().isfinite():
            raise NotANumber(model.name)
        if target.channel is None:
            target = target._replace(channel=int(maps.argmax()))
        elif not 0 <= target.channel < len(maps):
            raise PerturberError(
                f"{target.layer} has channels 0 to {len(maps) - 1}, not {target.channel}."
            )
        return (maps if log_odds is None else maps.flip(0))[target.channel]

    cam_layer = None
    try:
        target, log_odds = _without_own_logit(model, images, target)
        sign = 1 if log_odds is None else -1
        if method.name == "gradient":
            response = respond(images)
            (scores,) = torch.autograd.grad(sign * response.mean(), images)
        elif method.name == "grad-cam":
            response, cam, cam_layer = grad_cam(model, images, respond, target.layer)
            scores = sign * cam.expand_as(images) / 3
        else:
            response, scores = propagate(model, images, respond, _rule_of(method), sign < 0)
    except RuntimeError as error:  # A user's network may leave torch on the way.
        raise PerturberError(
            f"The score of {model.name} cannot be traced back: {first_line(error)}."
        ) from error
    as_frame = np.ascontiguousarray(scores[0].detach().permute(1, 2, 0).cpu())
    value = float(response.detach().mean()) if log_odds is None else log_odds
    found = Attribution(as_frame, target, value, cam_layer, log_odds is not None)
    what = f"The {method.name} map of {model.name} for {target.name_in(model)}"
    if not (math.isfinite(found.value) and np.isfinite(as_frame).all()):
        raise PerturberError(f"{what} is not a number on this frame.")
    if found.is_blank:
        advice = " If that logit is a constant, explain another class."
        is_zero_logit = target.layer == LOGITS and found.value == 0
        note(f"{what} is blank: every score is zero.{advice if is_zero_logit else ''}")
    return found


def _largest_object(model: Classifier, pixels: np.ndarray) -> int | None:
    """The class on top of a mask's list. Its highest logit is mostly the background's."""
    top = respond_eagerly(model, pixels).answer.top(1)
    return top[0].index if top else None


def _without_own_logit(
    model: Classifier, images: Tensor, target: Target
) -> tuple[Target, float | None]:
    """The target with its log-odds, if it is the "no" of one logit z or the constant of (0, z).

    All that speaks for it is then what speaks against z.
    """
    if target.layer != LOGITS or len(model.labels) != 2 or target.channel not in (None, 0, 1):
        return target, None
    if model.task.kind == "labels":  # One says nothing of the other.
        return target, None
    with Unblocking():
        logits = model.up_to(images, LOGITS).flatten()
    channel = int(logits.argmax()) if target.channel is None else target.channel
    target, own, other = Target(LOGITS, channel), logits[channel], logits[1 - channel]
    if isinstance(model.task, BinaryClassification):
        return target, None if channel else -other.item()

    def moves(logit: Tensor) -> bool:
        return bool(torch.autograd.grad(logit, images, retain_graph=True)[0].any())

    return target, (own - other).item() if not moves(own) and moves(other) else None


def pooled(scores: np.ndarray, pooling: Pooling) -> np.ndarray:
    """One score a pixel, still signed."""
    if pooling == "l2":
        return np.linalg.norm(scores, axis=-1)
    return scores.sum(-1) * (-1 if pooling == "negative-sum" else 1)


def _rule_of(method: Method) -> Rule:
    if method.epsilon is not None:
        return Epsilon(method.epsilon)
    return Deconvolution() if method.beta is None else AlphaBeta(method.beta)
