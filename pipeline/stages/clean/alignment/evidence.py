"""What speaks for and against a pair, as a row of numbers. The cost is linear in its length."""

from typing import NamedTuple

import numpy as np

from hanying.pipeline.stages.clean.alignment.lexicon import Lexicon
from hanying.pipeline.stages.clean.alignment.terms import Side, Terms

ROWS_AT_ONCE = 256  # their table of terms stays in the processor's cache
COPY_BUCKETS = 2**14  # leaves 18 of a key's 32 bits for the row


class Evidence(NamedTuple):
    rows: np.ndarray
    known: np.ndarray  # about how many of a pair's terms the lexicons could check
    translated: np.ndarray  # a rough score that needs no learning
    length_ratio: np.ndarray
    numbers_clash: np.ndarray


def evidence(lexicons: tuple[Lexicon, Lexicon], chinese: Side, english: Side, folds: np.ndarray) -> Evidence:
    count, known, weights, strays = len(folds), np.zeros(len(folds)), np.zeros(len(folds)), []
    ids = [
        [Terms(lexicon.ids.take(one.hashes).astype(np.int64), one.rows) for one in side.terms]
        for lexicon, side in zip(lexicons, (chinese, english), strict=True)
    ]
    columns = []
    for own, other in ((0, 1), (1, 0)):
        weight, found, expected = _translated(lexicons[own], ids[own], ids[other], lexicons[other].terms, folds)
        known, weights = known + expected, weights + weight
        missed, scale = expected - found, np.sqrt(expected + 1)
        columns += [
            weight / scale,
            missed / scale,
            found / scale,
            weight / (expected + 2),
            missed / (expected + 2),
            np.log1p(weight),
            np.log1p(missed),
            np.log1p(expected),
        ]
    for own_terms, other_terms in (
        (chinese.words, english.words),
        (chinese.numbers, english.numbers),
        (english.numbers, chinese.numbers),
    ):
        copied, present = _copied(own_terms, other_terms, count), np.bincount(own_terms.rows, minlength=count)
        strays.append(present > copied)
        columns += [np.log1p(copied), np.log1p(present - copied), (present - copied) / (present + 0.5)]
    ratio, size = np.log((chinese.size + 8) / (english.size + 8)), np.log(chinese.size + english.size + 16) - 4
    columns += [ratio, ratio**2, ratio * size, ratio**2 * size, np.abs(ratio), size, np.ones(count)]
    return Evidence(
        np.stack(columns, axis=1, dtype=np.float32),
        known,
        weights / (known + 2) - np.abs(ratio),
        np.exp(np.abs(ratio)),
        strays[1] & strays[2],
    )


def _translated(
    lexicon: Lexicon, own: list[Terms], other: list[Terms], other_terms: int, folds: np.ndarray
) -> np.ndarray:
    """For each pair: the weight of the translations found, their terms' reliability, and that of all its terms."""
    totals = np.zeros((3, len(folds)))
    present = np.zeros(other_terms * ROWS_AT_ONCE, bool)
    places = lexicon.candidates.astype(np.int32) * ROWS_AT_ONCE
    for start in range(0, len(folds), ROWS_AT_ONCE):
        terms, rows = _between(own, start)
        other_ids, other_rows = _between(other, start)
        present[cells := other_ids * ROWS_AT_ONCE + other_rows] = True
        columns = terms + (folds[start : start + ROWS_AT_ONCE] * lexicon.terms).take(rows)
        best = np.zeros(len(terms), np.float32)
        for candidates, weights in zip(places, lexicon.weights, strict=True):
            there = present.take(candidates.take(columns, mode="clip") + rows, mode="clip")  # clipping beats checking
            np.maximum(best, weights.take(columns, mode="clip") * there, out=best)
        present[cells] = False
        reliability, part = lexicon.reliability.take(columns), totals[:, start : start + ROWS_AT_ONCE]
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))  # of each run of one row's terms
        for total, values in zip(
            part, (best * np.sqrt(reliability), reliability * (best > 0), reliability), strict=True
        ):
            total[:] = np.bincount(rows[firsts], np.add.reduceat(values, firsts), len(total))
    return totals


def _copied(own: Terms, other: Terms, count: int) -> np.ndarray:
    """For each pair, how many of its own terms the other side has too."""
    if not len(other.rows):
        return np.zeros(count)
    wanted, present = (
        one.rows.astype(np.uint32) * COPY_BUCKETS + (one.hashes.astype(np.uint32) & COPY_BUCKETS - 1)
        for one in (own, other)
    )
    present.sort()
    return np.bincount(own.rows, present.take(present.searchsorted(wanted), mode="clip") == wanted, count)


def _between(parts: list[Terms], start: int) -> Terms:
    """The terms of the rows that are handled at once, which are counted from `start`."""
    cuts = [slice(*part.rows.searchsorted([start, start + ROWS_AT_ONCE])) for part in parts]
    hashes, rows = (
        np.concatenate([column[cut] for column, cut in zip(columns, cuts, strict=True)])
        for columns in zip(*parts, strict=True)
    )
    return Terms(hashes, rows - start)
