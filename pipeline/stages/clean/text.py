"""Normalising whole columns, and the hashes by which texts are compared."""

import string

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from hanying.pipeline.stages.clean.utf8 import beyond_ascii, joined
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.normalise import MOST_ROUNDS, Settings, steps_for
from hanying.pipeline.text.normalise.step import Step

ASCII_MARKS = (string.punctuation + " ").encode()
OTHER_MARKS = r"[^\p{L}\p{N}\x00-\x7f]"
LOWER_CASE = bytes(range(256)).lower()


def normalise_column(texts: pl.Series, language: Language, settings: Settings) -> pl.Series:
    """What `normalise` gives, faster: Polars finds the rows that a step has work on, and only they reach Python."""
    whitespace, *others = steps = steps_for(language, settings)
    texts = _apply(whitespace, texts.fill_null(""))  # for most rows this is all, and it never needs a second round
    if not others:
        return texts
    rows = texts.str.contains("|".join(step.trigger for step in others)).arg_true()
    for round_steps in (others, *[steps] * (MOST_ROUNDS - 1)):
        if rows.is_empty():
            break
        before = after = texts.gather(rows)
        for step in round_steps:
            after = _apply(step, after)
        texts = texts.scatter(rows, after)
        rows = rows.filter(after != before)
    return texts


def _apply(step: Step, texts: pl.Series) -> pl.Series:
    rows = texts.str.contains(step.trigger).arg_true()
    return texts.clone().scatter(
        rows, pl.Series(list(map(step.rewrite, texts.gather(rows).to_list())), dtype=pl.String)
    )


def match_keys(normalised: pl.Series, language: Language, settings: Settings) -> pl.Series:
    """`letter_keys` that are blind to the script too."""
    if language == "zh" and settings["script"] == "traditional":
        normalised = normalise_column(normalised, language, {"script": "simplified"})
    return letter_keys(normalised)


def letter_keys(normalised: pl.Series) -> pl.Series:
    """A hash of each text's letters and digits, blind to spacing, punctuation and the case of A to Z.

    Held-out sets are chosen by it, so it must never change: XXH3 is specified, and Polars' own hash is not.
    """
    rows = beyond_ascii(normalised).arg_true()
    texts = normalised.clone().scatter(rows, normalised.gather(rows).str.replace_all(OTHER_MARKS, ""))
    lines = joined(texts).translate(LOWER_CASE, ASCII_MARKS).split(b"\n")
    return pl.Series(np.fromiter(map(xxh3_64_intdigest, lines), np.uint64, len(normalised)))
