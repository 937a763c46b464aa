"""Dropout, with masks cut from bulk random bits on the CPU, where torch draws them one number at a time."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEVELS = 2**16


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if not x.is_cpu or torch.compiler.is_compiling():
            return F.dropout(x, self.rate)
        seed = int(torch.randint(2**62, ()))  # so that torch's seed decides the mask
        draws = np.random.SFC64(seed).random_raw(x.numel() // 4 + 1).view(np.uint16)[: x.numel()]
        keep = torch.from_numpy(draws >= round(self.rate * LEVELS)).view(torch.uint8).view(x.shape)
        return x * keep.to(x.dtype).div_(1 - self.rate)
