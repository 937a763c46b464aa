"""The starter corpus, which stands in for what a parent knew when its own data is not in the store."""

from functools import cache

import polars as pl

from hanying.pipeline.config.data import Source
from hanying.pipeline.config.load import load_config
from hanying.pipeline.sources.corpora import is_whole, open_paths
from hanying.pipeline.text.languages import LANGUAGES

HELD_OUT = 300  # pairs for validation, and as many for test


def everyday_source() -> Source:
    return load_config("starter").data.train[0]


@cache
def everyday_pairs() -> dict[str, pl.DataFrame]:
    with open_paths([everyday_source()], "train") as (corpus,):
        pairs = pl.concat(corpus.rows()).filter(is_whole()).select(LANGUAGES)
    places, stride = pl.int_range(pl.len()), len(pairs) // HELD_OUT
    return {
        "valid": pairs.filter(places % stride == 0),
        "test": pairs.filter(places % stride == 1),
        "train": pairs.filter(places % stride > 1),
    }
