"""Muon (Jordan et al. 2024): momentum, with each matrix's step made nearly orthogonal.

torch.optim.Muon works in bf16 and on one matrix at a time, which is many times slower on a CPU without bf16.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 3  # the usual 5 cost a CPU more time than they gain
ADAM_STEP_SIZE = 0.2  # the root mean square of Adam's steps, which Muon's match so that one rate serves both


def orthogonalise(x: Tensor) -> Tensor:
    """[N, rows, columns] with rows <= columns: push every singular value towards 1."""
    a, b, c = NEWTON_SCHULZ
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[Tensor], rate: Tensor, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": rate, "weight_decay": weight_decay})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for weight in group["params"]:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"]
            direction = weight.grad.lerp(momentum.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
            pair = (weight.T, direction.T) if weight.shape[0] > weight.shape[1] else (weight, direction)
            by_shape[pair[0].shape].append(pair)
        for (_, columns), pairs in by_shape.items():
            steps = orthogonalise(torch.stack([direction for _, direction in pairs]).to(self.dtype))
            kept, size = 1 - group["lr"] * group["weight_decay"], group["lr"] * ADAM_STEP_SIZE * columns**0.5
            for (weight, _), step in zip(pairs, steps, strict=True):
                weight.mul_(kept).addcmul_(step, size, value=-1)
