"""Which script a corpus or a test set is written in."""

from collections import Counter
from pathlib import Path

import polars as pl

from hanying.pipeline.store.pair_files import read_shard
from hanying.pipeline.text.normalise.script import SCRIPTS, Script, only_in

NEARLY_ALL = 0.9
SAMPLE_ROWS = 5000  # of each shard


def count_scripts(texts: pl.Series) -> Counter[Script]:
    """About how many of the texts show each script."""
    stride = 1 + len(texts) // SAMPLE_ROWS
    sample = texts.gather_every(stride)
    return Counter({script: stride * int(sample.str.contains(only_in(script)).sum()) for script in SCRIPTS})


def count_scripts_in_shard(path: Path) -> Counter[Script]:
    return count_scripts(read_shard(path, columns=["zh"])["zh"])


def choose_script(counts: Counter[Script]) -> Script:
    return "traditional" if counts["traditional"] > NEARLY_ALL * counts.total() else "simplified"
