"""Counting kinds of characters by their UTF-8 bytes, which is many times faster than counting a pattern's matches."""

from typing import NamedTuple

import numpy as np
import polars as pl


class Letters(NamedTuple):
    han: pl.Series  # U+4000 to U+9FFF: all but the rarest Chinese characters
    ascii: pl.Series  # A to Z, in either case
    unknown: pl.Series  # all other characters beyond ASCII, be they letters or not


def count_letters(texts: pl.Series) -> Letters:
    data, starts = _bytes_and_starts(texts)
    han = _count(starts_han(data), starts)
    return Letters(han, _count((data | 0x20) - ord("a") < 26, starts), _count(data >= 0xC0, starts) - han)


def count_words(texts: pl.Series) -> pl.Series:
    """Of normalised texts, in which one space parts two words."""
    data, starts = _bytes_and_starts(texts)
    return _count(data == ord(" "), starts) + 1


def beyond_ascii(texts: pl.Series) -> pl.Series:
    return texts.str.len_bytes() > texts.str.len_chars()


def joined(texts: pl.Series) -> bytes:
    """The texts, with a line feed after each."""
    return texts.extend_constant("", 1).str.join("\n").cast(pl.Binary).item()


def joined_sizes(texts: pl.Series) -> np.ndarray:
    """The bytes that each text takes in `joined`."""
    return texts.str.len_bytes().to_numpy().astype(np.int64) + 1


def starts_han(data: np.ndarray) -> np.ndarray:
    """Which bytes begin a character from U+4000 to U+9FFF."""
    return data - 0xE4 <= 0xE9 - 0xE4  # a byte below the range wraps around to above it


def _bytes_and_starts(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    sizes = joined_sizes(texts)
    return np.frombuffer(joined(texts), np.uint8), sizes.cumsum() - sizes


def _count(marked: np.ndarray, starts: np.ndarray) -> pl.Series:
    return pl.Series(np.add.reduceat(marked.view(np.uint8), starts, dtype=np.uint32))
