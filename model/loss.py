"""Label-smoothed cross-entropy (section 5.4 of the paper), fused with the generator.

With q the smoothed one-hot target and p = softmax(x Wᵀ), the loss is -Σ q log p, and its gradient by the logits is
p - q. So one softmax gives both, a few rows at a time, and the [T, V] logits never exist whole. q's even share is the
same for every logit, so its part comes from W's mean, with no pass over them.
"""

from typing import Any

import torch
from torch import Tensor

from hanying.model.shape import PAD

LOGIT_BYTES_AT_ONCE = {"cpu": 16_500_000, "cuda": 2**29}  # fewer make thin, slow products; more only take memory
TINY = torch.finfo(torch.float32).tiny


def summed_loss(x: Tensor, weight: Tensor, labels: Tensor, smoothing: float, consistency: float = 0) -> Tensor:
    """Decoder outputs [T, D], the generator's weight [V, D] and labels [T] -> the loss summed over all but PAD.

    With `consistency`, x has two rows for each label: passes with different dropout, whose losses are averaged (R-Drop;
    Liang et al. 2021). Each is also pulled towards the other's p', by the gradient of consistency * KL(p' ‖ p).
    """
    passes = x.view(len(labels), -1, x.shape[-1])
    return _FusedLoss.apply(passes, weight, labels, smoothing, consistency, torch.is_grad_enabled()) / passes.shape[1]


class _FusedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, labels: Tensor, smoothing: float, consistency: float, with_gradient: bool
    ) -> Tensor:
        counts, mean_weight = (labels != PAD).to(x.dtype)[:, None, None], weight.mean(dim=0)
        x = x * counts
        mean_logits, x_gradient = (x * mean_weight).sum(dim=2), torch.empty_like(x)
        weight_gradient = x.sum(dim=(0, 1)) * (-smoothing / len(weight))
        if torch.is_autocast_enabled(x.device.type):  # cast once, not for every product
            x, weight = (tensor.to(torch.get_autocast_dtype(x.device.type)) for tensor in (x, weight))
        losses = []
        chunks = -(-mean_logits.numel() * len(weight) * x.element_size() // LOGIT_BYTES_AT_ONCE[x.device.type])
        parts = (tensor.chunk(chunks) for tensor in (x, labels, mean_logits, x_gradient))
        for rows, label, mean_logit, gradient in zip(*parts, strict=True):
            logits, wanted = rows @ weight.T, (torch.arange(len(rows), device=x.device), slice(None), label)
            if logits.dtype == torch.float16:  # unlike bf16, it would round small probabilities to zero
                logits = logits.float()
            mean_below_wanted = logits[wanted] - mean_logit  # the same holds for log p
            p = torch.softmax(logits, dim=2, out=logits)
            losses.append(smoothing * mean_below_wanted - p[wanted].float().clamp(min=TINY).log())
            if with_gradient:
                if consistency:  # p + consistency * (p - p')
                    gap = p[:, 0] - p[:, 1]
                    p[:, 0].add_(gap, alpha=consistency)
                    p[:, 1].sub_(gap, alpha=consistency)
                p[wanted] -= 1 - smoothing
                error = p.to(x.dtype)
                gradient.copy_(error @ weight)
                weight_gradient = (error.flatten(0, 1).T @ rows.flatten(0, 1)).float().add_(weight_gradient)
        if with_gradient:
            ctx.save_for_backward(x_gradient.sub_(smoothing * mean_weight).mul_(counts), weight_gradient)
        return (torch.cat(losses) * counts[:, 0]).sum()

    @staticmethod
    def backward(ctx: Any, *scales: Tensor) -> tuple[Tensor | None, ...]:
        x_gradient, weight_gradient = ctx.saved_tensors
        return x_gradient * scales[0], weight_gradient * scales[0], None, None, None, None
