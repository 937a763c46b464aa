"""Decodes a batch on a CPU, where padding and reordering a cache would cost a quarter of the time.

Keys and values go into tables and never move. A hypothesis is only a list of its slots.
"""

import threading
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hanying.model.search import batches_by_length, take_top
from hanying.model.shape import PAD, Shape
from hanying.model.tokens import Tokens
from hanying.pipeline.system.arrays import counting_up
from hanying.pipeline.translate.engines.lookup import Lookup, Table
from hanying.pipeline.translate.engines.products import rounded_up
from hanying.pipeline.translate.engines.screening import Screen

ENCODER_TOKENS = 1000  # at a time: the encoder does pad, so it takes sentences of like length


class Tables(threading.local):
    """Each thread keeps its tables for its next batch, since fresh memory is slow to touch."""

    def __init__(self, shape: Shape) -> None:
        self.memory, self.past = Table(shape), Table(shape)


class TableDecoder:
    """Gives what CachedDecoder does."""

    @torch.inference_mode()
    def __init__(self, model: Any, tables: Tables, screen: Screen | None, padded: np.ndarray) -> None:
        self.model, self.memory, self.past, self.screen = model, tables.memory, tables.past, screen
        # For each row: where its source is in self.memory, and the slots of its own tokens in self.past.
        self.lengths = np.count_nonzero(padded != PAD, axis=1)
        self.starts, self.slots = np.empty_like(self.lengths), np.empty((len(padded), 0), np.int64)
        self.memory.clear(self.lengths.sum())
        self.past.clear(2 * self.lengths.sum())
        for group in batches_by_length(self.lengths.tolist(), ENCODER_TOKENS):
            lengths = self.lengths[group]
            self.starts[group] = self.memory.reserve(lengths.sum())[lengths.cumsum() - lengths]
            self._remember(padded[group, : lengths.max()])

    def _remember(self, padded: np.ndarray) -> None:
        cells = np.flatnonzero(padded != PAD)
        encoded = self.model.encode(Tokens.padded(torch.from_numpy(padded)).only(torch.from_numpy(rounded_up(cells))))
        for index, layer in enumerate(self.model.decoder):
            self.memory.write(index, layer.cross_attention.key_value(encoded).numpy()[: len(cells)])

    @torch.inference_mode()
    def likeliest(
        self, ids: np.ndarray, position: int, count: int, banned: list[int], scored: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        model, (in_use,) = self.model, np.nonzero(ids != PAD)
        rows = rounded_up(in_use)
        past, source = self._extend_past(rows), self._find_sources(rows)
        newest = torch.from_numpy(ids[rows])
        x = model.target_embedding(Tokens(newest, torch.tensor([position]), torch.ones_like(newest)[:, None], None))
        for index, layer in enumerate(model.decoder):
            x = layer.around_self_attention(_attend_to_past, x, layer.self_attention, past, index)
            x = layer.around_cross_attention(_attend_to_source, x, layer.cross_attention, source, index)
            x = layer.around_feed_forward(layer.feed_forward, x)
        x = model.decoder_norm(x)
        if self.screen and count == 1 and not scored and (best := self.screen.likeliest(x[: len(in_use)], banned)):
            return best
        values = model.generator(x) if scored else model.generator.linear(x)
        return take_top(values.numpy()[: len(in_use)], count, banned)

    def keep(self, rows: np.ndarray, sentences: np.ndarray | None) -> None:
        self.starts, self.lengths, self.slots = self.starts[rows], self.lengths[rows], self.slots[rows]

    def _extend_past(self, rows: np.ndarray) -> Lookup:
        self.slots = np.column_stack([self.slots, np.zeros_like(self.starts)])
        self.slots[rows, -1] = self.past.reserve(len(rows))
        return Lookup(self.past, self.slots[rows].ravel(), np.full(len(rows), self.slots.shape[1]))

    def _find_sources(self, rows: np.ndarray) -> Lookup:
        counts = self.lengths[rows]
        return Lookup(self.memory, self.starts[rows].repeat(counts) + counting_up(counts), counts)


def _attend_to_past(x: Tensor, attention: Any, past: Lookup, layer: int) -> Tensor:
    projected, width = attention.query_key_value(x).numpy(), x.shape[1]
    past.table.write(layer, projected[:, width:])
    return attention.output(past.attend(layer, projected[:, :width]))


def _attend_to_source(x: Tensor, attention: Any, source: Lookup, layer: int) -> Tensor:
    return attention.output(source.attend(layer, attention.query(x).numpy()))
