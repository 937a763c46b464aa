"""A quick sieve for many long strings in many lines."""

import numpy as np
import polars as pl

from hanying.pipeline.stages.clean.utf8 import joined, joined_sizes

GRAM_BYTES, STRIDE = 16, 14
SHORTEST_BYTES = GRAM_BYTES + STRIDE - 1
TABLE_BITS = 24


def may_contain(lines: pl.Series, wanted: pl.Series) -> pl.Series:
    """True for every line that has one of the strings, and for a few others. None is under SHORTEST_BYTES long.

    Wherever such a string lies, a gram at a multiple of the stride lies inside its start, so only those are looked up.
    """
    table = np.zeros(2**TABLE_BITS, bool)
    sizes = joined_sizes(wanted)
    table[_grams(joined(wanted), (sizes.cumsum() - sizes)[:, None] + np.arange(STRIDE))] = True
    content = joined(lines)
    places = np.arange(0, len(content), STRIDE)
    found = np.zeros(len(lines), bool)
    found[joined_sizes(lines).cumsum().searchsorted(places[table[_grams(content, places)]], "right")] = True
    return pl.Series(found)


def _grams(content: bytes, places: np.ndarray) -> np.ndarray:
    words = np.ndarray(len(content) + 8, "<u8", content + bytes(GRAM_BYTES), strides=(1,))
    mixed: np.ndarray = words[places] * np.uint64(0x9E3779B97F4A7C15) + words[places + 8]
    return mixed * np.uint64(0xC2B2AE3D27D4EB4F) >> 64 - TABLE_BITS
