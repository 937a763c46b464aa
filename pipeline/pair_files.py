"""The Parquet files in which download and clean keep their pairs."""

from pathlib import Path

import polars as pl

from hanying.pipeline.files import flush

ROW_GROUP_PAIRS = 50_000


def split_files(clean: Path, split: str) -> list[Path]:
    return sorted((clean / split).glob("*.parquet"))


def read_validation(clean: Path) -> pl.DataFrame:
    return pl.read_parquet(split_files(clean, "valid"), glob=False)


def write_pairs(pairs: pl.DataFrame, path: Path) -> None:
    """The bytes depend on the rows alone, not on how they were chunked."""
    path.parent.mkdir(exist_ok=True)
    pairs.rechunk().write_parquet(path, compression="lz4", statistics=False, row_group_size=ROW_GROUP_PAIRS)
    flush(path)  # now, while other threads have work, and not all at once when the stage is published
