"""Matrix products. On one core and in float32, numpy's library is a third quicker than torch's on some CPUs."""

from typing import Any

import torch
from torch import Tensor, nn

FEWEST_ROWS = 16  # numpy's first copies the whole weight, which so few do not repay


def product(a: Tensor, b: Tensor, transposed: bool = False) -> Tensor:
    """a @ b, or a @ bᵀ, where both have the same leading sizes."""
    if not _suits_numpy(a):
        return a @ (b.mT if transposed else b)
    if torch.is_grad_enabled() and (a.requires_grad or b.requires_grad):
        return _Product.apply(a, b, transposed)
    return _by_numpy(a, b, transposed)


class Linear(nn.Linear):
    """x Wᵀ + b"""

    def forward(self, x: Tensor) -> Tensor:
        if not _suits_numpy(x):
            return super().forward(x)
        x = product(x, self.weight, transposed=True)
        return x if self.bias is None else x + self.bias


def _suits_numpy(a: Tensor) -> bool:
    return (
        a.is_cpu
        and not torch.compiler.is_compiling()
        and a.shape[-2] >= FEWEST_ROWS
        and a.dtype == torch.float32
        and torch.get_num_threads() == 1
        and not torch.is_autocast_enabled("cpu")
    )


def _by_numpy(a: Tensor, b: Tensor, transposed: bool) -> Tensor:
    right = b.numpy(force=True)
    return torch.from_numpy(a.numpy(force=True) @ (right.mT if transposed else right))


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, transposed: bool) -> Tensor:
        ctx.save_for_backward(a, b)
        ctx.transposed = transposed
        return _by_numpy(a, b, transposed)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        (a, b), (gradient,) = ctx.saved_tensors, gradients
        by_b = _by_numpy(gradient.mT, a, False) if ctx.transposed else _by_numpy(a.mT, gradient, False)
        return _by_numpy(gradient, b, not ctx.transposed), by_b, None
