"""Dropout. A random number for every value would cost more than the rest of it, so masks are made in cheaper ways."""

from contextvars import ContextVar
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F

STARTS = 2**20  # places where a stretch may begin
INT32 = torch.iinfo(torch.int32)
# Threads that shared torch's generator would take its numbers in a different order each time.
thread_generator: ContextVar[torch.Generator | None] = ContextVar("thread_generator", default=None)


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.compiled_rate = nn.Buffer(torch.tensor(float(rate)), persistent=False)  # can change without compiling anew

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if torch.compiler.is_compiling():
            return x * hashed_mask(x.shape[0], x.shape[1], self.compiled_rate).to(x.dtype)
        if not x.is_cpu:
            return F.dropout(x, self.rate)
        start = int(torch.randint(STARTS, (), generator=thread_generator.get()))
        mask = _long_mask(self.rate, x.dtype, STARTS * (2 + x.numel() // STARTS))
        return x * mask[start : start + x.numel()].view(x.shape)


def hashed_mask(rows: int, columns: int, rate: Tensor) -> Tensor:
    """A random odd number for each row times one for each column overflows into evenly spread bits."""
    seeds = torch.randint(INT32.min, INT32.max, (rows + columns,), dtype=torch.int32, device=rate.device) | 1
    noise = (seeds[:rows, None] * seeds[rows:] >> 16) & 0xFFFF
    return torch.where(noise >= (rate * 2**16).int(), 1 / (1 - rate), 0)


@lru_cache(maxsize=8)
def _long_mask(rate: float, dtype: torch.dtype, length: int) -> Tensor:
    """The same in every process, so that torch's seed alone decides a stretch, and a resumed run repeats it."""
    kept = torch.rand(length, generator=torch.Generator().manual_seed(0)) >= rate
    return kept.to(dtype) / (1 - rate)
