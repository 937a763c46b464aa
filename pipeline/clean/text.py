"""Normalising whole columns, and the hashes by which texts are compared."""

import string

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from hanying.pipeline.languages import Language
from hanying.pipeline.normalise import Settings, normalise, trigger

ASCII_MARKS = (string.punctuation + " ").encode()
OTHER_MARKS = r"[^\p{L}\p{N}\x00-\x7f]+"


def normalise_column(texts: pl.Series, language: Language, settings: Settings) -> pl.Series:
    """Most rows are already right. Polars finds the others, and only they pass through Python."""
    texts = texts.fill_null("")
    rows = texts.str.contains(trigger(language, settings)).arg_true()
    if rows.is_empty():
        return texts
    return texts.scatter(rows, pl.Series(normalise(texts.gather(rows).to_list(), language, settings)))


def match_keys(normalised: pl.Series, language: Language, settings: Settings) -> pl.Series:
    """A hash of each text's letters and digits, blind to case, spacing, punctuation and script.

    Held-out sets are chosen by it, so it must never change: XXH3 is specified, and Polars' own hash is not.
    """
    if language == "zh" and settings["script"] == "traditional":
        normalised = normalise_column(normalised, language, {"script": "simplified"})
    lines = _as_lines(normalised.str.replace_all(OTHER_MARKS, "").str.to_lowercase())
    return _hash_lines(lines.translate(None, ASCII_MARKS), len(normalised))


def exact_keys(normalised: pl.Series) -> pl.Series:
    return _hash_lines(_as_lines(normalised), len(normalised))


def _as_lines(normalised: pl.Series) -> bytes:
    return normalised.str.join("\n").cast(pl.Binary).item()


def _hash_lines(lines: bytes, count: int) -> pl.Series:
    return pl.Series(np.fromiter(map(xxh3_64_intdigest, lines.split(b"\n")), np.uint64, count))
