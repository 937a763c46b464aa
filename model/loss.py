"""Label-smoothed cross-entropy (section 5.4 of the paper), fused with the generator.

With q the smoothed one-hot target and p = softmax(x Wᵀ), the loss is -Σ q log p, and its gradient by the logits is
p - q. So one softmax gives both, a few rows at a time, and the [T, V] logits never exist whole.
"""

from typing import Any

import torch
from torch import Tensor

from hanying.model.shape import PAD

LOGITS_AT_ONCE = {"cpu": 8_000_000, "cuda": 2**27}  # fewer make thin, slow products; more only take memory
TINY = torch.finfo(torch.float32).tiny


def summed_loss(x: Tensor, weight: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Decoder outputs [T, D], the generator's weight [V, D] and labels [T] -> the loss summed over all but PAD."""
    return _FusedLoss.apply(x, weight, labels, smoothing, torch.is_grad_enabled())


class _FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, labels: Tensor, smoothing: float, with_gradient: bool) -> Tensor:
        if torch.is_autocast_enabled(x.device.type):  # cast once, not for every product
            x, weight = (tensor.to(torch.get_autocast_dtype(x.device.type)) for tensor in (x, weight))
        real = (labels != PAD)[:, None]
        loss = x.new_zeros((), dtype=torch.float32)
        x_gradient, weight_gradient = torch.zeros_like(x), torch.zeros_like(weight, dtype=torch.float32)
        chunks = -(-len(x) * len(weight) // LOGITS_AT_ONCE[x.device.type])
        for rows, wanted, counts, gradient in zip(
            *(t.chunk(chunks) for t in (x, labels[:, None], real, x_gradient)), strict=True
        ):
            logits = (rows @ weight.T).float()
            below_wanted = logits.gather(1, wanted) - logits.mean(dim=1, keepdim=True)  # and so for the mean log p
            p = torch.softmax(logits, dim=1, out=logits)
            p_wanted = p.gather(1, wanted)
            loss -= ((p_wanted.clamp(min=TINY).log() - smoothing * below_wanted) * counts).sum()
            if with_gradient:
                error = p.scatter_(1, wanted, p_wanted - (1 - smoothing)).sub_(smoothing / len(weight)).to(x.dtype)
                gradient.copy_(error @ weight * counts)
                weight_gradient += error.T @ (rows * counts)
        ctx.save_for_backward(x_gradient, weight_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, *scales: Tensor) -> tuple[Tensor | None, ...]:
        x_gradient, weight_gradient = ctx.saved_tensors
        return x_gradient.float() * scales[0], weight_gradient * scales[0], None, None, None
