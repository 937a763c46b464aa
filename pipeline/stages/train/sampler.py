"""The one sampler: which pairs each update gets. It follows from the seed and the position alone."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from hanying.pipeline.stages.train.batches import Pairs


class Sampler:
    """`sources` lie one after another in `pairs`. Each has its size, and how many of its pairs an epoch draws."""

    def __init__(self, pairs: Pairs, sources: Sequence[tuple[int, int]] = ()) -> None:
        self.pairs, self.sources = pairs, sources or [(len(pairs), len(pairs))]
        sizes, drawn = np.transpose(self.sources)
        self.starts = list(accumulate(sizes.tolist(), initial=0))
        self.source_tokens, self.target_tokens = (
            round((np.diff(side.offsets[self.starts]) + sizes) @ (drawn / sizes))
            for side in (pairs.source, pairs.target)
        )

    def __len__(self) -> int:
        """The pairs in an epoch."""
        return sum(drawn for _, drawn in self.sources)

    def epoch(self, seed: int, number: int) -> np.ndarray:
        """Where a weight is no whole number, a source's pairs take turns, so that all are seen equally often."""
        parts = []
        for start, (size, drawn) in zip(self.starts, self.sources, strict=False):
            rounds, rest = divmod(drawn, size)
            parts += [np.arange(start, start + size, dtype=np.uint32)] * rounds
            if rest:
                queue = np.arange(start, start + size, dtype=np.uint32)
                np.random.default_rng([seed, start, size]).shuffle(queue)
                parts.append(np.roll(queue, -number * rest)[:rest])
        order = np.concatenate(parts)
        np.random.default_rng([seed, number]).shuffle(order)
        return order

    def draws(self, tokens: int, seed: int, seen: int) -> Iterator[np.ndarray]:
        """The sentences of each update, without end, starting after `seen` sentences.

        A draw ends at `tokens` target tokens, or at as large a share of the source's, so both sides have a known size.
        """
        epoch, start = divmod(seen, len(self))
        source_weight, usual = self.target_tokens / self.source_tokens, 1 + tokens * len(self) // self.target_tokens
        while True:
            order = self.epoch(seed, epoch)
            while start < len(order):
                window = order[start : start + 3 * usual + 20]
                sources, targets = (side.lengths(window).cumsum() for side in (self.pairs.source, self.pairs.target))
                totals = np.maximum(sources * source_weight, targets)
                # An epoch ends in two halves rather than in a small, noisy update.
                wanted = totals[-1] / 1.9 if tokens < totals[-1] < 1.5 * tokens else tokens
                count = max(1, int(totals.searchsorted(wanted, "right")))
                yield window[:count]
                start += count
            epoch, start = epoch + 1, 0
