"""Momentum with orthogonalised matrix updates (Muon, Jordan et al. 2024), and Adam for vectors."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from perturber.train.recipe import Recipe


class Muon(torch.optim.Optimizer):
    """Moves a matrix equally far along every direction that its gradient has.

    torch's own works in bfloat16, which most CPUs only emulate. Our matrices have one short side,
    so the exact factor is cheap.
    """

    def __init__(self, matrices: Iterable[nn.Parameter], rate: float) -> None:
        super().__init__(matrices, {"lr": rate, "momentum": 0.9})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                mean = self.state[matrix].setdefault("mean", torch.zeros_like(matrix))
                mean.lerp_(matrix.grad, 1 - group["momentum"])
                ahead = matrix.grad.lerp(mean, group["momentum"])
                matrix.sub_(orthogonalised(ahead), alpha=group["lr"])


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values set to 1, but for those too small to be trusted."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / matrix.norm().clamp_min(1e-20)
    powers, axes = torch.linalg.eigh(matrix @ matrix.T)
    return (axes * (powers.clamp_min(0) + 1e-5).rsqrt() @ axes.T) @ matrix


def optimisers(parameters: list[nn.Parameter], recipe: Recipe) -> list[torch.optim.Optimizer]:
    vectors = [p for p in parameters if p.ndim == 1]
    return [
        Muon([p for p in parameters if p.ndim == 2], recipe.rate),
        torch.optim.Adam(vectors, recipe.vector_rate, betas=(0.9, 0.99), foreach=True),
    ]
