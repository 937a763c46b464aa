"""One rank's stream of updates."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor

from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.sampler import Sampler

type Change = Callable[[Pairs, np.random.Generator], Pairs]


class Update(NamedTuple):
    pairs: Pairs  # this rank's
    sentences: int  # of all ranks
    tokens: int  # real target tokens, of all ranks
    seed: int  # for this rank's dropout
    grids: Tensor | None = None  # the pairs in fixed shapes, where those are in use and they fit


def updates(
    sampler: Sampler, tokens: int, seed: int, seen: int, ranks: Ranks, changes: Sequence[Change] = ()
) -> Iterator[Update]:
    """All randomness follows from the seed and the data position, so a resume has no generator state to restore."""
    for draw in sampler.draws(tokens, seed, seen):
        pairs = sampler.pairs.take(draw)
        for number, change in enumerate(changes):
            pairs = change(pairs, np.random.default_rng([seed, seen, number, 2]))  # alike on every rank
        mine = pairs.take(pairs.share(ranks.index, ranks.count)) if ranks.count > 1 else pairs
        random = np.random.default_rng([seed, seen, ranks.index, 1])
        yield Update(mine, len(pairs), pairs.target.tokens, int(random.integers(2**62)))
        seen += len(pairs)
