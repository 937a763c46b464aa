"""A workbook's cells as text, read in a process of its own.

Calamine holds a sheet as one rectangle with a copy of each text, and ends the process if that does not fit. So it runs
here under a cap on memory: the workbook comes on stdin, and pickled rows go to stdout.
"""

import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from itertools import batched
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

Rows = tuple[tuple[int, list[str]], ...]

MOST_COLUMNS = 256
ROWS_AT_ONCE = 500
DAMAGED, PROTECTED = 3, 4  # exit statuses


def as_shown(value: Any) -> str:
    """Excel turns typed text into numbers, dates and truth values; this turns it back."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    return f"{value:.15g}" if isinstance(value, int | float) else str(value)


def _visible_rows(content: bytes) -> Iterator[tuple[str, Rows]]:
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for about in workbook.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.start:
                margin = [""] * min(sheet.start[1], MOST_COLUMNS)  # columns count from A
                numbered = enumerate(sheet.iter_rows(), 1)
                rows = ((n, [*margin, *map(as_shown, row[:MOST_COLUMNS])]) for n, row in numbered if any(row))
                yield from ((about.name, group) for group in batched(rows, ROWS_AT_ONCE))


def main(most_bytes: int) -> int:
    with suppress(ImportError, ValueError):  # Windows has no such limit, and a lower one may be in force
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
    try:
        for rows in _visible_rows(sys.stdin.buffer.read()):
            pickle.dump(rows, sys.stdout.buffer)
    except PasswordError:
        return PROTECTED
    except CalamineError as error:
        return 1 if "limit exceeded" in str(error) else DAMAGED
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
