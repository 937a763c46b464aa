"""The peer on a GPU: torch.nn.Transformer, tuned as one would. It has dropout only where Hanying has."""

import warnings
from collections.abc import Callable
from itertools import cycle, islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hanying.model.embedding import sinusoids
from hanying.model.shape import EOS, PAD, SOS, Shape
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.sampler import Sampler


class Baseline(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.words = nn.Embedding(shape.target_vocab, shape.width)
        nn.init.normal_(self.words.weight, std=shape.width**-0.5)
        self.positions = nn.Buffer(sinusoids(shape.max_length, shape.width))
        sizes = (shape.width, shape.heads, shape.encoder_layers, shape.decoder_layers, shape.feed_forward)
        with warnings.catch_warnings(action="ignore"):  # about nested tensors, which only inference would use
            self.core = nn.Transformer(*sizes, shape.dropout, batch_first=True, norm_first=True, bias=False)
        self.layers = [*self.core.encoder.layers, *self.core.decoder.layers]
        for layer in self.layers:
            layer.dropout = nn.Identity()
        for attention in self.core.modules():
            if isinstance(attention, nn.MultiheadAttention):
                attention.dropout = 0.0

    def embed(self, ids: Tensor) -> Tensor:
        return self.words(ids) * self.words.embedding_dim**0.5 + self.positions[: ids.shape[1]]

    def loss(self, x: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(x @ self.words.weight.T, labels, ignore_index=PAD, label_smoothing=0.1)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        inputs, padding = target[:, :-1], source == PAD
        causal = self.core.generate_square_subsequent_mask(inputs.shape[1], target.device)
        encoded = self.core.encoder(self.embed(source), src_key_padding_mask=padding)
        x = self.core.decoder(self.embed(inputs), encoded, causal, memory_key_padding_mask=padding, tgt_is_causal=True)
        return self.loss(x.flatten(0, 1), target[:, 1:].flatten())

    def compile_parts(self) -> None:
        for layer in self.layers:
            layer.compile(dynamic=True)
        self.loss = torch.compile(self.loss, dynamic=True)


def padded(sentences: list[list[int]]) -> Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids in sentences], batch_first=True)


def baseline_updates(shape: Shape, pairs: Pairs, ranks: Ranks, tokens: int, count: int, compiled: bool) -> Callable:
    """A function that takes the next of `count` updates. They are sorted by length, and wait ready on the device."""
    baseline = Baseline(shape).to(ranks.device)
    if compiled:
        baseline.compile_parts()
    optimizer = torch.optim.Adam(baseline.parameters(), 3e-4, (0.9, 0.98), 1e-9, fused=True)
    everything = np.concatenate(list(islice(Sampler(pairs).draws(tokens, 1, 0), count)))
    by_length = everything[np.argsort(pairs.lengths().max(axis=0)[everything], kind="stable")]
    totals = pairs.target.lengths(by_length).cumsum()
    batches = []
    for indices in np.split(by_length, totals.searchsorted(np.arange(1, count) * totals[-1] / count)):
        source = padded([[*pairs.source[index], EOS] for index in indices]).to(ranks.device)
        target = padded([[SOS, *pairs.target[index], EOS] for index in indices]).to(ranks.device)
        batches.append((source, target, int(pairs.target.lengths(indices).sum())))
    stream = cycle(batches)

    def update() -> int:
        source, target, real_tokens = next(stream)
        with ranks.accelerator.autocast():
            loss = baseline(source, target)
        loss.backward()
        nn.utils.clip_grad_norm_(baseline.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return real_tokens

    return update
