"""Sums the gradient over the ranks, a bucket at a time, while the backward pass goes on.

DistributedDataParallel does this too, but cannot go on after a backward pass that failed, as when memory runs out.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

BUCKET_BYTES = 25 * 2**20


class GradientSum:
    def __init__(self, weights: list[Tensor]) -> None:
        """`weights` come in the order in which their gradients are expected."""
        self.buckets: list[list[Tensor]] = [[]]
        for weight in weights:
            if sum(other.nbytes for other in self.buckets[-1]) >= BUCKET_BYTES:
                self.buckets.append([])
            self.buckets[-1].append(weight)
        self.sent: list[tuple[Tensor, Any]] = []

    @contextmanager
    def overlapping(self) -> Iterator[None]:
        """For an update's last backward pass. What it sends is final, so a second try need not send that again."""
        ready: set[Tensor] = set()

        def send_what_is_ready(weight: Tensor) -> None:
            ready.add(weight)
            while len(self.sent) < len(self.buckets) and ready.issuperset(self.buckets[len(self.sent)]):
                self._send_next()

        with ExitStack() as hooks:
            for bucket in self.buckets:
                for weight in bucket:
                    hooks.enter_context(weight.register_post_accumulate_grad_hook(send_what_is_ready))
            yield

    def finish(self) -> None:
        """Leaves the sums in each weight's `grad`."""
        while len(self.sent) < len(self.buckets):
            self._send_next()
        for bucket, (flat, work) in zip(self.buckets, self.sent, strict=True):
            work.wait()
            for weight, part in zip(bucket, flat.split([weight.numel() for weight in bucket]), strict=True):
                weight.grad = part.view_as(weight)
        self.sent = []

    def _send_next(self) -> None:
        bucket = self.buckets[len(self.sent)]
        flat = torch.cat([(torch.zeros_like(one) if one.grad is None else one.grad).flatten() for one in bucket])
        self.sent.append((flat, dist.all_reduce(flat, async_op=True)))
