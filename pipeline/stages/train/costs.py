"""What training costs in time: rough figures, for choosing before a run starts."""

import math
from dataclasses import dataclass

from hanying.model.shape import Shape

GPU_SHARE_OF_PEAK = 0.36  # that fixed shapes reach from FULL_WIDTH on; a narrower model reaches less, in proportion
FULL_WIDTH = 512
PLAIN_SLOWDOWN = 1.7  # on a GPU that has enough to do
PLAIN_SECONDS_PER_LAYER = 0.002  # the least that an update takes when Python launches each kernel
COMPILE_SECONDS = 20


@dataclass(frozen=True)
class Machine:
    flops: float  # what CPUs sustain; of GPUs, the sum of their peaks
    on_gpu: bool
    can_compile: bool = False

    @classmethod
    def of_cores(cls, cores: int, precision: str) -> Machine:
        return cls(cores**0.85 * (1.3e11 if precision == "bf16" else 6e10), on_gpu=False)

    @classmethod
    def of_gpus(cls, count: int, peak_flops: float, can_compile: bool) -> Machine:
        """The measured peak is rounded, so that cards of one kind get one answer."""
        return cls(count * 1.5 ** round(math.log(peak_flops, 1.5)), on_gpu=True, can_compile=can_compile)

    def tokens_per_second(self, shape: Shape, passes: int = 1) -> float:
        """At its best."""
        share = GPU_SHARE_OF_PEAK * min(1, shape.width / FULL_WIDTH) if self.on_gpu else 1
        return share * self.flops / (passes * flops_per_token(shape))

    def tokens_in(self, seconds: float, shape: Shape, passes: int) -> float:
        if self.on_gpu:
            seconds = max(seconds / PLAIN_SLOWDOWN, seconds - COMPILE_SECONDS if self.can_compile else 0)
        return seconds * self.tokens_per_second(shape, passes)

    def plain_seconds(self, steps: float, batch_tokens: int, shape: Shape, passes: int) -> float:
        """On a GPU, without compiling."""
        launching = PLAIN_SECONDS_PER_LAYER * (shape.encoder_layers + shape.decoder_layers)
        return steps * max(launching, PLAIN_SLOWDOWN * batch_tokens / self.tokens_per_second(shape, passes))

    def repays_compiling(self, plain_seconds: float) -> bool:
        return self.can_compile and plain_seconds * (1 - 1 / PLAIN_SLOWDOWN) > COMPILE_SECONDS


def flops_per_token(shape: Shape, source_tokens: float = 1) -> float:
    """Six for each weight that a target token and its `source_tokens` pass through, forwards and backwards."""
    square, feed_forward = shape.width**2, 2 * shape.width * shape.feed_forward
    source = shape.encoder_layers * (4 * square + feed_forward) + shape.decoder_layers * 2 * square
    target = shape.decoder_layers * (6 * square + feed_forward) + shape.width * shape.target_vocab
    return 6 * (source * source_tokens + target)
