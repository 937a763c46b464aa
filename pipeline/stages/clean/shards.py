"""The work that is done a shard at a time, wherever the executor puts it."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow

from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.stages.clean.overlap import HeldOut
from hanying.pipeline.stages.clean.repairs import swapped_back, words_joined
from hanying.pipeline.stages.clean.report import Edits, Lengths, Tally, add_lengths, length_counts
from hanying.pipeline.stages.clean.rules import first_reason
from hanying.pipeline.stages.clean.text import Changes, match_keys, normalise_column
from hanying.pipeline.store.pair_files import origins_file, read_shard, write_shard
from hanying.pipeline.text.languages import LANGUAGES
from hanying.pipeline.text.normalise import Settings

PAIRS_IN_CACHE = 25_000  # the many passes over so few stay in the processor's cache


@dataclass(frozen=True)
class Shard:
    source: str
    as_read: Path
    normalised: Path  # scratch space between the two passes
    start: int  # its first row in the ledger
    size: int
    first_row: int  # that of its source, counted from the shard's start
    file_ends: dict[str, int]  # the row before which each of the source's files ends, counted likewise

    def files_of(self, rows: pl.Series | np.ndarray) -> np.ndarray:
        return np.searchsorted(list(self.file_ends.values()), rows, "right")

    def origins(self, rows: pl.Series, lines: pl.Series) -> pl.DataFrame:
        files = pl.Series(list(self.file_ends)).gather(self.files_of(rows))
        return pl.DataFrame({"file": files, "line": lines}).select(pl.lit(self.source).alias("source"), pl.all())

    def normalised_pairs(self) -> pl.DataFrame:
        """Only the rows that are then taken are read from the disk."""
        return pl.DataFrame(pyarrow.ipc.open_file(pyarrow.py_buffer(np.memmap(self.normalised, mode="r"))).read_all())

    def copy_of(self, rows: pl.Series | np.ndarray) -> pl.DataFrame:
        """For a few rows that are kept a while. Merely gathered, they would keep the whole file mapped."""
        return pl.read_ipc(self.normalised_pairs()[rows].write_ipc(None).getvalue())


@dataclass(frozen=True)
class Selection:
    """One file to write, from some rows of some normalised shards."""

    path: Path
    parts: list[tuple[Shard, pl.Series]]


def judge_shard(config: CleanConfig, settings: Settings, shard: Shard) -> tuple[pl.DataFrame, Edits]:
    """Normalise and filter a shard. Returns its part of the ledger, and what was changed."""
    read = read_shard(shard.as_read, columns=["zh", "en", "problem", "line"]).with_row_index("row")
    parts, edits = zip(
        *(_judge(config, settings, shard, part.rechunk()) for part in read.iter_slices(PAIRS_IN_CACHE)), strict=True
    )
    judged = pl.concat(parts)
    shard.normalised.write_bytes(judged.select(*LANGUAGES, "zh_key", read["line"]).write_ipc(None).getbuffer())
    return judged.drop(LANGUAGES), sum(edits, Edits())


def _judge(config: CleanConfig, settings: Settings, shard: Shard, read: pl.DataFrame) -> tuple[pl.DataFrame, Edits]:
    changes: Changes = defaultdict(list)
    pairs = swapped_back(read.select(pl.col(LANGUAGES).fill_null("")), changes)
    if settings["join_segmented"]:
        pairs = words_joined(pairs, shard.files_of(read["row"]), changes)
    pairs = pl.DataFrame([normalise_column(pairs[language], language, settings, changes) for language in LANGUAGES])
    reason = first_reason(pairs.with_columns(read["problem"], zh_read=read["zh"], en_read=read["en"]), config)
    edits = Edits.of(
        changes, read, pairs, reason.is_null(), lambda rows: shard.origins(read["row"][rows], read["line"][rows])
    )
    pairs = pairs.select(pl.when(reason.is_null()).then(pl.all()).otherwise(pl.lit("")))  # spend no more on the rest
    keys = {f"{language}_key": match_keys(pairs[language], language, settings) for language in LANGUAGES}
    # Polars' own hash will do for duplicates, since it is compared only within this run.
    return pairs.with_columns(**keys, pair_key=pairs.hash_rows(), reason=reason), edits


def find_leaks(held_out: HeldOut, shard: Shard) -> pl.Series:
    """The rows of the ledger that hold one of those sentences."""
    return held_out.found_in(shard.normalised_pairs())["row"].unique() + shard.start


def write_selection(selection: Selection) -> Lengths:
    """Write the file, and return its length histograms."""
    parts = [(shard, rows, shard.normalised_pairs()[rows]) for shard, rows in selection.parts]
    pairs = pl.concat(part.select(LANGUAGES) for _, _, part in parts)
    write_shard(pairs, selection.path)
    write_shard(
        pl.concat(shard.origins(rows, part["line"]) for shard, rows, part in parts), origins_file(selection.path)
    )
    return add_lengths([length_counts(part) for part in pairs.iter_slices(PAIRS_IN_CACHE)])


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
