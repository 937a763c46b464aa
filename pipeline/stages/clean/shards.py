"""The work that is done a shard at a time, wherever the executor puts it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow

from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.stages.clean.report import Lengths, Tally, add_lengths, length_counts
from hanying.pipeline.stages.clean.rules import first_reason
from hanying.pipeline.stages.clean.text import match_keys, normalise_column
from hanying.pipeline.store.pair_files import origins_file, read_shard, write_shard
from hanying.pipeline.text.languages import LANGUAGES
from hanying.pipeline.text.normalise import Settings

PAIRS_IN_CACHE = 25_000  # the many passes over so few stay in the processor's cache


@dataclass(frozen=True)
class Shard:
    source: str
    as_read: Path
    normalised: Path  # scratch space between the two passes
    file_ends: dict[str, int]  # the row before which each of the source's files ends, counted from the shard's start

    def origins(self, rows: pl.Series, lines: pl.Series) -> pl.DataFrame:
        files = pl.Series(list(self.file_ends)).gather(np.searchsorted(list(self.file_ends.values()), rows, "right"))
        return pl.DataFrame({"file": files, "line": lines}).select(pl.lit(self.source).alias("source"), pl.all())


@dataclass(frozen=True)
class Selection:
    """One file to write, from some rows of some normalised shards."""

    path: Path
    parts: list[tuple[Shard, pl.Series]]


def judge_shard(config: CleanConfig, settings: Settings, shard: Shard) -> pl.DataFrame:
    """Normalise and filter a shard, and return its part of the ledger."""
    read = read_shard(shard.as_read, columns=["zh", "en", "problem", "line"])
    judged = pl.concat(_judge(config, settings, part.rechunk()) for part in read.iter_slices(PAIRS_IN_CACHE))
    shard.normalised.write_bytes(judged.select(*LANGUAGES, read["line"]).write_ipc(None).getbuffer())
    return judged.drop(LANGUAGES)


def _judge(config: CleanConfig, settings: Settings, read: pl.DataFrame) -> pl.DataFrame:
    pairs = pl.DataFrame([normalise_column(read[language], language, settings) for language in LANGUAGES])
    reason = first_reason(pairs.with_columns(read["problem"], zh_read=read["zh"], en_read=read["en"]), config)
    pairs = pairs.select(pl.when(reason.is_null()).then(pl.all()).otherwise(pl.lit("")))  # spend no more on the rest
    keys = {f"{language}_key": match_keys(pairs[language], language, settings) for language in LANGUAGES}
    # Polars' own hash will do for duplicates, since it is compared only within this run.
    return pairs.with_columns(**keys, pair_key=pairs.hash_rows(), reason=reason)


def write_selection(selection: Selection) -> Lengths:
    """Write the file, and return its length histograms."""
    parts = [(shard, rows, _mapped(shard.normalised)[rows]) for shard, rows in selection.parts]
    pairs = pl.concat(part.select(LANGUAGES) for _, _, part in parts)
    write_shard(pairs, selection.path)
    write_shard(
        pl.concat(shard.origins(rows, part["line"]) for shard, rows, part in parts), origins_file(selection.path)
    )
    return add_lengths([length_counts(part) for part in pairs.iter_slices(PAIRS_IN_CACHE)])


def _mapped(path: Path) -> pl.DataFrame:
    """Only the rows that are then taken are read from the disk."""
    return pl.DataFrame(pyarrow.ipc.open_file(pyarrow.py_buffer(np.memmap(path, mode="r"))).read_all())


def write_rejected(folder: Path, judged: tuple[Shard, pl.Series]) -> Tally:
    """Write a shard's rejected pairs as they were read, so that they can be found in their source."""
    shard, reasons = judged
    rows = reasons.is_not_null().arg_true()
    read = read_shard(shard.as_read)[rows]
    rejected = read.select(
        pl.col(LANGUAGES).fill_null(""),
        reasons.drop_nulls().cast(pl.String),
        *shard.origins(rows, read["line"]),
        "problem",
    )
    write_shard(rejected, folder / shard.as_read.name)
    return Tally.of(shard.source, "train", len(reasons), rejected)
