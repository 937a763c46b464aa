"""Texts as hashed terms, cut from their UTF-8 bytes with no Python for each text."""

from typing import NamedTuple

import numpy as np
import polars as pl

from hanying.pipeline.stages.clean.utf8 import joined, starts_han

HASH_BITS = 20
STEM_BYTES = 6  # a word counts by its start, so that its inflections are one term
MARKS = b'?!:(%"'  # the ASCII marks that a translation tends to keep
WORD, MARK, WIDE = 1, 2, 3

_KINDS = bytes(WORD if chr(b).isalnum() and b < 128 else MARK if b in MARKS else WIDE * (b >= 0xE0) for b in range(256))
_FIRST_BYTES = (1 << 8 * np.arange(8, dtype=np.uint64)) - np.uint64(1)
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Terms(NamedTuple):
    """The terms of many texts, end to end."""

    hashes: np.ndarray
    rows: np.ndarray  # ascending

    def only(self, chosen: np.ndarray) -> Terms:
        places = np.flatnonzero(chosen)  # quicker than a mask that is hard to predict
        return Terms(self.hashes.take(places), self.rows.take(places))


class Side(NamedTuple):
    """One language of some pairs."""

    terms: list[Terms]  # words and marks; for Chinese also its characters, and each two in a row
    words: Terms  # those in Latin letters, which a translation may copy
    numbers: Terms
    size: np.ndarray  # in bytes: a Chinese character takes three, and says about as much as three letters

    @classmethod
    def of(cls, texts: pl.Series) -> Side:
        content = joined(texts).lower()
        size = texts.str.len_bytes().to_numpy().astype(np.int64)
        ends = (size + 1).cumsum()
        kinds = np.frombuffer(content.translate(_KINDS), np.uint8)
        from_each_byte = np.ndarray(len(content), "<u8", content + bytes(8), strides=(1,))

        def terms(starts: np.ndarray, values: np.ndarray) -> Terms:
            counts = np.diff(starts.searchsorted(ends), prepend=0)
            return Terms(_hashed(values), np.repeat(np.arange(len(size)), counts))

        edges = np.flatnonzero(np.diff(kinds == WORD, prepend=False))
        starts, marks = edges[::2], np.flatnonzero(kinds == MARK)
        stems = from_each_byte[starts] & _FIRST_BYTES[np.minimum(edges[1::2] - starts, STEM_BYTES)]
        words, is_number = terms(starts, stems), (stems & 0xFF) <= ord("9")
        found = [words, terms(marks, from_each_byte[marks] & 0xFF)]
        if texts.name == "zh":
            wide = np.flatnonzero(kinds == WIDE)
            values = from_each_byte[wide]
            first, fourth = values.view(np.uint8)[::8], values.view(np.uint8)[3::8]
            twos = np.flatnonzero(starts_han(first) & starts_han(fourth))
            characters = terms(wide, values & _FIRST_BYTES[3])
            found += [characters, Terms(_hashed(values.take(twos) & _FIRST_BYTES[6]), characters.rows.take(twos))]
        return cls(found, words.only(~is_number), words.only(is_number), size)


def _hashed(values: np.ndarray) -> np.ndarray:
    mixed: np.ndarray = values * _ODD
    mixed >>= 64 - HASH_BITS
    return mixed.view(np.int64)
