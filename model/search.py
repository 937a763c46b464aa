"""Greedy and beam search. They need only numpy, so PyTorch and ONNX Runtime share them.

B sentences, K hypotheses of each, N = B * K rows, V vocabulary size.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from hanying.model.shape import EOS, PAD, SOS, UNK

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
    """A model partway through a batch. A sentence's rows are neighbours, and every sentence has equally many."""

    def likeliest(
        self, ids: np.ndarray, position: int, count: int, banned: list[int], scored: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take each row's newest token [N], or PAD for a row that is out of use.

        For each row in use, give its `count` best next tokens, and if `scored` their log-probabilities.
        """

    def keep(self, rows: np.ndarray, sentences: np.ndarray | None) -> None:
        """Go on with these rows, which belong to these sentences (None: to all of them)."""


def length_limit(source_length: int, max_length: int) -> int:
    """Where a model that repeats itself is stopped."""
    return min(3 * source_length + 10, max_length - 1)


def take_top(values: np.ndarray, count: int, banned: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's `count` largest, overwriting them. A few scans beat any sort."""
    rows = np.arange(len(values))
    columns, top = np.empty((len(values), count), np.int64), np.empty((len(values), count), np.float32)
    values[:, banned] = -np.inf
    for rank in range(count):
        columns[:, rank] = best = values.argmax(axis=1)
        top[:, rank] = values[rows, best]
        values[rows, best] = -np.inf
    return columns, top


def greedy_search(decoder: Decoder, limits: np.ndarray, search: Search) -> list[list[Hypothesis]]:
    """Always take the likeliest token. A finished sentence leaves the batch."""
    history = np.full((len(limits), limits.max()), EOS)
    alive, newest = np.arange(len(limits)), np.full(len(limits), SOS)
    for position in range(limits.max()):
        newest = decoder.likeliest(newest, position, 1, _banned_at(position, search), scored=False)[0][:, 0]
        history[alive, position] = newest
        (going_on,) = np.nonzero((newest != EOS) & (position + 1 < limits[alive]))
        if not len(going_on):
            break
        if len(going_on) < len(alive):
            alive, newest = alive[going_on], newest[going_on]
            decoder.keep(going_on, going_on)
    return [[Hypothesis(row[row != EOS].tolist(), float("nan"))] for row in history]


class Finished:
    """Each sentence's n best finished translations, and the score that another must beat to join them."""

    def __init__(self, sentences: int, n_best: int) -> None:
        self.n_best = n_best
        self.best: list[list[Hypothesis]] = [[] for _ in range(sentences)]
        self.to_beat = np.full((sentences, 1), -np.inf)

    def add(self, sentence: int, ids: list[int], score: float) -> None:
        found = [*self.best[sentence], Hypothesis(ids[:-1] if ids[-1] == EOS else ids, score)]
        self.best[sentence] = best = sorted(found, key=lambda hypothesis: -hypothesis.score)[: self.n_best]
        if len(best) == self.n_best:
            self.to_beat[sentence] = best[-1].score


def beam_search(decoder: Decoder, limits: np.ndarray, search: Search) -> list[list[Hypothesis]]:
    """Keep up to K of each sentence's likeliest beginnings, until none can beat its finished translations."""
    finished = Finished(len(limits), search.n_best)
    alive = np.arange(len(limits))
    history = np.full((len(limits), 1), SOS)  # one row a sentence at first
    totals: np.ndarray = np.zeros(len(limits), np.float32)  # each row's log-probability
    for position in range(limits.max()):
        # At most one of a row's candidates is EOS, so K + 1 of them always leave K to go on with.
        banned = _banned_at(position, search)
        ids, log_probabilities = decoder.likeliest(history[:, -1], position, search.beam + 1, banned, scored=True)
        rows, ids, totals = _ranked_candidates(history[:, -1] != PAD, totals, ids, log_probabilities, len(alive))
        scores = totals / (position + 1) ** LENGTH_PENALTY

        at_limit = limits[alive, None] == position + 1
        ending = ((ids == EOS) | at_limit) & (scores > finished.to_beat[alive])
        for index, rank in np.argwhere(ending[:, : search.beam]).tolist():
            tokens = [*history[rows[index, rank], 1:].tolist(), int(ids[index, rank])]
            finished.add(int(alive[index]), tokens, float(scores[index, rank]))

        ranks = np.argsort(ids == EOS, axis=1, kind="stable")[:, : search.beam]  # the best K that are not EOS
        each = np.arange(len(alive))[:, None]
        rows, ids, totals = rows[each, ranks], ids[each, ranks], totals[each, ranks]
        hopeful = (totals / (position + 1 + LOOKAHEAD) ** LENGTH_PENALTY > finished.to_beat[alive]) & ~at_limit
        if search.n_best == 1:
            hopeful &= totals > totals[:, :1] - MARGIN
        (going_on,) = np.nonzero(hopeful[:, 0])
        if not len(going_on):
            break
        width = hopeful.sum(axis=1).max()
        rows, ids, totals = (x[going_on, :width].ravel() for x in (rows, np.where(hopeful, ids, PAD), totals))
        decoder.keep(rows, going_on if len(going_on) < len(alive) else None)
        alive, history = alive[going_on], np.column_stack([history[rows], ids])
    return finished.best


def _banned_at(position: int, search: Search) -> list[int]:
    return [*search.banned] if position else [*search.banned, EOS]  # a translation is never empty


def _ranked_candidates(
    in_use: np.ndarray, totals: np.ndarray, ids: np.ndarray, log_probabilities: np.ndarray, sentences: int
) -> tuple[np.ndarray, ...]:
    """From C next tokens for each row in use: the row, id and total of each sentence's K * C candidates, best first."""
    size = (len(in_use), ids.shape[1])
    all_ids, all_totals = np.full(size, PAD), np.full(size, -np.inf, np.float32)
    all_ids[in_use], all_totals[in_use] = ids, totals[in_use, None] + log_probabilities
    order = np.argsort(-all_totals.reshape(sentences, -1), axis=1, kind="stable")
    order += np.arange(sentences)[:, None] * order.shape[1]
    return order // size[1], all_ids.ravel()[order], all_totals.ravel()[order]


def search_batch(
    start_decoder: Callable[[np.ndarray], Decoder], sources: list[list[int]], search: Search, max_length: int
) -> list[list[Hypothesis]]:
    """Each source's best translations. `start_decoder` encodes ids [B, L] that end in EOS, and then PAD."""
    padded = np.full((len(sources), max(map(len, sources)) + 1), PAD)
    for row, ids in zip(padded, sources, strict=True):
        row[: len(ids) + 1] = [*ids, EOS]
    limits = np.array([length_limit(len(ids), max_length) for ids in sources])
    method = greedy_search if search.is_greedy else beam_search
    return method(start_decoder(padded), limits, search)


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
