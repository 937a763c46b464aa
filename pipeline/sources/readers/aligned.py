"""Files of one language each, whose lines correspond."""

from collections.abc import Iterator, Sequence

import polars as pl

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.names import FileName
from hanying.pipeline.sources.readers.columns import SAMPLE_ROWS, share_in
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.rows import Batches, column_name, has_text, line_columns
from hanying.pipeline.sources.readers.sides import Side
from hanying.pipeline.sources.readers.text import head_text
from hanying.pipeline.text.languages import LANGUAGE_NAMES, LANGUAGES, Language


def open_lines(document: Document, segments: list[str] | None = None) -> Side:
    sample = _sample(document, segments)
    chinese, named = share_in("zh", sample), FileName(document.name).language
    if not named and not any(map(str.strip, sample)):
        raise NoPairsError(f"{document} is empty.")
    return Side(document, named or ("zh" if chinese >= 0.5 else "en"), read_aligned, segments)


def _check_script(side: Side) -> None:
    other: Language = "en" if side.language == "zh" else "zh"
    if share_in(other, _sample(side.document, side.segments)) > 0.95:
        raise HanyingError(
            f"{side.document} is named as {LANGUAGE_NAMES[side.language]} but holds {LANGUAGE_NAMES[other]}. Rename it."
        )


def _blocks(side: Side) -> Iterator[pl.Series]:
    if side.segments is None:
        return line_columns(side.document)
    return iter([pl.Series("text", side.segments, pl.String)] if side.segments else [])


def _sample(document: Document, segments: list[str] | None) -> list[str]:
    return (head_text(document).split("\n") if segments is None else segments)[:SAMPLE_ROWS]


def read_aligned(sides: Sequence[Side]) -> Batches:
    for side in sides:
        _check_script(side)
    cursors = {
        column_name(language, position): _Cursor(side)
        for language in LANGUAGES
        for position, side in enumerate(side for side in sides if side.language == language)
    }
    line = 1
    held: list[pl.DataFrame] = []  # the last batch waits for the counts, so that a short preview shows a mismatch
    while count := min(cursor.available() for cursor in cursors.values()):
        yield from held
        texts = {name: cursor.take(count) for name, cursor in cursors.items()}
        batch = pl.DataFrame({"line": pl.int_range(line, line + count, eager=True), **texts})
        held = [batch.with_columns(problem=pl.lit(None, pl.String))]
        line += count
    _check_counts(list(cursors.values()))
    yield from held


class _Cursor:
    def __init__(self, side: Side) -> None:
        self.side, self.blocks = side, _blocks(side)
        self.waiting = pl.Series("text", [], pl.String)
        self.lines = self.lines_to_last_text = 0

    def available(self) -> int:
        if self.waiting.is_empty():
            self.waiting = next(self.blocks, self.waiting)
        return len(self.waiting)

    def take(self, count: int) -> pl.Series:
        taken, self.waiting = self.waiting[:count], self.waiting[count:]
        if taken[-1].strip():
            self.lines_to_last_text = self.lines + count
        elif len(filled := pl.select(has_text(pl.lit(taken))).to_series().arg_true()):
            self.lines_to_last_text = self.lines + filled[-1] + 1
        self.lines += count
        return taken


def _check_counts(cursors: list[_Cursor]) -> None:
    for cursor in cursors:
        while count := cursor.available():
            cursor.take(count)
    if len({cursor.lines for cursor in cursors}) > 1 and len({cursor.lines_to_last_text for cursor in cursors}) > 1:
        counts = ", but ".join(f"{cursor.side.document} has {cursor.lines_to_last_text:,} lines" for cursor in cursors)
        raise HanyingError(f"{counts}. Aligned files need one line for each sentence, in the same order.")
