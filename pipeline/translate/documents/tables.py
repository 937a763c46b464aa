"""CSV and TSV."""

import csv
import io
import re
from itertools import islice

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.delimited import FIELD_THAT_NEEDS_QUOTES
from hanying.pipeline.translate.documents.passages import Translate

FORMULA_STARTS = ("=", "+", "-", "@")
SAMPLE_ROWS = 50


def rewrite_csv(text: str, translate: Translate) -> str:
    if hint := re.match(r"sep=(.)\r?\n", text):  # Excel's
        return hint[0] + _rewrite(text[hint.end() :], hint[1], translate)
    return _rewrite(text, max(",;\t", key=lambda delimiter: _fit(text, delimiter)), translate)


def rewrite_tsv(text: str, translate: Translate) -> str:
    if FIELD_THAT_NEEDS_QUOTES.search(text) and _fit(text, "\t"):
        return _rewrite(text, "\t", translate)
    rows = [re.split(r"([\t\r])", line) for line in text.split("\n")]
    for number, cells in enumerate(rows, 1):
        cells[::2] = _row(cells[::2], number, translate)
    return "\n".join(map("".join, rows))


def _fit(text: str, delimiter: str) -> int:
    """How many of the first rows have as many cells as the first, if that has several."""
    try:
        rows = csv.reader(io.StringIO(text[: 2**20], newline=""), delimiter=delimiter, strict=True)
        widths = [len(row) for row in islice(rows, SAMPLE_ROWS) if row]
    except csv.Error:
        return 0
    return widths.count(widths[0]) if widths and widths[0] > 1 else 0


def _rewrite(text: str, delimiter: str, translate: Translate) -> str:
    """A row in which nothing changes keeps its own quoting."""
    lines, written, done = list(io.StringIO(text, newline="")), [], 0
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            raw, done = "".join(lines[done : reader.line_num]), reader.line_num
            if (translated := _row(cells, number, translate)) != cells:
                all_quoted = raw.startswith('"') and raw.count(f'"{delimiter}"') >= len(cells) - 1
                row = io.StringIO()
                csv.writer(
                    row, delimiter=delimiter, quoting=csv.QUOTE_ALL if all_quoted else csv.QUOTE_MINIMAL
                ).writerow(translated)
                raw = row.getvalue().removesuffix("\r\n") + raw[len(raw.rstrip("\r\n")) :]
            written.append(raw)
    except csv.Error as error:
        raise HanyingError(f"{translate.name}, line {done + 1:,}: this is not valid CSV ({error}).") from error
    return "".join(written)


def _row(cells: list[str], number: int, translate: Translate) -> list[str]:
    return [_cell(cell, f"row {number}, column {column}", translate) for column, cell in enumerate(cells, 1)]


def _cell(cell: str, place: str, translate: Translate) -> str:
    new = cell if cell.startswith("=") else translate(cell, place)
    return f"'{new}" if new != cell and new.lstrip(' "').startswith(FORMULA_STARTS) else new
