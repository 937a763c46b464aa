"""Which terms translate which, learned from the pairs in which they occur together.

There is one lexicon for each fold of the corpus, made from all the other folds, so no pair vouches for itself.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from hanying.pipeline.stages.clean.alignment.terms import HASH_BITS, Side
from hanying.pipeline.system.hardware import usable_cores

FOLDS = 5
MOST_TERMS = 40_000
CANDIDATES = (3, 5)  # for a Chinese term, and for an English one, which Chinese spreads over several
LEAST_DICE = 0.02
DOUBT = 1.0  # pairs that are imagined to speak against every translation, so that a rare coincidence says little

Table = tuple[np.ndarray, np.ndarray, np.ndarray]


class Lexicon(NamedTuple):
    """From one language into the other. Term 0 stands for all that are unknown; column `fold * terms + term`."""

    ids: np.ndarray  # by hash
    candidates: np.ndarray  # [candidate, column]: the other language's terms
    weights: np.ndarray  # [candidate, column]: the log of how much likelier that term is beside this one
    reliability: np.ndarray  # [column]: how surely a true translation has the best of them

    @property
    def terms(self) -> int:
        return len(self.reliability) // FOLDS


def learn_lexicons(chinese: Side, english: Side, folds: np.ndarray) -> tuple[Lexicon, Lexicon]:
    (zh_ids, zh), (en_ids, en) = _occurrences(chinese), _occurrences(english)
    members = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
    zh_total, en_total = zh.sum(axis=0), en.sum(axis=0)
    both = (zh.T.tocsr() @ en).tocoo()
    # No fold can make a likely translation of these. Half the bar, since leaving pairs out can raise the coefficient.
    rows, columns, total = (values[both.data >= 2] for values in (both.row, both.col, both.data))
    likely = _dice(total, zh_total[rows], en_total[columns], len(folds)) >= LEAST_DICE / 2
    rows, columns, total = rows[likely], columns[likely], total[likely]

    def without(own: np.ndarray) -> list[Table]:
        within = zh[own].T.tocsr() @ en[own]
        within.sort_indices()
        together = total - (within[rows, columns] if len(rows) else 0)
        counts = zh_total - zh[own].sum(axis=0), en_total - en[own].sum(axis=0)
        pairs = max(1, len(folds) - len(own))
        dice = _dice(together, counts[0][rows], counts[1][columns], pairs)
        best = np.flatnonzero((dice >= LEAST_DICE) & (together >= 2))
        best = best[np.argsort(-dice[best], kind="stable")]
        tables = []
        for side, (terms, others) in enumerate([(rows[best], columns[best]), (columns[best], rows[best])]):
            given = (together[best] - DOUBT / 2) / (counts[side][terms] + DOUBT)
            tables.append(
                _table(terms, others, given, counts[1 - side][others] / pairs, len(counts[side]), CANDIDATES[side])
            )
        return tables

    with ThreadPoolExecutor(min(FOLDS, usable_cores())) as pool:
        tables = zip(*pool.map(without, members), strict=True)
    zh_lexicon, en_lexicon = (
        Lexicon(ids, *(np.concatenate(parts, axis=-1) for parts in zip(*table, strict=True)))
        for ids, table in zip((zh_ids, en_ids), tables, strict=True)
    )
    return zh_lexicon, en_lexicon


def _dice(together: np.ndarray, chinese: np.ndarray, english: np.ndarray, pairs: int) -> np.ndarray:
    """The share of two terms' pairs in which they meet, beyond what chance would give."""
    return 2 * (together - chinese * english / pairs - DOUBT) / np.maximum(chinese + english, 1)


def _occurrences(side: Side) -> tuple[np.ndarray, Any]:
    """Ids for the commonest terms, and which pair has which."""
    from scipy import sparse  # slow to import, and workers that only judge need none

    hashes, rows = map(np.concatenate, zip(*side.terms, strict=True))
    counts = np.bincount(hashes, minlength=2**HASH_BITS)
    common = np.flatnonzero(counts >= 2)
    common = common[np.argsort(-counts[common], kind="stable")[:MOST_TERMS]]
    ids = np.zeros(2**HASH_BITS, np.uint16)
    ids[common] = np.arange(1, len(common) + 1)
    known = ids[hashes] > 0
    cells = rows[known].astype(np.int32), ids[hashes[known]].astype(np.int32)
    matrix = sparse.csr_array((np.ones(known.sum(), bool), cells), shape=(len(side.size), len(common) + 1))
    return ids, matrix.astype(np.float32)


def _table(terms: np.ndarray, others: np.ndarray, given: np.ndarray, anyway: np.ndarray, size: int, most: int) -> Table:
    """Each term's first `most` entries. The other term is in the share `given` of its pairs, and `anyway` of all."""
    order = np.argsort(terms.astype(np.uint16), kind="stable")
    ranks = np.arange(len(order)) - terms[order].searchsorted(terms[order])
    ranks, order = ranks[ranks < most], order[ranks < most]
    candidates, weights, sureness = (np.zeros((most, size), kind) for kind in (np.uint16, np.float32, np.float32))
    cells, given, anyway = (ranks, terms[order]), given[order], anyway[order]
    candidates[cells] = others[order]
    sureness[cells] = np.maximum(given - anyway, 0) / (1 - anyway + 1e-6)
    weights[cells] = np.log(np.maximum(given / anyway, 1))
    return candidates, weights, sureness.max(axis=0)
