"""Readers for the files that parallel text comes in. Importing this package loads no heavy library."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


def read_pairs(paths: Sequence[str]) -> list[tuple[str, pl.DataFrame]]:
    """The test sets at `paths` by name, as given: columns `zh`, `en` and any further references (`en.2`, ...)."""
    import polars as pl

    from hanying.pipeline.readers.corpora import open_paths

    with open_paths(paths, "test") as corpora:
        sets = [(corpus.name, pl.concat(corpus.rows(), how="diagonal")) for corpus in corpora]
    return [
        (name, rows.filter(pl.col("problem").is_null()).drop("line", "problem").fill_null("")) for name, rows in sets
    ]
