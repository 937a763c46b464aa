"""Normalising whole columns, and the hashes by which texts are compared."""

import string

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from hanying.pipeline.languages import Language
from hanying.pipeline.normalise import MOST_ROUNDS, Settings, steps_for

ASCII_MARKS = (string.punctuation + " ").encode()
OTHER_MARKS = r"[^\p{L}\p{N}\x00-\x7f]"
LOWER_CASE = bytes(range(256)).lower()


def normalise_column(texts: pl.Series, language: Language, settings: Settings) -> pl.Series:
    """What `normalise` gives, faster: Polars finds the rows that a step has work on, and only they reach Python."""
    steps = steps_for(language, settings)
    texts = texts.fill_null("").clone()
    rows = texts.str.contains("|".join(step.trigger for step in steps)).arg_true()
    for _ in range(MOST_ROUNDS):
        if rows.is_empty():
            break
        before = texts.gather(rows)
        after = before.clone()
        for step in steps:
            own = after.str.contains(step.trigger).arg_true()
            after = after.scatter(own, pl.Series(list(map(step.rewrite, after.gather(own).to_list())), dtype=pl.String))
        texts = texts.scatter(rows, after)
        rows = rows.filter(after != before)
    return texts


def match_keys(normalised: pl.Series, language: Language, settings: Settings) -> pl.Series:
    """A hash of each text's letters and digits, blind to spacing, punctuation, script and the case of A to Z.

    Held-out sets are chosen by it, so it must never change: XXH3 is specified, and Polars' own hash is not.
    """
    if language == "zh" and settings["script"] == "traditional":
        normalised = normalise_column(normalised, language, {"script": "simplified"})
    lines = _as_lines(normalised.str.replace_all(OTHER_MARKS, "")).translate(LOWER_CASE, ASCII_MARKS).split(b"\n")
    return pl.Series(np.fromiter(map(xxh3_64_intdigest, lines), np.uint64, len(normalised)))


def count_bytes(normalised: pl.Series, *kinds: bytes) -> list[pl.Series]:
    """For each kind, how many of each text's UTF-8 bytes are among it. Many times faster than counting matches."""
    lines = _as_lines(normalised) + b"\n"
    counts = []
    for kind in kinds:
        kept = np.frombuffer(lines.translate(None, bytes(set(range(256)) - set(kind + b"\n"))), np.uint8)
        counts.append(pl.Series(np.diff(np.flatnonzero(kept == ord("\n")), prepend=-1) - 1)[: len(normalised)])
    return counts


def _as_lines(normalised: pl.Series) -> bytes:
    return normalised.str.join("\n").cast(pl.Binary).item()
