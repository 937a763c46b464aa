"""Greedy and beam search, in what numpy and torch have in common, so that they run wherever the decoder does.

B sentences, K hypotheses of each, C candidates for each hypothesis, V vocabulary size. No step reads a value, which
would wait for a GPU, but for a look now and then at which sentences are done.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from hanying.model.shape import EOS, PAD, SOS, UNK

type Array = Any  # of the decoder's library, on its device

LENGTH_PENALTY = 1.0  # a hypothesis scores its log-probability over its length to this power
LOOKAHEAD = 2  # an open hypothesis is judged as if this many certain tokens were still to come
MARGIN = 2.5  # and is given up when its log-probability is this far below the best open one's


@dataclass(frozen=True)
class Search:
    beam: int = 1
    n_best: int = 1
    scored: bool = False  # greedy search is quicker when nobody reads its score
    banned: tuple[int, ...] = (PAD, SOS, UNK)  # in place of UNK, a word model gives its likeliest real word

    @property
    def is_greedy(self) -> bool:
        return self.beam == 1 and not self.scored


class Hypothesis(NamedTuple):
    ids: list[int]  # without SOS or EOS
    score: float


class Decoder(Protocol):
    """A model partway through a batch."""

    library: ModuleType  # numpy or torch
    device: str
    look_every: int  # steps
    idle_share: float  # sentences that are done leave the batch once they are more than this share of it

    def likeliest(self, ids: Array, count: int, banned: tuple[int, ...], scored: bool) -> tuple[Array, Array]:
        """Take the newest tokens [B, K], with PAD for a hypothesis that is out of use.

        Give the `count` best next tokens [B, K, C], best first, and if `scored` their log-probabilities.
        """

    def follow(self, parents: Array) -> None:
        """[B, K]: which of its sentence's hypotheses each new one continues."""

    def keep(self, sentences: Array) -> None:
        """Go on with only these."""


def length_limit(source_length: int, max_length: int) -> int:
    """Where a model that repeats itself is stopped."""
    return min(3 * source_length + 10, max_length - 1)


def take_top(values: np.ndarray, count: int, banned: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's `count` largest, overwriting them. A few scans beat any sort."""
    rows = np.arange(len(values))
    columns, top = np.empty((len(values), count), np.int64), np.empty((len(values), count), np.float32)
    values[:, banned] = -np.inf
    for rank in range(count):
        columns[:, rank] = best = values.argmax(axis=1)
        top[:, rank] = values[rows, best]
        values[rows, best] = -np.inf
    return columns, top


class Greedy:
    """Always takes the likeliest token. Each attribute has a row for each sentence."""

    def __init__(self, decoder: Decoder, limits: Array, search: Search) -> None:
        self.limits = limits[:, None]
        self.history = self.newest = decoder.library.full_like(self.limits, SOS)

    def step(self, decoder: Decoder, search: Search, length: int) -> None:
        xp = decoder.library
        ids = decoder.likeliest(self.newest, 1, _banned_at(length, search), scored=False)[0][:, 0]
        ids = xp.where((self.newest == PAD) | (ids == EOS), PAD, ids)
        self.history, self.newest = xp.concat([self.history, ids], 1), xp.where(self.limits > length, ids, PAD)

    def results(self, sentences: Array) -> list[list[Hypothesis]]:
        return [[Hypothesis(_until_end(ids), np.nan)] for ids in self.history[sentences].tolist()]


class Beam:
    """Keeps up to K of each sentence's likeliest beginnings, until none can beat its best finished translations.

    Each attribute has a row for each sentence. A hypothesis that is out of use has a log-probability of -inf.
    """

    def __init__(self, decoder: Decoder, limits: Array, search: Search) -> None:
        xp, self.limits = decoder.library, limits[:, None]
        self.newest = xp.full_like(self.limits, SOS)  # one hypothesis at first
        self.history = self.newest[:, :, None]
        self.totals = xp.zeros_like(self.limits, dtype=xp.float32)  # log-probabilities
        self.finished = xp.concat([self.history] * search.n_best, 1)
        self.finished_scores = xp.full_like(self.finished[:, :, 0], -np.inf, dtype=xp.float32)

    def step(self, decoder: Decoder, search: Search, length: int) -> None:
        xp, beam, at_limit = decoder.library, search.beam, self.limits == length
        each = xp.arange(len(self.limits), device=decoder.device)[:, None]
        # At most one of a hypothesis's candidates is EOS, so K + 1 of them always leave K to go on with.
        ids, log_probabilities = decoder.likeliest(self.newest, beam + 1, _banned_at(length, search), scored=True)
        totals = (self.totals[:, :, None] + log_probabilities).reshape(len(ids), -1)
        order = xp.argsort(-totals, stable=True)[:, : 2 * beam]
        parents, ids, totals = order // ids.shape[2], ids.reshape(len(ids), -1)[each, order], totals[each, order]
        history = xp.concat([self.history[each, parents], ids[:, :, None]], 2)

        scores = xp.where((ids == EOS) | at_limit, totals / length**LENGTH_PENALTY, -np.inf)
        scores = xp.concat([self.finished_scores, scores[:, :beam]], 1)
        finished = xp.concat([self.finished, xp.full_like(self.finished[:, :, :1], PAD)], 2)
        best = xp.argsort(-scores, stable=True)[:, : search.n_best]
        self.finished, self.finished_scores = xp.concat([finished, history], 1)[each, best], scores[each, best]

        totals = xp.where((ids == EOS) | at_limit, -np.inf, totals)
        best = xp.argsort(-totals, stable=True)[:, :beam]
        self.history, totals = history[each, best], totals[each, best]
        hopeful = totals / (length + LOOKAHEAD) ** LENGTH_PENALTY > self.finished_scores[:, -1:]
        if search.n_best == 1:
            hopeful &= totals > totals[:, :1] - MARGIN
        self.newest, self.totals = xp.where(hopeful, self.history[:, :, -1], PAD), xp.where(hopeful, totals, -np.inf)
        decoder.follow(parents[each, best])

    def results(self, sentences: Array) -> list[list[Hypothesis]]:
        return [
            [Hypothesis(_until_end(ids), score) for ids, score in zip(*best, strict=True) if score > -np.inf]
            for best in zip(self.finished[sentences].tolist(), self.finished_scores[sentences].tolist(), strict=True)
        ]


def _banned_at(length: int, search: Search) -> tuple[int, ...]:
    return search.banned if length > 1 else (*search.banned, EOS)  # a translation is never empty


def _until_end(ids: list[int]) -> list[int]:
    """Without SOS, and without EOS or the PAD that follows it."""
    ids += [PAD, EOS]
    return ids[1 : min(ids.index(PAD), ids.index(EOS))]


def search_batch(
    start_decoder: Callable[[np.ndarray], Decoder], sources: list[list[int]], search: Search, max_length: int
) -> list[list[Hypothesis]]:
    """Each source's best translations. `start_decoder` encodes ids [B, L] that end in EOS, and then PAD."""
    padded = np.full((len(sources), max(map(len, sources)) + 1), PAD)
    for row, ids in zip(padded, sources, strict=True):
        row[: len(ids) + 1] = [*ids, EOS]
    decoder, limits = start_decoder(padded), [length_limit(len(ids), max_length) for ids in sources]
    xp, found = decoder.library, dict[int, list[Hypothesis]]()
    state = (Greedy if search.is_greedy else Beam)(decoder, xp.asarray(limits, device=decoder.device), search)
    places, last = xp.arange(len(sources), device=decoder.device), max(limits)
    for length in range(1, last + 1):
        state.step(decoder, search, length)
        if length % decoder.look_every and length < last:
            continue
        (done,) = xp.where(state.newest[:, 0] == PAD)
        if len(done) > decoder.idle_share * len(places):
            found.update(zip(places[done].tolist(), state.results(done), strict=True))
            if len(done) == len(places):
                break
            (going_on,) = xp.where(state.newest[:, 0] != PAD)
            decoder.keep(going_on)
            places = places[going_on]
            vars(state).update({name: array[going_on] for name, array in vars(state).items()})
    return [found[index] for index in range(len(sources))]


def source_lengths(sources: list[list[int]]) -> list[int]:
    return [len(ids) + 1 for ids in sources]  # with EOS


def longest_first(lengths: list[int]) -> list[tuple[int, int]]:
    """Each index and its length."""
    return sorted(enumerate(lengths), key=lambda pair: -pair[1])


def batches_by_length(lengths: list[int], tokens: int) -> list[list[int]]:
    """Indices of sources, longest first. A batch is full at `tokens`, or sooner if padding would double that."""
    batches: list[list[int]] = []
    room = rows = 0
    for index, length in longest_first(lengths):
        if room <= 0 or rows <= 0:
            batches.append([])
            room, rows = tokens, 2 * tokens // length
        batches[-1].append(index)
        room, rows = room - length, rows - 1
    return batches
