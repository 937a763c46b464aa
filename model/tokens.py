"""A batch of sentences, packed so that no layer but attention spends time on padding.

Every layer sees a flat list of T tokens. Attention alone needs to know which tokens belong together, so it lays them
out in a grid of B rows and L columns. A row holds one sentence, or in training several short ones, which a mask keeps
apart.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from hanying.model.shape import PAD


class Tokens(NamedTuple):
    ids: Tensor  # [T]
    positions: Tensor  # [T] each token's place in its own sentence
    sentences: Tensor  # [B, L] which of its row's sentences each cell belongs to, from 1; 0 marks padding
    cells: Tensor | None  # [T] each token's cell in the flattened grid; None if the list is the whole grid

    @classmethod
    def padded(cls, grid: Tensor) -> Tokens:
        """From ids [B, L], one sentence a row. Padding stays in the list, so that no size depends on the data."""
        positions = torch.arange(grid.shape[1], device=grid.device).expand_as(grid)
        return cls(grid.flatten(), positions.flatten(), (grid != PAD).long(), None)

    @classmethod
    def packed(cls, grid: Tensor) -> Tokens:
        """From ids [B, L], one sentence a row, leaving the padding out."""
        whole = cls.padded(grid)
        cells = whole.sentences.flatten().nonzero().flatten()
        return whole if len(cells) == len(whole.ids) else whole.only(cells)

    def only(self, cells: Tensor) -> Tokens:
        """From a list that is the whole grid, the tokens in these cells."""
        return Tokens(self.ids[cells], self.positions[cells], self.sentences, cells)

    def twice(self) -> Tokens:
        """The list and the grid, each followed by a copy."""
        cells = None if self.cells is None else torch.cat([self.cells, self.cells + self.sentences.numel()])
        return Tokens(self.ids.repeat(2), self.positions.repeat(2), self.sentences.repeat(2, 1), cells)

    def to_grid(self, x: Tensor) -> Tensor:
        """[T, D] -> [B, L, D]"""
        if self.cells is not None:
            x = x.new_zeros(self.sentences.numel(), x.shape[1]).index_copy_(0, self.cells, x)
        return x.view(*self.sentences.shape, x.shape[1])

    def from_grid(self, x: Tensor) -> Tensor:
        """[B, L, D] -> [T, D]"""
        x = x.flatten(0, 1)
        return x if self.cells is None else x.index_select(0, self.cells)


def sentence_mask(queries: Tokens, keys: Tokens) -> Tensor:
    """[B, 1, Lq, Lk], true where a query may look: at its own sentence, and so never at padding.

    A padding cell's own result is thrown away. It may look anywhere, since a softmax over nothing can give NaN.
    """
    own = queries.sentences[:, None, :, None]
    return (own == keys.sentences[:, None, None, :]) | (own == 0)


def causal_mask(tokens: Tokens) -> Tensor:
    """[B, 1, L, L], true for a token's own sentence up to and including itself."""
    return sentence_mask(tokens, tokens).tril()
