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


def summed_loss(x: Tensor, weight: Tensor, labels: Tensor, smoothing: float, consistency: float = 0) -> Tensor:
    """Decoder outputs [T, D], the generator's weight [V, D] and labels [T] -> the loss summed over all but PAD.

    With `consistency`, x is [T, 2, D]: two passes with different dropout, whose losses are averaged (R-Drop; Liang et
    al. 2021). Each is then also pulled towards the other's p', by the gradient of consistency * KL(p' ‖ p).
    """
    passes = x.view(len(labels), -1, x.shape[-1])
    return _FusedLoss.apply(passes, weight, labels, smoothing, consistency, torch.is_grad_enabled()) / passes.shape[1]


class _FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, labels: Tensor, smoothing: float, consistency: float, with_gradient: bool
    ) -> Tensor:
        if torch.is_autocast_enabled(x.device.type):  # cast once, not for every product
            x, weight = (tensor.to(torch.get_autocast_dtype(x.device.type)) for tensor in (x, weight))
        labels = labels[:, None, None].expand(-1, x.shape[1], 1)
        loss = x.new_zeros((), dtype=torch.float32)
        x_gradient, weight_gradient = torch.zeros_like(x), torch.zeros_like(weight, dtype=torch.float32)
        chunks = -(-labels.numel() * len(weight) // LOGITS_AT_ONCE[x.device.type])
        for rows, wanted, gradient in zip(*(t.chunk(chunks) for t in (x, labels, x_gradient)), strict=True):
            logits, counts = (rows @ weight.T).float(), wanted != PAD
            mean_below_wanted = logits.gather(2, wanted) - logits.mean(dim=2, keepdim=True)  # the same holds for log p
            p = torch.softmax(logits, dim=2, out=logits)
            loss -= ((p.gather(2, wanted).clamp(min=TINY).log() - smoothing * mean_below_wanted) * counts).sum()
            if with_gradient:
                if consistency:
                    p = p.lerp_(p.flip(1), -consistency)  # p + consistency * (p - p')
                error = p.scatter_(2, wanted, p.gather(2, wanted) - (1 - smoothing)).sub_(smoothing / len(weight))
                error = error.to(x.dtype)
                gradient.copy_(error @ weight * counts)
                weight_gradient += error.flatten(0, 1).T @ (rows * counts).flatten(0, 1)
        ctx.save_for_backward(x_gradient, weight_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, *scales: Tensor) -> tuple[Tensor | None, ...]:
        x_gradient, weight_gradient = ctx.saved_tensors
        return x_gradient.float() * scales[0], weight_gradient * scales[0], None, None, None, None
