"""One step of fine-tuning, and the state that the next step needs."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from perturber.errors import PerturberError
from perturber.nets.classifier import Classifier
from perturber.train.batches import Batch
from perturber.train.objective import batch_loss
from perturber.train.optimiser import optimisers
from perturber.train.recipe import Recipe
from perturber.train.student import Student
from perturber.train.team import Team


class Trainer:
    def __init__(self, base: Classifier, sample: Tensor, recipe: Recipe, team: Team) -> None:
        self.recipe, self.team, self.step = recipe, team, 0
        self.student = Student(base, sample, recipe).to(team.device)
        self.base = base.requires_grad_(False).to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimisers = optimisers(self.student.trained(), recipe)

    def learn(self, batch: Batch) -> float:
        """Take one step, and return the whole batch's loss."""
        recipe, parameters = self.recipe, self.student.trained()
        batch = batch.to(self.team.device)
        with parametrize.cached(), self.team.mixed_precision():
            losses = batch_loss(self.student.model, self.base, batch, recipe)
        loss = losses.sum() / recipe.batch
        gradients = list(torch.autograd.grad(loss, parameters))
        loss = loss.detach()
        self.team.add_up([loss, *gradients])
        if not loss.isfinite():
            raise PerturberError(f"Training diverged at step {self.step}.")
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient.contiguous()
        torch.nn.utils.clip_grad_norm_(parameters, 1.0)
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * recipe.rate_at(self.step)
            optimiser.step()
        self.step += 1
        return float(loss)

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "changes": {name: c.state_dict() for name, c in self.student.changes.items()},
            "optimisers": [optimiser.state_dict() for optimiser in self.optimisers],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        for name, change in self.student.changes.items():
            change.load_state_dict(state["changes"][name])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
