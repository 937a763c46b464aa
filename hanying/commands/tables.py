"""Plain aligned text for the commands that describe the store."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from rich.cells import cell_len


def print_table(title: str, rows: Iterable[Sequence[object]]) -> None:
    """Print nothing if there are no rows. Chinese characters count as two columns."""
    cells = [["-" if value is None else str(value) for value in row] for row in rows]
    if not cells:
        return
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    print(title)
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        print(f"  {'  '.join(padded)}".rstrip())
    print()


def format_size(size: float) -> str:
    for unit in ("kB", "MB", "GB"):
        size /= 1000
        if size < 1000 or unit == "GB":
            break
    return f"{size:.1f} {unit}"


def format_time(timestamp: str) -> str:
    return datetime.fromisoformat(timestamp).astimezone().strftime("%Y-%m-%d %H:%M")
