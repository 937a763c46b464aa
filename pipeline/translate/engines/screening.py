"""Finds the likeliest next token without scoring every token in float32. N rows, D width, V vocabulary size.

With x and a token's weights w rounded to int8 as x' and w', |x·w - x'·w'| <= |x| |w - w'| + |x - x'| |w'|. A token
whose rough score is below the best by more than twice that cannot be the best. The few others are scored in float32.
"""

import numpy as np
import torch
from torch import Tensor

# Beyond these, scoring every token is quicker.
FEWEST_ROWS = 32
MOST_CANDIDATES = 32  # a row, on average


class Screen:
    def __init__(self, weight: Tensor) -> None:
        """From the generator's weights, [V, D]."""
        self.weight = weight.numpy()
        scaled = weight * (127 / weight.abs().max())
        rounded = scaled.round()
        self.rounded = rounded.to(torch.int8).T
        self.longest, self.longest_error = _lengths(rounded).max(), _lengths(scaled - rounded).max()

    def likeliest(self, x: Tensor, banned: list[int]) -> tuple[np.ndarray, np.ndarray] | None:
        """Each row's best token and its logit, both [N, 1], or None where screening would not pay."""
        if len(x) < FEWEST_ROWS:
            return None
        scaled = x * (127 / x.abs().amax(dim=1, keepdim=True))
        rounded = scaled.round()
        error = _lengths(scaled) * self.longest_error + _lengths(scaled - rounded) * self.longest
        if not error.isfinite().all():
            return None
        rough = torch._int_mm(rounded.to(torch.int8), self.rounded).numpy()
        rough[:, banned] = np.iinfo(rough.dtype).min
        cells = np.flatnonzero(rough >= (rough.max(axis=1) - 2 * error.ceil().int().numpy())[:, None])
        if len(cells) > MOST_CANDIDATES * len(x):
            return None
        rows, ids = np.divmod(cells, rough.shape[1])
        logits = np.vecdot(x.numpy()[rows], self.weight[ids])
        best = np.lexsort((-logits, rows))[rows.searchsorted(np.arange(len(x)))]
        return ids[best, None], logits[best, None]


def _lengths(rows: Tensor) -> Tensor:
    return torch.linalg.vector_norm(rows, dim=1)
