"""From the encoded corpus to updates.

An update is a random draw of sentences with a fixed number of tokens, whatever the number of ranks. It is then sorted
by length, dealt to the ranks, and cut into micro-batches that fit in memory.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hanying.model.shape import EOS, SOS
from hanying.model.tokens import Tokens
from hanying.pipeline.stages.encode.corpus import Sentences
from hanying.pipeline.stages.train.packing import fill_rows
from hanying.pipeline.system.arrays import counting_up
from hanying.pipeline.text.languages import Direction, source_and_target

# A CPU compiles a bf16 kernel for each new size of product, which can take longer than running it. So sizes are round.
ROUND_TOKENS, ROUND_GRID = 32, 4
COLUMNS_THAT_DOUBLE_THE_COST = 800  # attention's part of a token's cost grows with its grid's width


class Batch(NamedTuple):
    source: Tokens  # each sentence, then EOS
    target: Tokens  # SOS, then each sentence
    labels: Tensor  # each sentence, then EOS: the target shifted by one

    @classmethod
    def of(cls, source: Tokens, labels: Tokens) -> Batch:
        return cls(source, labels._replace(ids=labels.ids.roll(1).masked_fill_(labels.positions == 0, SOS)), labels.ids)


@dataclass(frozen=True)
class Pairs:
    source: Sentences
    target: Sentences

    @classmethod
    def open(cls, encoded: Path, split: str, lang: Direction) -> Pairs:
        return cls(*(Sentences.open(encoded, split, language) for language in source_and_target(lang)))

    def __len__(self) -> int:
        return len(self.source)

    def take(self, indices: np.ndarray) -> Pairs:
        return Pairs(self.source.take(indices), self.target.take(indices))

    def lengths(self) -> np.ndarray:
        """[2, N], counting each sentence's EOS."""
        return np.diff([self.source.offsets, self.target.offsets]) + 1

    def share(self, rank: int, ranks: int) -> np.ndarray:
        """One rank's sentences, shortest first. A rank may get none."""
        return np.argsort(self.lengths().max(axis=0), kind="stable")[rank::ranks]

    def parts(self, most_tokens: int, workers: int = 1) -> list[Pairs]:
        """Micro-batches of pairs of like length, that cost about the same. Each worker gets equally many."""
        order = self.share(0, 1)
        sources, targets = self.lengths()[:, order]
        longer, tokens = np.maximum(sources, targets), sources + 2 * targets  # the decoder and the loss cost the most
        count = workers * -(-longer.sum() // most_tokens)
        if count <= 1:
            return [self] * count
        ends = np.append(_even_cuts(tokens, count), len(order))
        columns = longer[np.maximum(ends - 1, 0)].repeat(np.diff(ends, prepend=0))
        cuts = _even_cuts(tokens * (1 + columns / COLUMNS_THAT_DOUBLE_THE_COST), count)
        return [self.take(part) for part in np.split(order, cuts) if len(part)]

    def batch(self, device: torch.device | str = "cpu") -> Batch:
        """All pairs, in grids just wide enough, and in lists that leave out the padding."""
        lengths = self.lengths()
        columns = (round_up(int(lengths[0].max()), ROUND_GRID), round_up(int(lengths[1].max()), ROUND_GRID))
        order, per_row = fill_rows(lengths, columns)
        fewest = -(-round_up(lengths.sum(axis=1), ROUND_TOKENS) // columns)
        rows = max(len(per_row), *fewest)
        rows = round_up(rows, ROUND_GRID if rows > 4 * ROUND_GRID else 1)
        sides = []
        for sentences, room in zip((self.source, self.target), columns, strict=True):
            grids = np.zeros((3, rows, room), np.int64)
            cells = lay_out(sentences, order, per_row, grids)
            cells = np.append(cells, np.flatnonzero(grids[2] == 0)[: -len(cells) % ROUND_TOKENS])
            sides.append(whole_grid(_sent(grids, device)).only(_sent(cells, device)))
        return Batch.of(*sides)


def _even_cuts(costs: np.ndarray, count: int) -> np.ndarray:
    return (costs.cumsum() - costs / 2).searchsorted(np.arange(1, count) * costs.sum() / count)


def round_up[T: (int, np.ndarray)](count: T, multiple: int) -> T:
    return count + -count % multiple


def lay_out(sentences: Sentences, order: np.ndarray, per_row: np.ndarray, grids: np.ndarray) -> np.ndarray:
    """Writes the sentences, each followed by EOS, into zeroed [3, B, L]: ids, positions and sentence numbers.

    Row b gets the next `per_row[b]` of `order`. Returns the cells that were filled, in order.
    """
    lengths = sentences.lengths(order)
    starts, firsts = lengths.cumsum() - lengths, per_row.cumsum() - per_row
    row_shifts = np.arange(len(per_row)) * grids.shape[2] - starts[firsts]
    positions = counting_up(lengths)
    cells = np.repeat(starts + row_shifts.repeat(per_row), lengths) + positions
    ids = np.pad(sentences.ids, (0, 1))[np.repeat(sentences.offsets[order], lengths) + positions]
    ids[starts + lengths - 1] = EOS
    for grid, values in zip(grids, (ids, positions, np.repeat(counting_up(per_row) + 1, lengths)), strict=True):
        grid.ravel()[cells] = values
    return cells


def whole_grid(grids: Tensor) -> Tokens:
    """From what `lay_out` wrote."""
    return Tokens(grids[0].flatten(), grids[1].flatten(), grids[2], None)


def _sent(array: np.ndarray, device: torch.device | str) -> Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)
