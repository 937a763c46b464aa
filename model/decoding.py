"""Runs the searches of search.py on a Transformer, one cached step at a time."""

from functools import partial

import numpy as np
import torch

from hanying.model.attention import Memory
from hanying.model.cache import KeyValueCache
from hanying.model.search import Search, batches_by_length, search_batch, source_lengths, take_top
from hanying.model.shape import PAD
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer

BATCH_TOKENS = {"cpu": 3072, "cuda": 65536}


class CachedDecoder:
    """The encoded sources of one batch, and the keys and values of the target tokens so far."""

    @torch.inference_mode()
    def __init__(self, model: Transformer, padded: np.ndarray) -> None:
        self.model, self.device = model, device_of(model)
        ids = self._tensor(padded)
        source = Tokens.packed(ids)
        self.memories = model.remember(model.encode(source), source)
        self.mask = None if source.cells is None else (ids != PAD)[:, None, None, :]
        self.caches = [KeyValueCache() for _ in self.memories]

    @torch.inference_mode()
    def likeliest(
        self, ids: np.ndarray, position: int, count: int, banned: list[int], scored: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        newest, (in_use,) = self._tensor(ids), np.nonzero(ids != PAD)
        cells = self._tensor(in_use) if len(in_use) < len(ids) else None
        positions = torch.full_like(newest, position)
        x = self.model.decode_step(newest, positions, self.memories, self.mask, self.caches, cells)
        values = self.model.generator(x) if scored else self.model.generator.linear(x).float()
        if values.is_cpu:
            return take_top(values.numpy(), count, banned)
        values[:, banned] = -torch.inf
        top = values.topk(min(count, values.shape[1]))
        return top.indices.cpu().numpy(), top.values.cpu().numpy()

    @torch.inference_mode()
    def keep(self, rows: np.ndarray, sentences: np.ndarray | None) -> None:
        index = self._tensor(rows)
        for cache in self.caches:
            cache.select(index)
        if sentences is not None:
            index = self._tensor(sentences)
            self.memories = [Memory(*(x.index_select(0, index) for x in memory)) for memory in self.memories]
            self.mask = None if self.mask is None else self.mask.index_select(0, index)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)


def device_of(model: Transformer) -> torch.device:
    return model.target_embedding.words.weight.device


def translate_ids(model: Transformer, sources: list[list[int]], beam: int = 1) -> list[list[int]]:
    """The best translation of each source, both without SOS or EOS. What the model has no positions for is cut off."""
    max_length = model.shape.max_length
    sources = [ids[: max_length - 1] for ids in sources]
    results: list[list[int]] = [[] for _ in sources]
    for indices in batches_by_length(source_lengths(sources), BATCH_TOKENS[device_of(model).type] // beam):
        found = search_batch(partial(CachedDecoder, model), [sources[i] for i in indices], Search(beam), max_length)
        for index, hypotheses in zip(indices, found, strict=True):
            results[index] = hypotheses[0].ids if hypotheses else []  # weights that are NaN find nothing
    return results
