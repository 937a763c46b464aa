"""One size of grid that nearly every update fills, so that kernels can be compiled and replayed for it."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hanying.pipeline.stages.train.batches import Batch, Pairs, lay_out, round_up, whole_grid
from hanying.pipeline.stages.train.packing import fill_rows

FEWEST_COLUMNS = 64  # narrower rows pack badly, and save attention nothing
ROUND_COLUMNS = 8  # attention's kernels need this
TILE, ATTENTION_COST, COST_OF_A_COLUMN = 128, 0.12, 0.0004  # from the base model on an H200
MARGIN = 1.005  # for the updates that were not looked at


@dataclass(frozen=True)
class Grid:
    passes: int  # micro-batches in an update
    rows: int  # in each
    source_columns: int
    target_columns: int

    @classmethod
    def fitting(cls, samples: list[Pairs], most_tokens: int) -> Grid:
        """About the smallest that holds each of these updates, with up to `most_tokens` cells a side in one pass."""
        lengths = [pairs.lengths() for pairs in samples if len(pairs)] or [np.ones((2, 1), np.int64)]
        longest = np.max([each.max(axis=1) for each in lengths], axis=0)
        totals = np.max([each.sum(axis=1) for each in lengths], axis=0)
        most_rows = max(1, int((totals / np.maximum(longest, FEWEST_COLUMNS)).min()))
        passes = min(most_rows, math.ceil(totals.max() / most_tokens))
        slack = 1.0
        while True:
            grid = cls._holding(totals * slack, longest, passes)
            if all(grid._rows_for(each) for each in lengths):
                return cls._holding(totals * slack * MARGIN, longest, passes)
            slack *= MARGIN

    @classmethod
    def _holding(cls, cells: np.ndarray, longest: np.ndarray, passes: int) -> Grid:
        """The cheapest of the shapes with that many cells."""
        most_rows = max(1, int((cells / passes / np.maximum(longest, FEWEST_COLUMNS)).min()))
        shapes = (
            cls(
                passes,
                rows,
                *round_up(np.ceil(np.maximum(cells / passes / rows, longest)).astype(int), ROUND_COLUMNS).tolist(),
            )
            for rows in range(most_rows + 1, most_rows // 2, -1)
        )
        return min(shapes, key=cls._cost)

    def _cost(self) -> float:
        """In cells. Attention adds to it by whole tiles, and by more in a wider row."""
        columns = np.array([self.source_columns, self.target_columns])
        tiled = round_up(columns, TILE)
        return self.rows * float((columns + tiled * (ATTENTION_COST + tiled * COST_OF_A_COLUMN)).sum())

    @property
    def cells(self) -> tuple[int, int]:
        """Of the source and of the target, in all passes."""
        return self.passes * self.rows * self.source_columns, self.passes * self.rows * self.target_columns

    def pack(self, pairs: Pairs, pinned: bool) -> Tensor | None:
        """All that `batches` needs, in one tensor, or None if the pairs do not fit."""
        if not (found := self._rows_for(pairs.lengths())):
            return None
        packed = torch.empty(3 * sum(self.cells), dtype=torch.int32, pin_memory=pinned)
        packed.numpy().fill(0)
        for sentences, grids in zip((pairs.source, pairs.target), self._sides(packed), strict=True):
            lay_out(sentences, *found, grids.numpy())
        return packed

    def batches(self, packed: Tensor) -> list[Batch]:
        sides = (side.split(self.rows, dim=1) for side in self._sides(packed))
        # Copies of their own, since compiled code is made for one layout in memory.
        return [Batch.of(*(whole_grid(side.long()) for side in both)) for both in zip(*sides, strict=True)]

    def _sides(self, packed: Tensor) -> list[Tensor]:
        return [side.view(3, self.passes * self.rows, -1) for side in packed.split([3 * size for size in self.cells])]

    def _rows_for(self, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        room = self.source_columns, self.target_columns
        if (lengths.max(axis=1, initial=0) > room).any():
            return None
        order, per_row = fill_rows(lengths, room)
        return (order, per_row) if len(per_row) <= self.passes * self.rows else None
