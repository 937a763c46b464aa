"""BLEU and chrF of detokenised text, by sacreBLEU. `references` holds one list of sentences for each reference set."""

from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.languages import Language

RESAMPLES = 1000
SEED = 12345
SIGNIFICANCE = 0.05
SENTENCES_AT_ONCE = 100


def bleu(hypotheses: list[str], references: list[list[str]], target: Language) -> float:
    _check_counts(hypotheses, references)
    return min(_bleu_metric(target).corpus_score(hypotheses, references).score, 100.0)


def score(hypotheses: list[str], references: list[list[str]], target: Language) -> dict[str, Any]:
    """`bleu_interval` is half the width of the 95% bootstrap interval."""
    _check_counts(hypotheses, references)
    metric, chrf = _bleu_metric(target), CHRF()
    whole, resampled = _bootstrap(metric, hypotheses, references)
    low, high = np.percentile(resampled, [2.5, 97.5])
    return {
        "bleu": round(whole, 4),
        "bleu_interval": round(float(high - low) / 2, 4),
        "chrf": round(_score_of(chrf, _statistics(chrf, hypotheses, references).sum(axis=0)), 4),
        "signature": str(metric.get_signature()),
        "chrf_signature": str(chrf.get_signature()),
        "sentences": len(hypotheses),
    }


def compare(baseline: list[str], candidate: list[str], references: list[list[str]], target: Language) -> dict[str, Any]:
    """A paired bootstrap test. The verdict on the candidate is "better", "worse" or "no difference"."""
    _check_counts(baseline, references)
    _check_counts(candidate, references)
    metric = _bleu_metric(target)
    (old, old_resampled), (new, new_resampled) = (_bootstrap(metric, h, references) for h in (baseline, candidate))
    # How often does chance alone move the difference by as much as the difference itself?
    chance = np.abs(new_resampled - old_resampled - (new - old))
    p_value = (int((chance >= abs(new - old)).sum()) + 1) / (RESAMPLES + 1)
    return {
        "baseline_bleu": round(old, 4),
        "candidate_bleu": round(new, 4),
        "p_value": round(p_value, 4),
        "verdict": "no difference" if p_value >= SIGNIFICANCE else "better" if new > old else "worse",
    }


def _bleu_metric(target: Language) -> BLEU:
    return BLEU(tokenize="zh" if target == "zh" else "13a", force=True)


def _bootstrap(metric: BLEU, hypotheses: list[str], references: list[list[str]]) -> tuple[float, np.ndarray]:
    """The BLEU of the whole set, and of resampled sets, which are the same ones for every system."""
    counts = _statistics(metric, hypotheses, references)
    random = np.random.default_rng(SEED)
    draws = (
        np.bincount(random.integers(len(counts), size=len(counts)), minlength=len(counts)) for _ in range(RESAMPLES)
    )
    totals = [counts.sum(axis=0), *(draw @ counts for draw in draws)]
    whole, *resampled = (_score_of(metric, total) for total in totals)
    return whole, np.array(resampled)


def _statistics(metric: BLEU | CHRF, hypotheses: list[str], references: list[list[str]]) -> np.ndarray:
    """A row for each sentence. Given all at once, sacreBLEU would hold 50 kB of n-grams for each."""
    parts = (slice(start, start + SENTENCES_AT_ONCE) for start in range(0, len(hypotheses), SENTENCES_AT_ONCE))
    return np.concatenate(
        [metric._extract_corpus_statistics(hypotheses[part], [one[part] for one in references]) for part in parts]
    )


def _score_of(metric: BLEU | CHRF, totals: np.ndarray) -> float:
    return metric._compute_score_from_stats(totals.tolist()).score


def _check_counts(hypotheses: list[str], references: list[list[str]]) -> None:
    if not hypotheses or not references:
        raise HanyingError("There are no sentences to score.")
    for sentences in references:
        if isinstance(sentences, str):
            raise TypeError("references must be a list of reference sets, each a list of sentences")
        if len(sentences) != len(hypotheses):
            raise HanyingError(f"There are {len(hypotheses)} translations but {len(sentences)} references.")
