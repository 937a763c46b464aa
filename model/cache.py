"""The keys and values of the target tokens so far, so that each decoding step computes only its newest tokens."""

import torch
from torch import Tensor

FEWEST_STEPS = 8  # a full cache grows by half, or by room for this many


class KeyValueCache:
    """One decoder layer's past, as [B, H, L, E]. What is written never moves to another row or column."""

    def __init__(self) -> None:
        self.length = 0
        self.keys = self.values = torch.empty(0, 0, 0, 0)  # with room for more

    def extend(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Add the newest tokens' keys and values, and return all of them."""
        before, self.length = self.length, self.length + key.shape[2]
        if self.length > self.keys.shape[2]:
            self.keys, self.values = _enlarged(self.keys, before, key), _enlarged(self.values, before, value)
        self.keys[:, :, before : self.length], self.values[:, :, before : self.length] = key, value
        return self.keys[:, :, : self.length], self.values[:, :, : self.length]

    def select(self, rows: Tensor) -> None:
        """Keep only these rows."""
        self.keys, self.values = self.keys.index_select(0, rows), self.values.index_select(0, rows)


def _enlarged(stored: Tensor, length: int, newest: Tensor) -> Tensor:
    rows, heads, columns, size = newest.shape
    larger = newest.new_empty(rows, heads, length + max(length // 2, FEWEST_STEPS * columns), size)
    if length:
        larger[:, :, :length] = stored[:, :, :length]
    return larger
