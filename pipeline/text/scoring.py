"""BLEU and chrF of detokenised text, by sacreBLEU. `references` holds one list of sentences for each reference set."""

from functools import partial
from itertools import batched
from statistics import fmean
from typing import Any, Literal

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.helpers import extract_all_char_ngrams

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.text.languages import Language

RESAMPLES = 1000
SEED = 12345
SIGNIFICANCE = 0.05

Measure = Literal["bleu", "chrf"]


def bleu(hypotheses: list[str], references: list[list[str]], target: Language) -> float:
    _check_counts(hypotheses, references)
    return min(_bleu_metric(target).corpus_score(hypotheses, references).score, 100.0)


def score(hypotheses: list[str], references: list[list[str]], target: Language) -> dict[str, Any]:
    """`bleu_interval` is half the width of the 95% bootstrap interval."""
    whole, resampled = _bootstrap("bleu", hypotheses, references, target)
    low, high = np.percentile(resampled, [2.5, 97.5])
    first = [one[:1] for one in references]  # a signature counts the references
    return {
        "bleu": round(whole, 4),
        "bleu_interval": round(float(high - low) / 2, 4),
        "chrf": round(_chrf_of(sum(map(_chrf_counts, hypotheses, *references))), 4),
        "signature": str(_bleu_metric(target, first).get_signature()),
        "chrf_signature": str(CHRF(references=first).get_signature()),
        "sentences": len(hypotheses),
    }


def compare(
    baseline: list[str], candidate: list[str], references: list[list[str]], target: Language, measure: Measure = "bleu"
) -> dict[str, Any]:
    """A paired bootstrap test. The verdict on the candidate is "better", "worse" or "no difference"."""
    (old, old_resampled), (new, new_resampled) = (
        _bootstrap(measure, h, references, target) for h in (baseline, candidate)
    )
    # How often does chance alone move the difference by as much as the difference itself?
    chance = np.abs(new_resampled - old_resampled - (new - old))
    p_value = (int((chance >= abs(new - old)).sum()) + 1) / (RESAMPLES + 1)
    return {
        f"baseline_{measure}": round(old, 4),
        f"candidate_{measure}": round(new, 4),
        "p_value": round(p_value, 4),
        "verdict": "no difference" if p_value >= SIGNIFICANCE else "better" if new > old else "worse",
    }


def _bleu_metric(target: Language, references: list[list[str]] | None = None) -> BLEU:
    return BLEU(tokenize="zh" if target == "zh" else "13a", force=True, references=references)


def _bootstrap(
    measure: Measure, hypotheses: list[str], references: list[list[str]], target: Language
) -> tuple[float, np.ndarray]:
    """The score of the whole set, and of resampled sets, which are the same ones for every system."""
    _check_counts(hypotheses, references)
    count, score_of = (
        (partial(_bleu_counts, _bleu_metric(target)), _bleu_of) if measure == "bleu" else (_chrf_counts, _chrf_of)
    )
    counts = np.array(list(map(count, hypotheses, *references)))
    random = np.random.default_rng(SEED)
    draws = (
        np.bincount(random.integers(len(counts), size=len(counts)), minlength=len(counts)) for _ in range(RESAMPLES)
    )
    return score_of(counts.sum(axis=0)), np.array([score_of(draw @ counts) for draw in draws])


def _bleu_counts(metric: BLEU, hypothesis: str, *references: str) -> list[int]:
    found = metric.corpus_score([hypothesis], [[reference] for reference in references])
    return [found.sys_len, found.ref_len, *found.counts, *found.totals]


def _bleu_of(counts: np.ndarray) -> float:
    length, reference_length, *grams = counts.tolist()
    return BLEU.compute_bleu(grams[:4], grams[4:], length, reference_length, smooth_method="exp").score


def _chrf_counts(hypothesis: str, *references: str) -> np.ndarray:
    """The n-grams written, wanted and shared, against the best reference.

    sacreBLEU shows no such counts, and given a whole set it holds 50 kB of n-grams for each sentence.
    """
    written, *others = (extract_all_char_ngrams(text, CHRF.CHAR_ORDER) for text in (hypothesis, *references))
    rows = (
        [(a.total() * bool(b), b.total(), (a & b).total()) for a, b in zip(written, one, strict=True)] for one in others
    )
    return max(map(np.ravel, rows), key=_chrf_of)


def _chrf_of(counts: Any) -> float:
    orders = [(shared / written, shared / wanted) for written, wanted, shared in batched(counts.tolist(), 3) if written]
    precision, recall = map(fmean, zip(*orders or [(0, 0)], strict=True))
    return 100 * (1 + CHRF.BETA**2) * precision * recall / (CHRF.BETA**2 * precision + recall) if recall else 0.0


def _check_counts(hypotheses: list[str], references: list[list[str]]) -> None:
    if not hypotheses or not references:
        raise HanyingError("There are no sentences to score.")
    for sentences in references:
        if isinstance(sentences, str):
            raise TypeError("references must be a list of reference sets, each a list of sentences")
        if len(sentences) != len(hypotheses):
            raise HanyingError(f"There are {len(hypotheses)} translations but {len(sentences)} references.")
