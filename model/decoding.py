"""Runs the searches of search.py on a Transformer, one cached step at a time.

A sentence's K hypotheses share one row of the caches, and each step adds K columns to it. So nothing is reordered when
a hypothesis branches: it takes over its parent's mask, which says which columns are its past.
"""

from functools import partial
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from hanying.model.attention import Memory
from hanying.model.cache import KeyValueCache
from hanying.model.search import Array, Hypothesis, Search, batches_by_length, search_batch, source_lengths, take_top
from hanying.model.shape import PAD
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer

CPU_BATCH_TOKENS = 4096  # source tokens, times the beam
GPU_BYTES_PER_CACHED_VALUE = 40  # four, with room for longer translations, for growth, and for the logits
GROUP = 64  # logits; see `top_by_groups`
# As search.Decoder names them. On a CPU, numpy is the quicker with small arrays, and to look at a value costs nothing.
WAYS: dict[str, tuple[ModuleType, int, float]] = {"cpu": (np, 1, 0.25), "cuda": (torch, 4, 0.15)}


class CachedDecoder:
    """The encoded sources of one batch, and the keys and values of the target tokens so far."""

    def __init__(self, model: Transformer, padded: np.ndarray) -> None:
        self.model, self.position, self.device = model, 0, str(device_of(model))
        self.library, self.look_every, self.idle_share = WAYS[device_of(model).type]
        source = Tokens.packed(torch.as_tensor(padded, device=self.device))
        self.memories = model.remember(model.encode(source), source)
        self.memory_mask = None if source.cells is None else self._additive(source.sentences[:, None] != 0)
        self.caches = [KeyValueCache() for _ in self.memories]
        self.past: Array = None  # [B, K, columns], true for a hypothesis's own; None while there is only one
        self.banned: dict[tuple[int, ...], Tensor] = {}

    def likeliest(self, ids: Array, count: int, banned: tuple[int, ...], scored: bool) -> tuple[Array, Array]:
        if self.library is np:  # there it costs nothing to know which hypotheses are in use, and to skip the rest
            (in_use,) = np.nonzero(ids.ravel() != PAD)
            values = self._step(torch.from_numpy(ids), torch.from_numpy(in_use), scored).float().numpy()
            columns, top = np.zeros((ids.size, count), np.int64), np.zeros((ids.size, count), np.float32)
            columns[in_use], top[in_use] = take_top(values, count, banned)
            return columns.reshape(*ids.shape, count), top.reshape(*ids.shape, count)
        if banned not in self.banned:
            self.banned[banned] = torch.tensor(banned).to(self.device, non_blocking=True)
        best = top_by_groups(self._step(ids, None, scored).index_fill_(1, self.banned[banned], -torch.inf), count)
        return best[0].view(*ids.shape, -1), best[1].view(*ids.shape, -1)

    def _step(self, ids: Tensor, cells: Tensor | None, scored: bool) -> Tensor:
        newest = Tokens(ids.flatten(), torch.full_like(ids.flatten(), self.position), ids, None)
        if cells is not None and len(cells) < ids.numel():
            newest = newest.only(cells)
        x = self.model.decode_step(newest, self._past_mask(*ids.shape), self.memories, self.memory_mask, self.caches)
        self.position += 1
        return self.model.generator(x) if scored else self.model.generator.linear(x)

    def follow(self, parents: Array) -> None:
        xp, (sentences, hypotheses) = self.library, parents.shape
        if self.past is not None:
            self.past = self.past[xp.arange(sentences, device=self.device)[:, None], parents]
        elif hypotheses > 1:
            self.past = xp.ones((sentences, hypotheses, self.position), dtype=xp.bool, device=self.device)

    def keep(self, sentences: Array) -> None:
        self.past = None if self.past is None else self.past[sentences]
        index = torch.as_tensor(sentences)
        for cache in self.caches:
            cache.select(index)
        self.memories = [Memory(*(x.index_select(0, index) for x in memory)) for memory in self.memories]
        self.memory_mask = None if self.memory_mask is None else self._additive(self.memory_mask[index, 0] == 0)

    def _past_mask(self, sentences: int, hypotheses: int) -> Tensor | None:
        """Also gives each hypothesis its newest column."""
        if self.past is None:
            return None
        xp = self.library
        own = xp.eye(hypotheses, dtype=xp.bool, device=self.device)
        self.past = xp.concat([self.past, xp.broadcast_to(own, (sentences, hypotheses, hypotheses))], 2)
        return self._additive(torch.as_tensor(self.past))

    def _additive(self, mask: Tensor) -> Tensor:
        """[B, Lq, Lk] -> [B, 1, Lq, Lk], as attention's kernels want it. Else each layer would convert it again."""
        columns = mask.shape[2]
        aligned = self.memories[0].key.new_full((*mask.shape[:2], columns + -columns % 16), -torch.inf)
        return aligned[:, :, :columns].masked_fill_(mask, 0)[:, None]


def top_by_groups(values: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The columns and values of each row's `count` largest. They lie in the `count` groups with the largest maxima.

    So one pass over the values does what takes `topk` several.
    """
    (rows, columns), groups = values.shape, values.shape[1] // GROUP
    candidates = torch.arange(columns, device=values.device)
    if groups > count:
        best = values[:, : groups * GROUP].view(rows, groups, GROUP).amax(dim=2).topk(count, sorted=False).indices
        in_groups = (best[:, :, None] * GROUP + candidates[:GROUP]).flatten(1)
        candidates = torch.cat([in_groups, candidates[groups * GROUP :].expand(rows, -1)], dim=1)
    candidates = candidates.expand(rows, -1)
    top = values.gather(1, candidates).topk(min(count, columns))
    return candidates.gather(1, top.indices), top.values


def device_of(model: Transformer) -> torch.device:
    return model.target_embedding.words.weight.device


def batch_tokens(model: Transformer) -> int:
    """How many source tokens, times the beam, to search at once."""
    if (device := device_of(model)).type == "cpu":
        return CPU_BATCH_TOKENS
    cached = 2 * model.shape.decoder_layers * model.shape.width + model.shape.target_vocab // 16
    return min(2**20, torch.cuda.get_device_properties(device).total_memory // (GPU_BYTES_PER_CACHED_VALUE * cached))


@torch.inference_mode()
def search_model(model: Transformer, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
    """One batch, or where memory runs out its halves."""
    try:
        return search_batch(partial(CachedDecoder, model), sources, search, model.shape.max_length)
    except torch.OutOfMemoryError:
        if len(sources) == 1:
            raise
    middle = len(sources) // 2
    return search_model(model, sources[:middle], search) + search_model(model, sources[middle:], search)


def translate_ids(model: Transformer, sources: list[list[int]], beam: int = 1) -> list[list[int]]:
    """The best translation of each source, both without SOS or EOS. What the model has no positions for is cut off."""
    sources = [ids[: model.shape.max_length - 1] for ids in sources]
    results: list[list[int]] = [[] for _ in sources]
    for indices in batches_by_length(source_lengths(sources), batch_tokens(model) // beam):
        found = search_model(model, [sources[index] for index in indices], Search(beam))
        for index, hypotheses in zip(indices, found, strict=True):
            results[index] = hypotheses[0].ids if hypotheses else []  # weights that are NaN find nothing
    return results
