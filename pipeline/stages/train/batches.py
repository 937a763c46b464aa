"""From the encoded corpus to updates.

An update is a random draw of sentences with a fixed number of target tokens, whatever the number of ranks. It is then
sorted by length, dealt to the ranks, and cut into micro-batches that fit in memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hanying.model.shape import EOS, PAD, SOS
from hanying.model.tokens import Tokens
from hanying.pipeline.stages.encode.corpus import Sentences
from hanying.pipeline.system.arrays import counting_up
from hanying.pipeline.text.languages import Direction, source_and_target

# A CPU compiles a bf16 kernel for each new size of product, which can take longer than running it. So sizes are round.
ROUND_TOKENS, ROUND_GRID = 32, 4


class Batch(NamedTuple):
    source: Tokens  # each sentence, then EOS
    target: Tokens  # SOS, then each sentence
    labels: Tensor  # each sentence, then EOS: the target shifted by one

    def to(self, device: torch.device) -> Batch:
        if device.type == "cpu":
            return self
        return torch.utils._pytree.tree_map_only(Tensor, lambda t: t.pin_memory().to(device, non_blocking=True), self)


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

    def draws(self, tokens: int, seed: int, seen: int) -> Iterator[np.ndarray]:
        """The sentences of each update, without end, starting after `seen` sentences. Each comes once an epoch."""
        epoch, start = divmod(seen, len(self))
        while True:
            order = np.arange(len(self), dtype=np.uint32)
            np.random.default_rng([seed, epoch]).shuffle(order)
            while start < len(order):
                window = order[start : start + 2 * tokens]
                totals = self.target.lengths(window).cumsum()
                # The end of an epoch joins the update before it rather than make a small, noisy one.
                count = len(window) if totals[-1] < 1.5 * tokens else max(1, int(totals.searchsorted(tokens, "right")))
                yield window[:count]
                start += count
            epoch, start = epoch + 1, 0

    def share(self, indices: np.ndarray, rank: int, ranks: int, most_tokens: int) -> list[np.ndarray]:
        """One rank's micro-batches, each of sentences of like length. A rank may get none."""
        lengths = np.maximum(self.source.lengths(indices), self.target.lengths(indices))
        mine = np.argsort(lengths, kind="stable")[rank::ranks]
        if not len(mine):
            return []
        totals = lengths[mine].cumsum()
        parts = -(-totals[-1] // most_tokens)
        cuts = totals.searchsorted(np.arange(1, parts) * totals[-1] / parts, "right")
        return [part for part in np.split(indices[mine], cuts) if len(part)]

    def batch(self, indices: np.ndarray) -> Batch:
        lengths = [side.lengths(indices).tolist() for side in (self.source, self.target)]
        columns = [_round_up(max(side), ROUND_GRID) for side in lengths]
        order, per_row = _fill_rows(lengths[0], lengths[1], columns[0], columns[1])
        fewest = (-(-_round_up(sum(side), ROUND_TOKENS) // room) for side, room in zip(lengths, columns, strict=True))
        rows = _round_up(max(len(per_row), *fewest), ROUND_GRID)
        source = _tokens(self.source, indices[order], per_row, (rows, columns[0]))
        labels = _tokens(self.target, indices[order], per_row, (rows, columns[1]))
        shifted = labels.ids.roll(1).masked_fill_(labels.positions == 0, SOS)
        return Batch(source, labels._replace(ids=shifted), labels.ids)


def _round_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def _fill_rows(
    source_lengths: list[int], target_lengths: list[int], source_room: int, target_room: int
) -> tuple[list[int], list[int]]:
    """Give each row the last sentence left, then as many of the first as fit: sorted by length, little is wasted.

    Returns the sentences in row order, and how many each row holds.
    """
    order, per_row = [], []
    first, last = 0, len(source_lengths) - 1
    while first <= last:
        row, source, target = [last], source_lengths[last], target_lengths[last]
        last -= 1
        while first <= last:
            source, target = source + source_lengths[first], target + target_lengths[first]
            if source > source_room or target > target_room:
                break
            row.append(first)
            first += 1
        order += row
        per_row.append(len(row))
    return order, per_row


def _tokens(sentences: Sentences, indices: np.ndarray, per_row: list[int], size: tuple[int, int]) -> Tokens:
    """These sentences, each followed by EOS, with `per_row[b]` of them in row b. PAD fills the list to a round size."""
    lengths, counts = sentences.lengths(indices), np.array(per_row)
    positions = counting_up(lengths)
    chosen = sentences.take(indices)
    ids = np.insert(chosen.ids.astype(np.int64), chosen.offsets[1:], EOS)
    row_lengths = np.add.reduceat(lengths, counts.cumsum() - counts)
    filled = np.arange(size[1]) < np.pad(row_lengths, (0, size[0] - len(counts)))[:, None]
    grid = np.zeros(size, np.int64)
    grid[filled] = np.repeat(counting_up(counts) + 1, lengths)
    spare = np.flatnonzero(~filled)[: -len(ids) % ROUND_TOKENS]
    ids, positions = np.pad(ids, (0, len(spare)), constant_values=PAD), np.pad(positions, (0, len(spare)))
    return Tokens(*map(torch.from_numpy, (ids, positions, grid, np.append(np.flatnonzero(filled), spare))))


def without_loss(batch: Batch) -> Batch:
    return batch._replace(labels=torch.full_like(batch.labels, PAD))
