"""TSV and CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice

import polars as pl

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.names import FileName
from hanying.pipeline.sources.readers.columns import SAMPLE_ROWS, is_pair
from hanying.pipeline.sources.readers.document import Document
from hanying.pipeline.sources.readers.grid import grid_batches, read_grid
from hanying.pipeline.sources.readers.rows import Batches, line_columns
from hanying.pipeline.sources.readers.text import MOST_LINE_BYTES, head_text, line_blocks, lines_of, utf8_blocks
from hanying.pipeline.sources.tags import language_named

TAB, ALIGNER_BARS = "\t", " ||| "
QUOTED_DELIMITERS = (",", ";", "|")
QUOTED_FIELD = re.compile(r'"(?<![^\t\n]")')  # led by the quote, which makes the search fast
# A spreadsheet quotes a field for a reason: it holds a quote, a comma, a tab or a line break.
FIELD_THAT_NEEDS_QUOTES = re.compile(r'(?:^|\t)"[^"]*(?:""|[,\t\n])', re.MULTILINE)

csv.field_size_limit(MOST_LINE_BYTES)


def read_tsv(document: Document) -> Batches:
    return _read(document, _best_delimiter(document, usual=TAB))


def read_csv(document: Document) -> Batches:
    return _read(document, _best_delimiter(document, usual=","))


def is_delimited(document: Document) -> bool:
    """Whether a text file is a table of pairs rather than one language's lines."""
    lines = _head_lines(document)
    if 2 * max(_pairs_under(delimiter, lines) for delimiter in (TAB, ALIGNER_BARS)) > len(lines):
        return True
    if any({"zh", "en"} <= set(map(language_named, re.split(r'[\t,;|"]', line))) for line in lines[:5]):
        return True
    needed = 0.9 * len(lines) if FileName(document.name).language else 0.6 * len(lines)
    return len(lines) > 1 and max(_pairs_under(delimiter, lines) for delimiter in QUOTED_DELIMITERS) > needed


def _head_lines(document: Document) -> list[str]:
    return list(islice(filter(str.strip, io.StringIO(head_text(document), newline="\n")), SAMPLE_ROWS // 5))


def _best_delimiter(document: Document, usual: str) -> str:
    """The one that most often parts Chinese from English. Rarer ones win ties: sentences hold commas."""
    lines = _head_lines(document)
    pairs = {delimiter: _pairs_under(delimiter, lines) for delimiter in (TAB, ALIGNER_BARS, "|", ";", ",")}
    if len(lines) == 1 and pairs[usual]:
        return usual
    for line in lines[:5]:
        for delimiter in pairs:
            if {"zh", "en"} <= {language_named(cell.strip('" \r\n')) for cell in line.split(delimiter)}:
                return delimiter
    most = max(pairs.values())
    if not most:
        return next((delimiter for delimiter in (usual, *pairs) if any(delimiter in line for line in lines)), usual)
    return next(delimiter for delimiter, count in pairs.items() if count >= (0.5 if delimiter == TAB else 0.9) * most)


def _pairs_under(delimiter: str, lines: list[str]) -> int:
    if delimiter not in QUOTED_DELIMITERS:
        return sum(is_pair(line.split(delimiter)) for line in lines)
    return sum(map(is_pair, csv.reader((line.replace("\r", "") for line in lines), delimiter=delimiter)))


def _read(document: Document, delimiter: str) -> Batches:
    if delimiter in QUOTED_DELIMITERS or (delimiter == TAB and _is_quoted_by_a_spreadsheet(document)):
        return read_grid(document, grid_batches(_quoted_rows(document, delimiter)))
    return read_grid(document, _split_lines(document, delimiter))


def _split_lines(document: Document, delimiter: str) -> Batches:
    line = 1
    for lines in line_columns(document):
        cells = lines.str.split(delimiter)
        yield pl.DataFrame({"line": pl.int_range(line, line + len(cells), eager=True), "cells": cells})
        line += len(cells)


def _quoted_rows(document: Document, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    rows = [line for line in _head_lines(document) if delimiter in line]
    typed_with_spaces = 2 * sum(f"{delimiter} " in line and not re.search(rf"\{delimiter}\S", line) for line in rows)
    reader = csv.reader(
        lines_of(document), delimiter=delimiter, strict=True, skipinitialspace=typed_with_spaces > len(rows) > 1
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise HanyingError(
            f"{document}, line {line:,}: this is not valid CSV ({error}). "
            'A field that starts with " must end with one, and double those inside it.'
        ) from error


def _is_quoted_by_a_spreadsheet(document: Document) -> bool:
    if not any(
        b'"' in block and QUOTED_FIELD.search(block.decode(errors="replace")) for block in utf8_blocks(document)
    ):
        return False
    if not _is_well_quoted(lines_of(document)):
        return False
    head = _head_lines(document)
    always_quoted = all(len(QUOTED_FIELD.findall(line)) > 1 for line in head)
    return always_quoted or any(map(FIELD_THAT_NEEDS_QUOTES.search, line_blocks(document)))


def _is_well_quoted(lines: Iterable[str]) -> bool:
    try:
        for cells in csv.reader(lines, delimiter=TAB, strict=True):
            # A quotation that opens in one row and closes in a later one only looks like a field.
            if any("\n" in cell and TAB in cell for cell in cells) and _is_several_pairs(cells):
                return False
    except csv.Error:
        return False
    return True


def _is_several_pairs(row: list[str]) -> bool:
    return all(is_pair(line.split(TAB)) for line in TAB.join(row).split("\n"))
