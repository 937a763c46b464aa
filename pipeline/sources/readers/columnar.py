"""Parquet, and the Arrow files that `datasets` saves."""

from collections.abc import Iterable

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from hanying.pipeline.sources.readers.columns import SAMPLE_ROWS, Columns, choose_columns
from hanying.pipeline.sources.readers.document import DamagedError, Document
from hanying.pipeline.sources.readers.rows import Batches

BATCH_ROWS = 50_000


def read_columnar(document: Document) -> Batches:
    with document.open() as stream:
        try:
            if document.head.startswith(b"ARROW1"):
                file = pa.ipc.open_file(stream)
                batches = map(file.get_batch, range(file.num_record_batches))
            elif document.head.startswith(b"\xff\xff\xff\xff"):
                batches = pa.ipc.open_stream(stream)
            else:
                batches = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False).iter_batches(BATCH_ROWS)
            yield from _pairs(document, batches)
        except (pa.ArrowException, pl.exceptions.PolarsError) as error:
            raise DamagedError(document.name, error) from error


def _pairs(document: Document, batches: Iterable[pa.RecordBatch]) -> Batches:
    columns: Columns = {}
    line = 1
    for batch in filter(len, batches):
        table = pa.Table.from_batches([batch])
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
        table = table.select([n for n, field in enumerate(table.schema) if not pa.types.is_nested(field.type)])
        if not columns:
            values = [column.to_pylist() for column in table.slice(0, SAMPLE_ROWS).columns]
            rows = [[cell if isinstance(cell, str) else None for cell in row] for row in zip(*values, strict=True)]
            columns = choose_columns(document, table.column_names, rows)
        texts = {name: pl.Series(table.column(index)).cast(pl.String) for name, index in columns.items()}
        lines = pl.int_range(line, line + len(batch), eager=True)
        yield pl.DataFrame({"line": lines, **texts}).with_columns(problem=pl.lit(None, pl.String))
        line += len(batch)
