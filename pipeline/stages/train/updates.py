"""One rank's stream of updates, ready on its device."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from hanying.pipeline.stages.train.batches import Batch, Pairs, without_loss
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.respelling import Respelling


class Update(NamedTuple):
    batches: list[Batch]  # this rank's
    sentences: int  # of all ranks
    tokens: int  # real target tokens, of all ranks
    seed: int  # for this rank's dropout


def updates(
    corpus: Pairs, tokens: int, seed: int, seen: int, ranks: Ranks, respell: Respelling | None = None
) -> Iterator[Update]:
    """All randomness follows from the seed and the data position, so a resume has no generator state to restore."""

    def prepare(seen: int) -> Iterator[Update]:
        for draw in corpus.draws(tokens, seed, seen):
            pairs, indices = corpus.take(draw), np.arange(len(draw))
            if respell:
                pairs = respell(pairs, np.random.default_rng([seed, seen, 0, 2]))  # alike on every rank
            random = np.random.default_rng([seed, seen, ranks.index, 1])
            parts = pairs.share(indices, ranks.index, ranks.count, ranks.micro_batch_tokens)
            batches = [pairs.batch(part) for part in parts]
            batches = batches or [without_loss(pairs.batch(indices[:1]))]  # an idle rank still joins the gradient sum
            batches = [batch.to(ranks.device) for batch in batches]
            yield Update(batches, len(pairs), pairs.target.tokens, int(random.integers(2**62)))
            seen += len(pairs)

    return prepare(seen) if ranks.device.type == "cpu" else _one_ahead(prepare(seen), ranks)


def _one_ahead(stream: Iterator[Update], ranks: Ranks) -> Iterator[Update]:
    with ThreadPoolExecutor(1, initializer=ranks.select_device) as thread:
        coming = thread.submit(stream.__next__)
        while True:
            ready, coming = coming.result(), thread.submit(stream.__next__)
            yield ready
