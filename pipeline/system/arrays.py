"""Lists of unequal lengths, laid end to end in one array."""

import numpy as np


def counting_up(lengths: np.ndarray) -> np.ndarray:
    """[2, 3] -> [0, 1, 0, 1, 2]"""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
