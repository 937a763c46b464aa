"""Weighing the evidence. The threshold sets itself, from deliberately mismatched copies of the corpus.

A score is the log of how much likelier a pair's evidence is for a translation than for a mismatch. An English side may
belong to its own Chinese, to the one after, to the one before, or to none of them; the *shares* of these four are
estimated for each source, and a pair is misaligned when its own Chinese is the less likely account.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.stages.clean.alignment.evidence import Evidence, evidence
from hanying.pipeline.stages.clean.alignment.lexicon import FOLDS, Lexicon, learn_lexicons
from hanying.pipeline.stages.clean.alignment.semantic import sentence_vectors
from hanying.pipeline.stages.clean.alignment.terms import Side
from hanying.pipeline.system.hardware import usable_cores

ROUNDS, NEWTON_STEPS = 3, 6
MOST_PAIRS_FITTED = 10_000
LEAST_KNOWN = 1.0
FEWEST_TO_ESTIMATE = 50
RAREST = 1e-3  # even in a source that seems clean, overwhelming evidence counts
DOUBT = 0.3  # a pair goes when the chance that it is a translation is under this


class Pairs:
    """Consecutive pairs, whose English can also be put beside other Chinese."""

    def __init__(self, pairs: pl.DataFrame, encoder: str | Path | None) -> None:
        self.folds = (pairs["zh_key"] // 2 % FOLDS).to_numpy().astype(np.int64)  # the lowest bit is the hold-out's
        self.rows = np.argsort(self.folds, kind="stable")  # one fold at a time, so that its lexicon stays in the cache
        self.chinese, self.english = pairs["zh"], Side.of(pairs["en"].gather(self.rows))
        self.vectors = [sentence_vectors(encoder, pairs[side]) for side in ("zh", "en")] if encoder else None

    def evidence(self, lexicons: tuple[Lexicon, Lexicon], shift: np.ndarray | int = 0) -> Evidence:
        """With the Chinese from `shift` rows on."""
        rows = (np.arange(len(self.rows)) + shift) % len(self.rows)
        found = evidence(
            lexicons, Side.of(self.chinese.gather(rows[self.rows])), self.english, self.folds[rows[self.rows]]
        )
        back = np.argsort(self.rows)
        found = Evidence(*(column[back] for column in found))
        if self.vectors is None:
            return found
        closeness = 10 * (self.vectors[0][rows] * self.vectors[1]).sum(axis=1)
        rows = np.column_stack([found.rows, closeness])
        return found._replace(rows=rows, known=found.known + LEAST_KNOWN, translated=found.translated + closeness)

    def nearby(self) -> np.ndarray:
        """Shifts to sentences that are likely to be on the same subject, but are no neighbours."""
        return np.random.default_rng(0).choice([-5, -4, -3, -2, 2, 3, 4, 5], len(self.rows))


@dataclass(frozen=True)
class Judge:
    lexicons: tuple[Lexicon, Lexicon]
    weights: np.ndarray
    shares: np.ndarray  # [group, 4]
    encoder: str | Path | None

    def scores(self, pairs: Pairs, shift: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's score, and whether enough is known of it to go by that."""
        found = pairs.evidence(self.lexicons, shift)
        return _weighed(found.rows, self.weights), found.known >= LEAST_KNOWN

    def doubts(self, pairs: Pairs, own: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Which pairs are misaligned. Neighbours are only scored where the sample showed that they matter."""
        shares = self.shares[groups]
        rivals = [
            self.scores(pairs, shift)[0] if shares[:, column].max() > 5 * RAREST else 0 * own
            for column, shift in ((1, 1), (2, -1))
        ]
        return _accounts(np.stack([own, *rivals, 0 * own], axis=1), shares)[:, 0] < DOUBT


@dataclass(frozen=True)
class Lesson:
    judge: Judge
    like_mismatches: float  # the share of the sample that nothing tells from a mismatch, with thin evidence or not


def learn(sample: pl.DataFrame, groups: np.ndarray, group_count: int, config: CleanConfig) -> Lesson:
    encoder = config.semantic.model if config.semantic.enabled else None
    pairs = Pairs(sample, encoder)
    lexicons = learn_lexicons(Side.of(pairs.chinese.gather(pairs.rows)), pairs.english, pairs.folds[pairs.rows])
    far = np.zeros(len(groups), np.int64)  # to any other pair of the same group
    for members in (np.flatnonzero(groups == group) for group in range(group_count)):
        order = np.random.default_rng(0).permutation(members)
        far[order] = np.roll(order, 1) - order
    with ThreadPoolExecutor(usable_cores()) as pool:
        found = list(pool.map(partial(pairs.evidence, lexicons), (0, 1, -1, pairs.nearby(), far)))
    (own, after, before, near, distant), informed = (one.rows for one in found), found[0].known >= LEAST_KNOWN
    # The other rules have taken the plainest mismatches from the corpus, so they must go from the copies too.
    near_left, distant_left = (_passes_other_rules(one, config) for one in found[3:])

    fitted = np.arange(0, len(groups), 1 + len(groups) // MOST_PAIRS_FITTED)
    mismatched = np.concatenate([_half(near, near_left, fitted), _half(distant, distant_left, fitted)])
    # To begin with, only the better half is trusted. Mismatches among the examples would teach that those are good.
    weights, trusted = np.zeros(own.shape[1]), found[0].translated >= np.median(found[0].translated[fitted])
    shares = np.tile([1 - 3 * RAREST, RAREST, RAREST, RAREST], (group_count, 1))
    like_mismatches = []
    for _ in range(ROUNDS):  # each round learns from the pairs that the last one trusted
        weights = _regression(own[fitted[trusted[fitted]]], mismatched, weights)
        scores = np.stack([_weighed(found, weights) for found in (own, after, before, 0 * own)], axis=1)
        nulls = [(_weighed(near, weights), near_left), (_weighed(distant, weights), distant_left)]
        like_mismatches.append(_mismatched_share(scores[:, 0], *(null[left] for null, left in nulls)))
        for group in range(group_count):
            members = informed & (groups == group)
            if min((members & left).sum() for _, left in nulls) >= FEWEST_TO_ESTIMATE:
                shares[group] = _shares(scores[members], *(null[members & left] for null, left in nulls))
        trusted = ~informed | (_accounts(scores, shares[groups])[:, 0] >= DOUBT)
        if trusted[fitted].sum() < FEWEST_TO_ESTIMATE:
            break
    return Lesson(Judge(lexicons, weights, shares, encoder), like_mismatches[0])


def _passes_other_rules(found: Evidence, config: CleanConfig) -> np.ndarray:
    uneven = (found.length_ratio > config.max_length_ratio) & ("length_ratio" not in config.skip)
    passes = ~uneven & ~(found.numbers_clash & ("numbers" not in config.skip))
    return passes if passes.sum() >= FEWEST_TO_ESTIMATE else np.ones_like(passes)


def _half(found: np.ndarray, left: np.ndarray, among: np.ndarray) -> np.ndarray:
    rows: np.ndarray = among[left[among]]
    return found[rows[::2]]


def _weighed(found: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("pe,e->p", found, weights)  # unlike BLAS, it sums alike on any number of threads


def _regression(good: np.ndarray, bad: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Logistic, by Newton's method, with both classes weighing the same."""
    rows = np.concatenate([good, bad]).astype(np.float64)
    labels = np.arange(len(rows)) < len(good)
    mass = np.where(labels, len(bad) / len(good), 1)
    loss = partial(_loss, rows, labels, mass)
    for _ in range(NEWTON_STEPS):
        chance = (1 + np.tanh(rows @ weights / 2)) / 2
        slope = (mass * (chance - labels)) @ rows + weights
        curve = (rows * (mass * chance * (1 - chance))[:, None]).T @ rows + np.eye(len(weights))
        step, before = np.linalg.solve(curve, slope), loss(weights)
        # A whole step overshoots where the classes are nearly apart.
        weights = next((weights - step / 2**n for n in range(20) if loss(weights - step / 2**n) < before), weights)
    return weights.round(4).astype(np.float32)  # drops the last bits, in which machines differ


def _loss(rows: np.ndarray, labels: np.ndarray, mass: np.ndarray, weights: np.ndarray) -> float:
    scores: np.ndarray = rows @ weights
    errors: np.ndarray = np.logaddexp(0, np.where(labels, -scores, scores))
    return float(mass @ errors) + float(weights @ weights) / 2


def _mismatched_share(own: np.ndarray, near: np.ndarray, distant: np.ndarray) -> float:
    """Few translations score as low as most mismatches do, so the pairs that score so low count the mismatches.

    Mismatches from nearby score higher than distant ones. The blend of the two that fits best is taken.
    """
    bars = np.quantile(np.concatenate([near, distant]), np.linspace(0.1, 0.6, 11))
    real, *kinds = ((scores[:, None] < bars).mean(axis=0) for scores in (own, near, distant))
    blends = np.array([share * kinds[0] + (1 - share) * kinds[1] for share in np.linspace(0, 1, 11)]) + 1e-9
    amounts = (blends * real).sum(axis=1) / (blends**2).sum(axis=1)
    misfits: np.ndarray = (amounts[:, None] * blends - real) ** 2
    return min(1.0, float(amounts[misfits.sum(axis=1).argmin()]))


def _shares(scores: np.ndarray, near: np.ndarray, distant: np.ndarray) -> np.ndarray:
    wrong = _mismatched_share(scores[:, 0], near, distant)
    wrong -= np.sqrt(wrong * (1 - wrong) / len(scores))  # a small source gets the benefit of the doubt
    shares = np.array([0.7, 0.1, 0.1, 0.1])
    for _ in range(20):  # expectation maximisation, for the neighbours
        _, after, before, _ = _accounts(scores, shares).mean(axis=0)
        rest = max(wrong - after - before, 0)
        shares = np.maximum([1 - after - before - rest, after, before, rest], RAREST)
    return shares


def _accounts(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each pair, the chance of each of the four accounts."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True)) * shares
    return odds / odds.sum(axis=1, keepdims=True)
