"""Excel and OpenDocument workbooks: every visible sheet that holds pairs."""

import io
import pickle
import re
import subprocess
import sys
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from tempfile import TemporaryFile
from typing import IO, Any

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers import workbook_cells
from hanying.pipeline.sources.readers.document import DAMAGE, DamagedError, Document, NoPairsError
from hanying.pipeline.sources.readers.grid import grid_batches, read_grid
from hanying.pipeline.sources.readers.rows import Batches
from hanying.pipeline.sources.readers.workbook_cells import DAMAGED, MOST_COLUMNS, PROTECTED, as_shown

Row = tuple[str, int, list[str]]  # a sheet's name, a row's number, and its cells

LEAST_MEMORY = 2**30
# A style that shows 0.5 as 50%, or 7 as 007.
RESHAPING_FORMAT = re.compile(rb'formatCode="(?:[^"]{0,40}%|00+)"|<cellXfs\b(?s:.*)numFmtId="(?:9|10)"')

# They are about styles and extensions, which hold no text.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


def read_workbook(document: Document) -> Batches:
    refusals, has_pairs = [], False
    for sheet, group in groupby(workbook_rows(document), key=lambda row: row[0]):
        part = replace(document, name=f"{document}, sheet {sheet}")
        try:
            yield from read_grid(part, grid_batches(row[1:] for row in group), delimited=False)
            has_pairs = True
        except NoPairsError as refusal:
            refusals.append(refusal)
    if not has_pairs:
        raise next(iter(refusals), NoPairsError(f"{document} is empty."))


def workbook_rows(document: Document) -> Iterator[Row]:
    content = b"".join(document.chunks())
    rows = _formatted_rows(document, content) if _reshapes_numbers(content) else _plain_rows(document, content)
    return _within_limit(document, rows)


def _reshapes_numbers(content: bytes) -> bool:
    """Calamine is several times faster than openpyxl, but does not tell a cell's format."""
    with suppress(KeyError, *DAMAGE), zipfile.ZipFile(io.BytesIO(content)) as book, book.open("xl/styles.xml") as file:
        return bool(RESHAPING_FORMAT.search(file.read(2**22)))
    return False


def _within_limit(document: Document, rows: Iterator[Row]) -> Iterator[Row]:
    """A workbook stores a text once, however many cells show it."""
    size = 0
    for row in rows:
        size += sum(map(len, row[2]))
        document.check_size(size)
        yield row


def _plain_rows(document: Document, content: bytes) -> Iterator[Row]:
    memory = max(LEAST_MEMORY, 50 * len(content))
    command = [sys.executable, "-P", workbook_cells.__file__, str(memory)]
    with TemporaryFile() as output:
        status = subprocess.run(command, input=content, stdout=output, stderr=subprocess.DEVNULL).returncode
        if status == PROTECTED:
            raise HanyingError(f"{document} has a password. Save it without one.")
        if status == DAMAGED:
            raise DamagedError(document.name, "it is not a whole Excel or OpenDocument workbook")
        if status:
            raise HanyingError(
                f"{document} cannot be read in {memory // 2**20:,} MiB, the memory limit for a workbook of its size. "
                "Delete any cell that lies far from the table, or save it as CSV."
            )
        yield from _unpickled(output)


def _unpickled(file: IO[bytes]) -> Iterator[Row]:
    end = file.seek(0, io.SEEK_END)
    file.seek(0)
    while file.tell() < end:
        sheet, rows = pickle.load(file)
        yield from ((sheet, number, cells) for number, cells in rows)


def _formatted_rows(document: Document, content: bytes) -> Iterator[Row]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    def shown(cell: Any) -> str:
        if isinstance(cell.value, str | None):
            return unescape(cell.value or "")
        if type(cell.value) in (int, float) and cell.number_format.endswith("%"):
            return f"{as_shown(cell.value * 100)}%"
        return as_shown(cell.value).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)

    try:
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
        for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # some programs record them wrongly
            for number, cells in enumerate(sheet.iter_rows(), 1):
                if cells:
                    yield sheet.title, number, [shown(cell) for cell in cells[:MOST_COLUMNS]]
    except Exception as error:  # openpyxl lets every error of its parsers through
        raise DamagedError(document.name, f"not an Excel workbook: {error}") from error
