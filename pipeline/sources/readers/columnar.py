"""Parquet, and the Arrow files that `datasets` saves."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from hanying.pipeline.sources.readers.columns import SAMPLE_ROWS, Columns, choose_columns
from hanying.pipeline.sources.readers.document import DamagedError, Document
from hanying.pipeline.sources.readers.rows import Batches

BATCH_ROWS = 50_000
BATCH_BYTES = 2**27
BYTES_FOR_A_ROW = 16


def read_columnar(document: Document) -> Batches:
    with flat_tables(document) as tables:
        yield from _pairs(document, tables)


@contextmanager
def flat_tables(document: Document) -> Iterator[Iterator[pa.Table]]:
    """A batch at a time, without the columns that hold lists."""
    with document.open() as stream:
        batches: Iterable[pa.RecordBatch]
        try:
            if document.head.startswith(b"ARROW1"):
                file = pa.ipc.open_file(stream)
                batches = map(file.get_batch, range(file.num_record_batches))
            elif document.head.startswith(b"\xff\xff\xff\xff"):
                batches = pa.ipc.open_stream(stream)
            else:
                batches = _parquet_batches(document, stream)
            yield (
                table.select([n for n, field in enumerate(table.schema) if not pa.types.is_nested(field.type)])
                for table in map(_flat, filter(len, batches))
            )
        except (pa.ArrowException, pl.exceptions.PolarsError) as error:
            raise DamagedError(document.name, error) from error


def _parquet_batches(document: Document, stream: IO[bytes]) -> Iterator[pa.RecordBatch]:
    """A value may be stored once for many rows, so the longest one sets the size of a batch."""
    file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    about = file.metadata
    flat = [n for n in range(about.num_columns) if not about.schema.column(n).max_repetition_level]
    size = BYTES_FOR_A_ROW * about.num_rows
    for group in range(about.num_row_groups):
        chunks = [about.row_group(group).column(n) for n in flat]
        size += sum(chunk.total_uncompressed_size for chunk in chunks)
        document.check_size(size)
        longest = sum(_longest_shared_value(stream, about, group, chunk) for chunk in chunks)
        rows = max(1, min(BATCH_ROWS, BATCH_BYTES // max(1, longest)))
        yield from file.iter_batches(rows, [group], [chunk.path_in_schema for chunk in chunks])


def _longest_shared_value(stream: IO[bytes], about: pq.FileMetaData, group: int, chunk: pq.ColumnChunkMetaData) -> int:
    """Or a bound on it."""
    stored = chunk.total_uncompressed_size
    if "DELTA_BYTE_ARRAY" in chunk.encodings:  # each value may repeat the one before
        return min(stored, 2**20)
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
        return 0
    if stored * chunk.num_values < BATCH_BYTES:
        return stored
    name = [chunk.path_in_schema]
    file = pq.ParquetFile(stream, metadata=about, read_dictionary=name, buffer_size=2**20, pre_buffer=False)
    for batch in file.iter_batches(SAMPLE_ROWS, [group], name):
        array = _flat(batch).column(0).chunk(0)
        if not pa.types.is_dictionary(array.type):
            return stored
        if len(array.dictionary):  # it comes whole, with the first value
            return _lengths(array.dictionary).sort()[-1]
    return 0


def _flat(batch: pa.RecordBatch) -> pa.Table:
    table = pa.Table.from_batches([batch])
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _pairs(document: Document, tables: Iterable[pa.Table]) -> Batches:
    columns: Columns = {}
    line, size = 1, 0
    for table in tables:
        if not columns:
            sample = table.slice(0, SAMPLE_ROWS).columns
            document.check_size(sum(map(_text_bytes, sample)))
            values = [column.to_pylist() for column in sample]
            rows = [[cell if isinstance(cell, str) else None for cell in row] for row in zip(*values, strict=True)]
            columns = choose_columns(document, table.column_names, rows)
        size += sum(_text_bytes(table.column(index)) for index in columns.values())
        document.check_size(size)
        texts = {name: pl.Series(_spelled_out(table.column(index))).cast(pl.String) for name, index in columns.items()}
        lines = pl.int_range(line, line + len(table), eager=True)
        yield pl.DataFrame({"line": lines, **texts}).with_columns(problem=pl.lit(None, pl.String))
        line += len(table)


def _text_bytes(column: pa.ChunkedArray) -> int:
    """Its size once every row has its own copy of its value."""
    array = column.chunk(0)
    if pa.types.is_dictionary(array.type):
        return int(_lengths(array.dictionary).gather(pl.Series(array.indices)).sum())
    return int(_lengths(array).sum())


def _lengths(array: pa.Array) -> pl.Series:
    if pa.types.is_primitive(array.type) or pa.types.is_null(array.type) or pa.types.is_decimal(array.type):
        return pl.zeros(len(array), pl.Int64, eager=True)
    return pl.Series(array).cast(pl.Binary).bin.size().cast(pl.Int64)


def _spelled_out(column: pa.ChunkedArray) -> pa.Array:
    array = column.chunk(0)
    return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
