"""Excel workbooks: every visible sheet that holds pairs."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from hanying.pipeline.sources.readers.document import DamagedError, Document, NoPairsError
from hanying.pipeline.sources.readers.grid import grid_batches, read_grid
from hanying.pipeline.sources.readers.rows import Batches

MOST_COLUMNS = 256

# They are about styles and extensions, which hold no text.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def read_xlsx(document: Document) -> Batches:
    with document.open() as stream:
        try:
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        except Exception as error:  # openpyxl lets every error of its parsers through
            raise DamagedError(document.name, f"not an Excel workbook: {error}") from error
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        refusals = []
        for sheet in sheets:
            part = replace(document, name=f"{document}, sheet {sheet.title}")
            try:
                yield from read_grid(part, grid_batches(_rows(document, sheet)), delimited=False)
            except NoPairsError as refusal:
                refusals.append(refusal)
        if sheets and len(refusals) == len(sheets):
            raise refusals[0]


def _rows(document: Document, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # some programs record them wrongly
    try:
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if cells:
                yield number, [_as_shown(cell) for cell in cells[:MOST_COLUMNS]]
    except Exception as error:
        raise DamagedError(document.name, f"sheet {sheet.title}: {error}") from error


def _as_shown(cell: Any) -> str:
    """Excel turns typed text into numbers, dates and truth values; this turns it back."""
    value = cell.value
    if value is None or isinstance(value, str):
        return unescape(value or "")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, int | float):
        if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        return f"{value:.15g}".zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)
    return str(value)
