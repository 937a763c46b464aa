"""The Parquet files in which download and clean keep their pairs.

Polars is given open files, since it would take a path for a glob, and for UTF-8 whatever the locale.
"""

import io
from pathlib import Path

import polars as pl

from hanying.pipeline.system.files import flush

ROW_GROUP_PAIRS = 50_000
SOURCES = "sources.json"  # of download: each source's name, its place in the config, and the rows of each of its files
TRAINING_SOURCES = "origins/sources.json"  # of clean and synthesise: each one's `name`, `kind` and `given` place


def source_files(download: Path, role: str, index: int) -> list[Path]:
    return sorted((download / role).glob(f"{index:03d}-*.parquet"))


def split_files(clean: Path, split: str) -> list[Path]:
    return sorted((clean / split).glob("*.parquet"))


def origins_file(shard: Path) -> Path:
    """Row for row, the `source`, `file` and `line` of a clean shard. Apart from it, a moved line changes no model."""
    return shard.parents[1] / "origins" / shard.parent.name / shard.name


def read_sources(shard: Path) -> pl.Series:
    """The source of each pair in a clean shard; null where 0.1.0 wrote it."""
    if origins_file(shard).exists():
        return read_shard(origins_file(shard), ["source"]).to_series()
    return pl.repeat(None, count_pairs(shard), dtype=pl.String, eager=True).alias("source")


def read_shard(path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    with path.open("rb") as file:
        return pl.read_parquet(file, columns=columns)


def count_pairs(path: Path) -> int:
    with path.open("rb") as file:
        return pl.scan_parquet(file).select(pl.len()).collect().item()


def read_validation(clean: Path) -> pl.DataFrame:
    return pl.concat(map(read_shard, split_files(clean, "valid")))


def write_shard(pairs: pl.DataFrame, path: Path) -> None:
    """The bytes depend on the rows alone, not on how they were chunked."""
    path.parent.mkdir(parents=True, exist_ok=True)
    content = io.BytesIO()  # Polars would hide a full disk in an error of its own
    pairs.rechunk().write_parquet(content, compression="lz4", statistics=False, row_group_size=ROW_GROUP_PAIRS)
    path.write_bytes(content.getbuffer())
    flush(path)  # now, while other threads have work, and not all at once when the stage is published
