"""Normalising whole columns, and the hashes by which texts are compared."""

import string
from collections import defaultdict

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from hanying.pipeline.stages.clean.utf8 import beyond_ascii, joined
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.normalise import MOST_ROUNDS, Settings, steps_for
from hanying.pipeline.text.normalise.step import Step

Changes = defaultdict[str, list[pl.Series]]

ASCII_MARKS = (string.punctuation + " ").encode()
OTHER_MARKS = r"[^\p{L}\p{N}\x00-\x7f]"
LIST_NUMBER = r"^(?:[(（]?(?:[0-9]{1,3}|[一二三四五六七八九十]{1,3}|[a-z])[.)）、．]|[①-⒛]) ?(?<rest>[^0-9])"
LOWER_CASE = bytes(range(256)).lower()


def normalise_column(
    texts: pl.Series, language: Language, settings: Settings, changes: Changes | None = None
) -> pl.Series:
    """What `normalise` gives, faster: Polars finds the rows that a step has work on, and only they reach Python.

    `changes` is given the rows that each step changed.
    """
    changes = defaultdict(list) if changes is None else changes
    whitespace, *others = steps = steps_for(language, settings)
    texts, changed = _apply(whitespace, texts.fill_null(""))  # for most rows this is all
    changes[whitespace.name].append(changed)
    rows = texts.str.contains("|".join(step.trigger for step in others)).arg_true()
    some, stale = texts.gather(rows), np.ones((len(steps), len(rows)), bool)  # whether a step has yet to see a text
    stale[0] = False
    for _ in range(MOST_ROUNDS):
        for number, step in enumerate(steps):
            if len(waiting := pl.Series(np.flatnonzero(stale[number]))):
                after, changed = _apply(step, some.gather(waiting))
                some, changed = some.scatter(waiting, after), waiting.gather(changed)
                stale[number], stale[:, changed.to_numpy()] = False, True
                changes[step.name].append(rows.gather(changed))
    return texts.scatter(rows, some)


def _apply(step: Step, texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    rows = texts.str.contains(step.trigger).arg_true()
    before = texts.gather(rows)
    after = pl.Series(step.rewrite_all(before.to_list()), dtype=pl.String)
    return texts.clone().scatter(rows, after), rows.filter(after != before)


def match_keys(normalised: pl.Series, language: Language, settings: Settings) -> pl.Series:
    """`letter_keys` that are blind to the script too."""
    return letter_keys(_one_script(normalised, language, settings))


def letter_keys(normalised: pl.Series) -> pl.Series:
    """A hash of each text's letters and digits, blind to spacing, punctuation and the case of A to Z.

    Held-out sets are chosen by it, so it must never change: XXH3 is specified, and Polars' own hash is not.
    """
    return pl.Series(np.fromiter(map(xxh3_64_intdigest, _letters(normalised).split(b"\n")), np.uint64, len(normalised)))


def loose_letters(normalised: pl.Series, language: Language, settings: Settings) -> pl.Series:
    """Each text's letters and digits, blind also to script, accents, ligatures and a list's number."""
    texts = _one_script(normalised, language, settings).str.replace(LIST_NUMBER, "${rest}")
    if language == "en":
        rows = beyond_ascii(texts).arg_true()
        texts = texts.scatter(rows, texts.gather(rows).str.normalize("NFKD"))  # an accent becomes a mark of its own
    return pl.Series(normalised.name, [_letters(texts)]).cast(pl.String).str.split("\n").explode()[:-1]


def _letters(texts: pl.Series) -> bytes:
    rows = beyond_ascii(texts).arg_true()
    texts = texts.clone().scatter(rows, texts.gather(rows).str.replace_all(OTHER_MARKS, ""))
    return joined(texts).translate(LOWER_CASE, ASCII_MARKS)


def _one_script(normalised: pl.Series, language: Language, settings: Settings) -> pl.Series:
    if language == "zh" and settings["script"] == "traditional":
        return normalise_column(normalised, language, {"script": "simplified"})
    return normalised
