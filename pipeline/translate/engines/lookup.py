"""Attention of single queries over keys and values that stay where they were first written.

N queries, T tokens, D width, H heads of size E.
"""

import warnings

import numpy as np
import torch
from torch import Tensor

from hanying.model.shape import Shape
from hanying.pipeline.translate.engines.products import add_up_rows

with warnings.catch_warnings(action="ignore"):  # torch warns about a process's first CSR tensor, whatever it holds
    torch.sparse_csr_tensor(torch.tensor([0, 1]), torch.tensor([0]), torch.ones(1), check_invariants=False)


class Table:
    """Each decoder layer's keys and values, in one slot for each token."""

    def __init__(self, shape: Shape) -> None:
        self.layers, self.heads, self.head_size = shape.decoder_layers, shape.heads, shape.width // shape.heads
        self.used = self.capacity = 0

    def clear(self, capacity: int) -> None:
        """Free every slot, and have at least this many."""
        self.used = 0
        if capacity > self.capacity:
            self._allocate(capacity)

    def _allocate(self, capacity: int) -> None:
        self.capacity = capacity
        # numpy, unlike torch, asks for huge pages, which saves most page faults.
        self.cells = np.empty((self.layers, 2 * self.heads, capacity, self.head_size), np.float32)
        keys, values = torch.from_numpy(self.cells).view(self.layers, 2, -1, self.head_size).unbind(1)
        self.keys, self.values = keys.mT.unbind(), values.unbind()  # [E, H * capacity] and [H * capacity, E]

    def reserve(self, count: int) -> np.ndarray:
        """The next `count` slots."""
        first, self.used, before = self.used, self.used + count, self.cells
        if self.used > self.capacity:
            self._allocate(2 * self.used)
            self.cells[:, :, :first] = before[:, :, :first]
        return np.arange(first, self.used)

    def write(self, layer: int, keys_and_values: np.ndarray) -> None:
        """Fill the newest T slots from [T, 2 * D]."""
        count = len(keys_and_values)
        by_head = keys_and_values.reshape(count, -1, self.head_size).swapaxes(0, 1)
        self.cells[layer, :, self.used - count : self.used] = by_head


class Lookup:
    """Which of a table's slots each query looks at: the first query at the first `counts[0]` of `slots`, and so on."""

    def __init__(self, table: Table, slots: np.ndarray, counts: np.ndarray) -> None:
        self.table, self.counts = table, np.tile(counts, table.heads)
        table_rows = (slots + np.arange(table.heads)[:, None] * table.capacity).ravel()
        edges = np.concatenate([[0], self.counts.cumsum()])
        self.starts, self.scores = edges[:-1], np.zeros(len(table_rows), np.float32)
        # These share their memory with self.scores.
        self.sums = torch.from_numpy(table_rows), torch.from_numpy(edges), torch.from_numpy(self.scores)
        size = (len(self.counts), table.heads * table.capacity)
        self.pairs = torch.sparse_csr_tensor(self.sums[1], self.sums[0], self.sums[2], size, check_invariants=False)

    def attend(self, layer: int, query: np.ndarray) -> Tensor:
        """softmax(Q Kᵀ / √E) V, computing only the listed pairs: [N, D] -> [N, D]"""
        table, scores, size = self.table, self.scores, self.table.head_size
        by_head = torch.from_numpy(query.reshape(len(query), -1, size).swapaxes(0, 1).reshape(-1, size))
        torch.sparse.sampled_addmm(self.pairs, by_head, table.keys[layer], beta=0, alpha=size**-0.5, out=self.pairs)
        scores -= np.maximum.reduceat(scores, self.starts).repeat(self.counts)
        np.exp(scores, out=scores)
        scores /= np.add.reduceat(scores, self.starts).repeat(self.counts)
        gathered = add_up_rows(table.values[layer], *self.sums).numpy()
        return torch.from_numpy(gathered.reshape(table.heads, -1, size).swapaxes(0, 1).reshape(query.shape))
