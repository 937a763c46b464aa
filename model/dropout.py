"""Dropout. On a CPU, where random numbers are slow, a mask is a random stretch of one long mask that is drawn once."""

from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

STARTS = 2**20  # places where a stretch may begin


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if not x.is_cpu or torch.compiler.is_compiling():
            return F.dropout(x, self.rate)
        start = int(torch.randint(STARTS, ()))
        mask = _long_mask(self.rate, x.dtype, STARTS * (2 + x.numel() // STARTS))
        return x * mask[start : start + x.numel()].view(x.shape)


@lru_cache(maxsize=8)
def _long_mask(rate: float, dtype: torch.dtype, length: int) -> Tensor:
    """The same in every process, so that torch's seed alone decides a stretch, and a resumed run repeats it."""
    kept = torch.rand(length, generator=torch.Generator().manual_seed(0)) >= rate
    return kept.to(dtype) / (1 - rate)
