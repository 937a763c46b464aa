"""Cutting sentences into batches, and decoding those side by side."""

import math
import os
from collections.abc import Callable
from itertools import chain

from hanying.model.search import Hypothesis, batches_by_length, source_lengths
from hanying.pipeline.system.hardware import usable_cores
from hanying.pipeline.system.threads import side_by_side

FEWEST_TOKENS_TO_SHARE = 256
WIDTH_WORTH_THREADS = 512


def cpu_workers() -> int:
    """How many batches to decode side by side. A step's products are small, so a core each beats sharing one."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit() and int(asked):
        return int(asked)
    return min(8, usable_cores())


def plan_batches(sources: list[list[int]], beam: int, tokens: int, workers: int) -> list[list[int]]:
    """Batches of indices whose beams hold up to about `tokens` source tokens, and that the workers can share evenly."""
    total = sum(lengths := source_lengths(sources))
    count = workers * math.ceil(beam * total / (tokens * workers))
    return batches_by_length(lengths, max(math.ceil(total / max(1, count)), FEWEST_TOKENS_TO_SHARE // beam))


def run_batches(
    search: Callable[[list[list[int]]], list[list[Hypothesis]]],
    sources: list[list[int]],
    batches: list[list[int]],
    workers: int,
) -> list[list[Hypothesis]]:
    """Search the batches side by side, and put the results in the order of the sources."""
    inputs = ([sources[index] for index in batch] for batch in batches)
    found = side_by_side(search, inputs, workers if len(batches) > 1 else 1)
    results = dict(zip(chain(*batches), chain.from_iterable(found), strict=True))
    return [results[index] for index in range(len(sources))]
