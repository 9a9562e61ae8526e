"""AdamW, and Muon for the filters if the recipe asks for it."""

from typing import Any

import torch
from torch import nn

from crackdet_ros.training.recipes import Recipe

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """Momentum with every singular value set near 1 (Jordan et al. 2024).

    Weak but steady signals, such as which way a pad is turned, are then learnt as fast as strong
    ones. torch's own takes no convolutions, and works in bf16, which most CPUs lack.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for filters in group["params"]:
                momentum = self.state[filters].setdefault("momentum", torch.zeros_like(filters))
                momentum.lerp_(filters.grad, 1 - _MOMENTUM)
                direction = _orthogonalised(filters.grad.lerp(momentum, _MOMENTUM).flatten(1))
                # This gives steps of Adam's usual size, so one learning rate serves both.
                rate = group["lr"] * 0.2 * max(direction.shape) ** 0.5
                filters.mul_(1 - group["lr"] * group["weight_decay"])
                filters.sub_(direction.reshape(filters.shape), alpha=rate)


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


def make_optimisers(network: nn.Module, recipe: Recipe) -> dict[str, torch.optim.Optimizer]:
    """Return them by their keys in a checkpoint."""
    filters: list[nn.Parameter] = []
    rest: list[nn.Parameter] = []
    for name, parameter in network.named_parameters():
        # The last layer's rows are separate outputs, of quite different sizes.
        suits_muon = recipe.optimiser == "muon" and parameter.ndim == 4 and "head.2" not in name
        (filters if suits_muon else rest).append(parameter)
    adam = torch.optim.AdamW(rest, weight_decay=recipe.weight_decay, fused=True)
    if not filters:
        return {"optimiser": adam}
    return {"optimiser": adam, "muon": Muon(filters, {"weight_decay": recipe.weight_decay})}
