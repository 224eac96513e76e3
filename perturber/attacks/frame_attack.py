"""Projected gradient descent (Madry et al. 2018) on a frame, one step at a time."""

import copy
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from perturber.attacks import pgd
from perturber.disk import store
from perturber.errors import PerturberError
from perturber.model_set import ModelSet
from perturber.nets.classifier import Classifier, as_batch
from perturber.perturb import overlay
from perturber.pipeline import frame_of
from perturber.placement import placement_of
from perturber.state import State
from perturber.tasks import Answer, Target
from perturber.tasks.regions import Located, Nothing, RegionTask
from perturber.torch_modes import without_tf32
from perturber.truth import NO_TRUTH, known_reference

STEPS_PER_EPS = 8
DEFAULT_EPS = {"linf": 8.0, "l2": 3.0}
_EPS_RANGE = {"linf": (1, 255, "in grey levels"), "l2": (0.01, 400, "on the scale 0 to 1")}


@dataclass(frozen=True)
class Goal:
    """To reach `target`, a name or an index. Without one, to leave the frame's top class.

    With `leave_group`, all that counts as the same object must be left too, such as every cat.
    """

    target: str | int | None
    norm: pgd.Norm
    eps: float
    leave_group: bool = False

    def __post_init__(self) -> None:
        low, high, unit = _EPS_RANGE[self.norm]
        if not low <= self.eps <= high:
            raise PerturberError(
                f"For {self.norm}, ε must be from {low} to {high}, {unit}, not {self.eps:g}."
            )
        if self.leave_group and self.target is not None:
            raise PerturberError("An attack reaches a target or leaves a group, but not both.")


class Attack:
    """The iterate starts at zero and stays in floats. `state` holds it rounded to 8 bits.

    Any overlay that the given state has already is left out, so that ε bounds the whole change.
    """

    def __init__(self, model: Classifier, state: State, goal: Goal) -> None:
        model.check_has_gradient("An attack")
        self.model, self.goal, self._models = model, goal, ModelSet.on_torch([model])
        self.state = state.replace(attack=None, attack_strength=1)
        self.steps, self.stalled = 0, False
        self._clean = frame_of(self.state).pixels
        self.first = self.answer = self._models(self._clean)[0].answer
        # The attack moves nothing, so an answer to this frame is in its place already.
        task, placement = model.task, placement_of(self.state)._replace(move=lambda region: region)
        own = task.placed(unplaced := self.first.about_object(placement), placement)
        self._truth = (truth := self._known_truth()) and task.placed(truth, placement)
        self._group = task.widened(self._truth or own)
        if goal.target is None:
            self._aim = self._group if goal.leave_group else own
        else:
            text = goal.target if isinstance(goal.target, str) else f"#{goal.target}"
            self._aim = task.in_place_of(own, task.target(text), placement)
        # The first answer has an IoU of 1 with itself, however far it lies from the object.
        self._iou, is_own_aim = "IoU", isinstance(unplaced, Located) and self._aim is own
        if isinstance(task, RegionTask) and (is_own_aim or not task.knows_place(placement)):
            self._iou = f"IoU with its first {task.region_noun}"
        images = torch.from_numpy(as_batch(self._clean)).to(model.device)
        self._images = images.contiguous(memory_format=torch.channels_last)
        self.iterate = torch.zeros_like(self._images)

    @property
    def succeeded(self) -> bool:
        """Judged on the 8-bit frame, as it would be exported."""
        return self._meets_goal(self.answer) and not self._meets_goal(self.first)

    @property
    def is_over(self) -> bool:
        """Whether more steps cannot change its verdict."""
        return self.stalled or self._meets_goal(self.answer)

    @property
    def could_leave_group(self) -> bool:
        """Whether it only changed one class of the object for another."""
        within = self.first.is_right(self._group) and self.answer.is_right(self._group)
        return self.succeeded and self.goal.target is None and within

    def after_step(self) -> Self:
        """The attack one step on. This one stays as it is, so that a step can be abandoned."""
        norm, gradient = self.goal.norm, self._gradient()
        eps = self.goal.eps / 255 if norm == "linf" else self.goal.eps
        moved = pgd.step(self.iterate, gradient, norm, eps / STEPS_PER_EPS)
        after = copy.copy(self)
        after.stalled = bool(pgd.is_stalled(gradient))
        after.iterate = pgd.project(moved, self._images, norm, eps)
        levels = after.iterate[0].permute(1, 2, 0).cpu().numpy() * 255
        reference = store.hold(overlay.encode(round_within(levels, norm, self.goal.eps)))
        after.state = self.state.replace(attack=reference)
        after.answer = self._models(frame_of(after.state).pixels)[0].answer
        after.steps += 1
        return after

    def outcome(self) -> str:
        steps = f"{self.steps} step{'s' * (self.steps != 1)}"
        verdict = "Worked" if self.succeeded else "Stalled" if self.stalled else "No success"
        return f"{verdict} after {steps}: {self.described(self.answer)}."

    def described(self, answer: Answer) -> str:
        measured, summary = answer.measured(self._aim), answer.summary(self._aim)
        parts = [str(summary)]
        if "iou" in measured:
            # The IoU is the aim's, and would pass for that of whatever is found in its place.
            aimed = self._aim.classes if isinstance(self._aim, Located) else ()
            is_other = summary.index not in (None, *aimed)
            whose = f"{self._aim.name}'s " if is_other else ""
            parts.append(f"{whose}{self._iou} {measured['iou']:.2f}")
        if "distance" in measured:  # From itself, an embedding lies at a rounding error.
            parts.append(f"distance {round(measured['distance'], 12):.2g}")
        return ", ".join(parts)

    def remark(self) -> str:
        """What the outcome alone would let a reader get wrong, or nothing."""
        if isinstance(self._aim, Nothing) and not self.stalled:
            return (
                "The model found nothing before the attack, so the aim is that it finds anything."
            )
        if self._meets_goal(self.first):
            where = "on top" if self.model.task.ranks_classes else "found"
            how = f"was not {where}" if self.goal.target is None else f"was {where} already"
            return f"Before the attack, {self._aim.name} {how}."
        if not self.succeeded:
            if self.stalled:
                return "The gradient is zero or not a number, so this is no sign of robustness."
            if np.array_equal(frame_of(self.state).pixels, self._clean):
                return "No pixel has changed yet, since each change rounds to zero."
            return ""
        truth, answers = self._truth, (self.first, self.answer)
        was_wrong = truth and not self.first.is_right(truth)
        if truth and was_wrong and self.answer.is_right(truth):
            return "That is the right answer: the model was wrong before the attack."
        if all(answer.is_right(self._group) for answer in answers):
            return f"That is still {self._group.name}, which a sweep of it counts as right."
        if truth and was_wrong:
            return f"The model missed {truth.name} before the attack, too."
        return "" if truth or self.goal.target is not None else NO_TRUTH

    def _known_truth(self) -> Target | None:
        try:
            return known_reference(self.state, self._models).targets[0]
        except PerturberError:
            if self.model.task.needs_clean_frame:  # A photo's label says nothing of its boxes.
                return None
            raise

    def _meets_goal(self, answer: Answer) -> bool:
        return answer.is_right(self._aim) == (self.goal.target is not None)

    @without_tf32()
    def _gradient(self) -> torch.Tensor:
        """The direction that leads towards the goal."""
        with torch.enable_grad():
            images = (self._images + self.iterate).requires_grad_()
            loss = self.model.task.loss(self.model(images), [self._aim])
            gradient = pgd.gradient_of(loss, images)
        return gradient if self.goal.target is None else -gradient


def round_within(levels: np.ndarray, norm: pgd.Norm, eps: float) -> np.ndarray:
    """Whole grey levels near `levels` that still keep the bound, which plain rounding may break."""

    def rounded(scale: float) -> np.ndarray:
        # Halves go away from zero, even when float32 has left them a hair short.
        return np.trunc(levels * np.float32(scale) + np.copysign(np.float32(0.5001), levels))

    def fits(scale: float) -> bool:
        return np.square(rounded(scale)).sum(dtype=np.float64) <= (eps * 255) ** 2

    if norm == "linf":
        return rounded(1).clip(-math.floor(eps), math.floor(eps))
    if fits(1):
        return rounded(1)
    low, high = 0.0, 1.0
    for _ in range(12):
        middle = (low + high) / 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return rounded(low)
