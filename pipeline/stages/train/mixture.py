"""How often each source is drawn, where its config does not say."""

from typing import Any

import numpy as np

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.sampler import Sampler

LONGEST_EPOCH = 10**9  # pairs; its order is in memory
MOST_REPEATS = 8  # more would be learned by heart
OUTNUMBERED = 4  # a source is repeated once the largest has this many times its text
SYNTHETIC_FOR_EACH_REAL = 2  # tokens; beyond this, the real pairs are repeated


def weighted_sampler(
    pairs: Pairs, runs: list[dict[str, Any]], given: dict[str, float] | None, replay: float
) -> Sampler:
    """`runs` describes the sources in `pairs`, and `given` has the config's weights."""
    if not runs:
        return Sampler(pairs)
    sizes, kinds = np.array([run["pairs"] for run in runs]), np.array([run["kind"] for run in runs])
    tokens = np.diff(pairs.target.offsets[np.append(0, sizes.cumsum())]) + sizes
    stated = np.array([(given or {}).get(run["given"]) for run in runs], float)
    real, replayed = kinds == "real", kinds == "replayed"

    weights = np.ones(len(runs))
    weights[real] = np.sqrt(tokens[real].max(initial=1) / (OUTNUMBERED * tokens[real])).clip(1, MOST_REPEATS)
    back_translated = (tokens * np.nan_to_num(stated, nan=1))[kinds == "back-translated"].sum()
    if real.any():
        weights[real] *= np.clip(
            back_translated / (SYNTHETIC_FOR_EACH_REAL * weights[real] @ tokens[real]), 1, MOST_REPEATS
        )
    weights = np.where(np.isnan(stated), weights, stated)
    if replayed.any() and not replayed.all():
        weights[replayed] = replay / (1 - replay) * (weights[~replayed] @ tokens[~replayed]) / tokens[replayed].sum()
    drawn = np.maximum(1, np.rint(sizes * weights)).astype(int)
    if drawn.sum() > max(sizes.sum(), LONGEST_EPOCH):
        raise HanyingError(
            f"The weights make an epoch of {drawn.sum():,} pairs. Only their ratios matter: lower them all."
        )
    return Sampler(pairs, list(zip(sizes.tolist(), drawn.tolist(), strict=True)))
