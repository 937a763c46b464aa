"""Putting right what a whole row or a whole file shows to be wrong, before each text is normalised."""

import numpy as np
import polars as pl

from hanying.pipeline.stages.clean.text import Changes
from hanying.pipeline.text.languages import HAN
from hanying.pipeline.text.normalise.punctuation import join_words
from hanying.pipeline.text.spans import rewrite_prose

ZH, EN = pl.col("zh"), pl.col("en")
LONGEST_RUN = 4  # of characters without a space, in nearly every line of a segmented file


def swapped_back(pairs: pl.DataFrame, changes: Changes) -> pl.DataFrame:
    rows = (~pairs["zh"].str.contains(f"[{HAN}]")).arg_true()
    en = pairs["en"].gather(rows)
    rows = rows.filter(en.str.count_matches(f"[{HAN}]") * 10 > en.str.count_matches("[A-Za-z]"))
    changes["swapped"].append(rows)
    return pairs.with_columns(
        pairs[one].clone().scatter(rows, pairs[other].gather(rows)) for one, other in (("zh", "en"), ("en", "zh"))
    )


def words_joined(pairs: pl.DataFrame, files: np.ndarray, changes: Changes) -> pl.DataFrame:
    """`别 走吧` has a pause in a file of subtitles, and two words in a file that is segmented throughout."""
    spaced = pairs["zh"].str.contains(f"[{HAN}] [{HAN}]")
    if not spaced.any():
        return pairs
    signs = pl.DataFrame(
        {"file": files, "spaced": spaced, "long": pairs["zh"].str.contains(f"[{HAN}]{{{LONGEST_RUN + 1}}}")}
    )
    segmented = (pl.col("spaced").mean() > 0.7) & (pl.col("long").mean() < 0.1) & (pl.len() >= 10)
    rows = signs.select(segmented.over("file") & pl.col("spaced")).to_series().arg_true()
    changes["join_segmented"].append(rows)
    texts = pl.Series([rewrite_prose(text, join_words) for text in pairs["zh"].gather(rows)], dtype=pl.String)
    return pairs.with_columns(pairs["zh"].clone().scatter(rows, texts))
