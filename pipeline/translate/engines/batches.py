"""Cutting sentences into batches, and decoding those side by side."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain

from hanying.model.search import Hypothesis, batches_by_length, longest_first, source_lengths
from hanying.pipeline.system.hardware import usable_cores

FEWEST_TOKENS_TO_SHARE = 256
FEWEST_ROWS_TO_SHARE = 32  # for each thread; with fewer, they mostly wait for the interpreter's lock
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


def deal_batches(sources: list[list[int]], beam: int, tokens: int, workers: int) -> list[list[int]]:
    """As `plan_batches`, for a decoder that pads nothing: each round's batches are alike, and so end together."""
    total = sum(lengths := source_lengths(sources))
    hands = max(1, min(workers, beam * len(sources) // FEWEST_ROWS_TO_SHARE))
    rounds: list[list[int]] = [[] for _ in range(math.ceil(beam * total / (tokens * hands)))]
    dealt = 0
    for index, length in longest_first(lengths):
        rounds[dealt * len(rounds) // total].append(index)
        dealt += length
    return [indices[hand::hands] for indices in rounds for hand in range(min(hands, len(indices)))]


def run_batches(
    search: Callable[[list[list[int]]], list[list[Hypothesis]]],
    sources: list[list[int]],
    batches: list[list[int]],
    workers: int,
) -> list[list[Hypothesis]]:
    """Search the batches side by side, and put the results in the order of the sources."""
    side_by_side = _threads(workers, os.getpid()).map if workers > 1 and len(batches) > 1 else map
    found = side_by_side(search, ([sources[index] for index in batch] for batch in batches))
    results = dict(zip(chain(*batches), chain.from_iterable(found), strict=True))
    return [results[index] for index in range(len(sources))]


@cache
def _threads(count: int, process: int) -> ThreadPoolExecutor:
    """Kept, since each thread collects kernels and buffers of its own. A forked `process` inherits no threads."""
    return ThreadPoolExecutor(count, "decode")
