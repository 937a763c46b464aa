"""Label-smoothed cross-entropy (section 5.4 of the paper), fused with the generator.

With q the smoothed one-hot target and p = softmax(x Wᵀ), the loss is -Σ q log p, and its gradient by the logits is
p - q. So one softmax gives both, a few rows at a time, and the [T, V] logits never exist whole. q's even share is the
same for every logit, so its part comes from W's mean, with no pass over them.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hanying.model.products import product
from hanying.model.shape import PAD

LOGIT_BYTES_AT_ONCE = {"cpu": 30_000_000, "cuda": 2**30}  # fewer make thin, slow products; more only take memory
ROUND_VOCABULARY = {"cpu": 1, "cuda": 64}  # a GPU multiplies other sizes several times slower
TINY = torch.finfo(torch.float32).tiny


class SummedLoss(nn.Module):
    """Decoder outputs [T, D], the generator's weight [V, D] and labels [T] -> the loss summed over all but PAD.

    With `consistency`, x is [2 * T, D]: two passes with different dropout, whose losses are averaged (R-Drop; Liang et
    al. 2021). Each is also pulled towards the other's p', by the gradient of consistency * KL(p' ‖ p).
    """

    def __init__(self, smoothing: float, consistency: float = 0) -> None:
        super().__init__()
        self.with_gradients = LossAndGradients(smoothing, consistency)

    def forward(self, x: Tensor, weight: Tensor, labels: Tensor) -> Tensor:
        passes = x.view(-1, len(labels), x.shape[-1]).transpose(0, 1).contiguous()
        wanted = torch.is_grad_enabled()
        with torch.no_grad():
            loss, *gradients = self.with_gradients(passes.detach(), weight.detach(), labels, wanted)
        return _KnownGradients.apply(passes, weight, loss, *gradients) / passes.shape[1]


class LossAndGradients(nn.Module):
    def __init__(self, smoothing: float, consistency: float) -> None:
        super().__init__()
        self.smoothing, self.consistency = smoothing, consistency

    def forward(self, x: Tensor, weight: Tensor, labels: Tensor, with_gradients: bool) -> tuple[Tensor, Tensor, Tensor]:
        """x is [T, passes, D]. Gives the loss, and its gradients by x and by the weight."""
        smoothing, vocabulary, device = self.smoothing, len(weight), x.device.type
        counts, mean_weight = (labels != PAD).float()[:, None, None], weight.mean(dim=0)
        x = x * counts
        mean_logits, x_gradient = (x * mean_weight).sum(dim=2), torch.empty_like(x)
        weight_gradient = (x.sum(dim=(0, 1)) * (-smoothing / vocabulary)).expand_as(weight)
        if torch.is_autocast_enabled(device):  # cast once, not for every product
            x, weight = (tensor.to(torch.get_autocast_dtype(device)) for tensor in (x, weight))
        if spare := -vocabulary % ROUND_VOCABULARY[device]:
            weight = F.pad(weight, (0, 0, 0, spare))
        losses = []
        chunks = -(-mean_logits.numel() * vocabulary * x.element_size() // LOGIT_BYTES_AT_ONCE[device])
        parts = (tensor.chunk(chunks) for tensor in (x, labels, mean_logits, x_gradient))
        for rows, label, mean_logit, gradient in zip(*parts, strict=True):
            logits = product(rows.flatten(0, 1), weight.T).unflatten(0, rows.shape[:2])
            wanted = (torch.arange(len(rows), device=x.device), slice(None), label)
            if logits.dtype == torch.float16:  # unlike bf16, it would round small probabilities to zero
                logits = logits.float()
            mean_below_wanted = logits[wanted] - mean_logit  # the same holds for log p
            if spare:
                logits[:, :, vocabulary:] = -torch.inf
            p = torch.softmax(logits, dim=2, out=logits)
            losses.append(smoothing * mean_below_wanted - p[wanted].float().clamp(min=TINY).log())
            if with_gradients:
                if self.consistency:  # p + consistency * (p - p')
                    gap = p[:, 0] - p[:, 1]
                    p[:, 0].add_(gap, alpha=self.consistency)
                    p[:, 1].sub_(gap, alpha=self.consistency)
                p[wanted] -= 1 - smoothing
                error = p.to(x.dtype).flatten(0, 1)
                gradient.copy_(product(error, weight).view_as(gradient))
                weight_gradient = product(error.T, rows.flatten(0, 1))[:vocabulary].float().add_(weight_gradient)
        if with_gradients:
            x_gradient.sub_(smoothing * mean_weight).mul_(counts)
        return (torch.cat(losses) * counts[:, 0]).sum(), x_gradient, weight_gradient


class _KnownGradients(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, loss: Tensor, x_gradient: Tensor, weight_gradient: Tensor
    ) -> Tensor:
        ctx.save_for_backward(x_gradient, weight_gradient)
        return loss.clone()

    @staticmethod
    def backward(ctx: Any, *scales: Tensor) -> tuple[Tensor | None, ...]:
        x_gradient, weight_gradient = ctx.saved_tensors
        return x_gradient * scales[0], weight_gradient * scales[0], None, None, None
