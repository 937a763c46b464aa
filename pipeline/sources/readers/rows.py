"""What every reader yields: batches with `line`, `zh`, `en`, any further references, and `problem`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

import polars as pl

from hanying.pipeline.sources.readers.document import Document
from hanying.pipeline.sources.readers.text import undecodable, utf8_blocks
from hanying.pipeline.text.languages import Language

Batches = Iterator[pl.DataFrame]
Pair = tuple[int, str | None, str | None, str | None]  # a line, the Chinese, the English and a problem

BATCH_ROWS = 5000


def column_name(language: Language, position: int) -> str:
    return f"{language}.{position + 1}" if position else language


def in_batches(rows: Iterable[Sequence[Any]], texts: Sequence[str] = ("zh", "en")) -> Batches:
    """Each row holds its line number, a value for each of `texts`, and its problem."""
    schema = {"line": pl.Int64, **dict.fromkeys(texts, pl.String), "problem": pl.String}
    for group in batched(rows, BATCH_ROWS):
        yield pl.DataFrame(dict(zip(schema, zip(*group, strict=True), strict=True)), schema=schema)


def has_text(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars_start().str.len_bytes().gt(0).fill_null(False)


def line_columns(document: Document) -> Iterator[pl.Series]:
    """A text file's lines, a few megabytes at a time."""
    for block in utf8_blocks(document):
        try:
            text = pl.Series("text", [block]).cast(pl.String)
        except pl.exceptions.PolarsError as error:
            raise undecodable(document) from error
        lines = text.str.split("\n").explode()[:-1]
        yield lines.str.strip_suffix("\r") if b"\r" in block else lines
