"""Rows of cells as people lay them out, with titles, a header or none, and ragged rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import batched, chain

import polars as pl

from hanying.pipeline.sources.readers.columns import (
    MOST_COLUMNS,
    SAMPLE_ROWS,
    Row,
    choose_columns,
    is_pair,
    script_of,
    stated_column,
)
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.rows import BATCH_ROWS, Batches, has_text
from hanying.pipeline.sources.tags import heads_text, language_named
from hanying.pipeline.text.languages import LANGUAGES

MOST_TITLE_ROWS = 20
MOST_BILINGUAL_TITLES = 2
LONGEST_CHINESE_HEADING = 6
CELLS = pl.col("cells")
IS_FILLED = has_text(CELLS.list.join(""))


def grid_batches(rows: Iterable[tuple[int, Sequence[str]]]) -> Batches:
    """Numbered rows as batches with the columns `line` and `cells`."""
    for group in batched(((line, _narrowed(cells)) for line, cells in rows), BATCH_ROWS):
        width = max(len(cells) for _, cells in group) or 1
        # Polars builds lists from Python slowly, and columns quickly.
        columns = {str(n): [cells[n] if n < len(cells) else None for _, cells in group] for n in range(width)}
        frame = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
        yield frame.select(
            line=pl.Series([line for line, _ in group]), cells=pl.concat_list(pl.all()).list.drop_nulls()
        )


def _narrowed(cells: Sequence[str]) -> Sequence[str]:
    """One enormous row must not widen its whole batch."""
    return cells if len(cells) <= MOST_COLUMNS else [*cells[:MOST_COLUMNS], "".join(cells[MOST_COLUMNS:])]


def read_grid(document: Document, batches: Batches, delimited: bool = True) -> Batches:
    """Where cells are `delimited`, one too many means that a sentence was cut in two."""
    filled = (batch.filter(IS_FILLED) for batch in batches)
    first = next((batch for batch in filled if len(batch)), None)
    if first is None:
        raise NoPairsError(f"{document} is empty.")
    sample: list[list[str]] = first["cells"][:SAMPLE_ROWS].list.head(MOST_COLUMNS + 1).to_list()
    start = _header_row(document, sample) + 1
    header, body = sample[start - 1] if start else [], sample[start:]
    if not body:
        raise NoPairsError(f"{document} has a header, but no rows under it.")
    widths = Counter(len(row) for row in [row for row in body if is_pair(row)] or body)
    width = len(header) or min(widths, key=lambda count: (-widths[count], count))
    columns = choose_columns(document, header, [row for row in body if len(row) == width] or body)
    width = max(width, max(columns.values()) + 1)
    if not header:
        start = next((n for n, row in enumerate(sample[:MOST_TITLE_ROWS]) if not _is_title(row)), 0)

    texts = {name: CELLS.list.get(index, null_on_oob=True) for name, index in columns.items()}
    count = CELLS.list.len()
    for batch in chain([first[start:]], batches):
        problem = pl.lit(None, pl.String)
        if delimited and (batch["cells"].list.len() != width).any():
            too_few = (count <= max(columns["zh"], columns["en"])) & IS_FILLED
            too_many = has_text(CELLS.list.slice(width).list.join(""))
            problem = pl.when(too_few | too_many).then(pl.format(f"{{}} field(s) in a table of {width}", count))
        rows = batch.select("line", **texts, problem=problem)
        if header:  # joined files repeat it
            repeats = (pl.col(name).eq_missing(_cell(header, columns[name])) for name in LANGUAGES)
            rows = rows.filter(~pl.all_horizontal(repeats))
        yield rows


def _header_row(document: Document, sample: Sequence[Row]) -> int:
    """The header's position, or -1."""
    stated = {name.casefold() for language in LANGUAGES if (name := stated_column(document, language))}
    pairs_above = 0
    for position, row in enumerate(sample[:MOST_TITLE_ROWS]):
        cells = [cell.strip() for cell in row if cell and cell.strip()]
        if {name for name in stated if not name.isdecimal()} & {cell.casefold() for cell in cells}:
            return position
        if {"zh", "en"} <= {language_named(cell) for cell in cells}:
            return position
        if not pairs_above and _looks_like_headings(cells):
            following = [cell.strip() for row in sample[position + 1 : position + 2] for cell in row if cell]
            if sum(map(heads_text, following)) < 2 or is_pair(following):  # else this is a title of several cells
                return position
        if sum(map(heads_text, cells)) >= 2 and not is_pair([cell for cell in cells if heads_text(cell)]):
            return position
        pairs_above += is_pair(cells)
        if pairs_above > MOST_BILINGUAL_TITLES:
            break
    return -1


def _looks_like_headings(cells: list[str]) -> bool:
    """Headings are in one script, where a pair is in two."""
    if len(set(cells)) < 2 or is_pair(cells):
        return False
    return any(map(heads_text, cells)) or all(
        script_of(cell) == "zh" and cell.isalnum() and len(cell) <= LONGEST_CHINESE_HEADING for cell in cells
    )


def _is_title(row: Row) -> bool:
    """With no header below it, only a comment line or Excel's separator hint is surely not a broken pair."""
    return not is_pair(row) and (row[0] or "").startswith(("#", "sep="))


def _cell(row: Row, index: int) -> str | None:
    return row[index] if index < len(row) else None
