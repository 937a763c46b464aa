"""The work that is done a shard at a time, wherever the executor puts it."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow

from hanying.pipeline.clean.report import Tally, length_counts
from hanying.pipeline.clean.rules import first_reason
from hanying.pipeline.clean.text import match_keys, normalise_column
from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.languages import LANGUAGES, Language
from hanying.pipeline.normalise import Settings

ROW_GROUP_PAIRS = 50_000


@dataclass(frozen=True)
class Shard:
    source: str
    as_read: Path
    normalised: Path  # scratch space between the two passes


@dataclass(frozen=True)
class Selection:
    """One file to write, from some rows of some normalised shards."""

    path: Path
    parts: list[tuple[Path, pl.Series]]


def judge_shard(config: CleanConfig, settings: Settings, shard: Shard) -> pl.DataFrame:
    """Normalise and filter a shard, and return its part of the ledger."""
    read = pl.read_parquet(shard.as_read, columns=["zh", "en", "problem"], glob=False).rechunk()
    zh, en = (normalise_column(read[language], language, settings) for language in LANGUAGES)
    pl.DataFrame([zh, en]).write_ipc(shard.normalised, compression="uncompressed")
    keys = pl.DataFrame({"zh_key": match_keys(zh, "zh", settings), "en_key": match_keys(en, "en", settings)})
    pairs = keys.with_columns(zh, en, read["problem"], zh_read=read["zh"], en_read=read["en"])
    # Polars' own hash will do for duplicates, since it is compared only within this run.
    return keys.with_columns(pair_key=pairs.select("zh", "en").hash_rows(), reason=first_reason(pairs, config))


def write_selection(selection: Selection) -> dict[Language, list[int]]:
    """Write the file, and return its length histograms."""
    pairs = pl.concat(_mapped(path)[rows] for path, rows in selection.parts)
    write_pairs(pairs, selection.path)
    return length_counts(pairs)


def _mapped(path: Path) -> pl.DataFrame:
    """Only the rows that are then taken are read from the disk."""
    return pl.DataFrame(pyarrow.ipc.open_file(pyarrow.memory_map(str(path))).read_all())


def write_rejected(folder: Path, judged: tuple[Shard, pl.Series]) -> Tally:
    """Write a shard's rejected pairs as they were read, so that they can be found in their source."""
    shard, reasons = judged
    rejected = (
        pl.read_parquet(shard.as_read, glob=False)
        .with_columns(reason=reasons)
        .filter(pl.col("reason").is_not_null())
        .select(
            pl.col(LANGUAGES).fill_null(""),
            pl.col("reason").cast(pl.String),
            source=pl.lit(shard.source),
            line="line",
            problem="problem",
        )
    )
    write_pairs(rejected, folder / shard.as_read.name)
    return Tally.of(shard.source, "train", len(reasons), rejected)


def write_pairs(pairs: pl.DataFrame, path: Path) -> None:
    """The bytes depend on the rows alone, not on how they were chunked."""
    path.parent.mkdir(exist_ok=True)
    pairs.rechunk().write_parquet(path, compression="lz4", statistics=False, row_group_size=ROW_GROUP_PAIRS)
