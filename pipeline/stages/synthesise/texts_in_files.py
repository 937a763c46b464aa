"""The text in a file of any format, whatever its language, as batches of `line` and `text`."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import PurePosixPath

import polars as pl

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.names import COMPRESSIONS, DOCUMENTS
from hanying.pipeline.sources.readers.columnar import flat_tables
from hanying.pipeline.sources.readers.document import Document
from hanying.pipeline.sources.readers.formats import format_of, reader_for
from hanying.pipeline.sources.readers.json_tables import leaves_of
from hanying.pipeline.sources.readers.json_values import is_json_lines, values_by_line, whole_characters, whole_values
from hanying.pipeline.sources.readers.rows import Batches, line_columns
from hanying.pipeline.sources.readers.sides import Side
from hanying.pipeline.sources.readers.spreadsheet import workbook_rows
from hanying.pipeline.sources.readers.tag_shapes import NUMBERED_TAG
from hanying.pipeline.sources.readers.text import head_text, lines_of
from hanying.pipeline.text.languages import LANGUAGES
from hanying.pipeline.translate.documents.formats import SAVE_AS, check_size, rewrite
from hanying.pipeline.translate.documents.passages import Translate, UnsupportedError
from hanying.pipeline.translate.documents.plain import unwrapped

SCHEMA = {"line": pl.Int64, "text": pl.String}
BATCH_TEXTS = 50_000
SAMPLE_LINES, LONGEST_SAMPLE = 200, 100_000
ENDS_A_SENTENCE = r"[.!?:…。！？：][\"'”’」』)）]*\s*$"
WRAPPED_BYTES = (50, 160)  # the width of a wrapped text's lines


def texts_in(document: Document) -> Batches:
    name = PurePosixPath(document.name.lower())
    name = name.with_suffix("") if name.suffix in COMPRESSIONS else name
    if name.suffix in DOCUMENTS:
        return _passages(document, name.name)
    if name.suffix in SAVE_AS and name.suffix not in (".xls", ".ods"):
        raise UnsupportedError(f"{document}: Hanying does not read {name.suffix} files. Save it as .docx or as text.")
    match kind := (document.options and document.options.format) or format_of(document):
        case "lines" | "alternating" | "tsv":
            return _lines(document)
        case "csv":
            return _batches(_csv_cells(document))
        case "xlsx":
            return _batches((line, cell) for _, line, cells in workbook_rows(document) for cell in cells)
        case "json":
            values = values_by_line(document) if is_json_lines(document) else enumerate(whole_values(document), 1)
            return _batches((line, whole_characters(leaf[2])) for line, value in values for leaf in leaves_of(value))
        case "parquet" | "arrow":
            return _columns(document)
        case "subtitles":
            return _passages(document, name.name if name.suffix != ".txt" else "subtitles.srt")
        case "android":
            return _passages(document, "strings.xml")
    if isinstance(reader := reader_for(document), Side):
        raise UnsupportedError(f"{document}: Hanying reads {kind} files only in pairs. Save its text as plain lines.")
    return (batch.select("line", text=language).cast(pl.Schema(SCHEMA)) for batch in reader() for language in LANGUAGES)


def _batches(texts: Iterable[tuple[int, str]]) -> Batches:
    return (pl.DataFrame(group, SCHEMA, orient="row") for group in batched(texts, BATCH_TEXTS))


def _passages(document: Document, name: str) -> Batches:
    """What the translator would translate."""
    data = b"".join(document.chunks())
    check_size(document.name, len(data))
    rewrite(
        data,
        translate := Translate(f"{document}/{name}" if not document.name.lower().endswith(name) else document.name),
    )
    for_line = (re.fullmatch(r"line (\d+)", place) for _, place in translate.passages)
    return _batches(
        (int(found[1]) if found else number, NUMBERED_TAG.sub(_as_space, unwrapped(text.split("\n"))))
        for number, ((text, _), found) in enumerate(zip(translate.passages, for_line, strict=True), 1)
    )


def _as_space(tag: re.Match[str]) -> str:
    return " " if tag[0].endswith("/>") else ""


def _csv_cells(document: Document) -> Iterator[tuple[int, str]]:
    rows = csv.reader(lines_of(document), delimiter=_delimiter(head_text(document).splitlines()[:SAMPLE_LINES]))
    try:
        yield from ((rows.line_num, cell) for row in rows for cell in row)
    except csv.Error as error:
        raise HanyingError(f"{document}, line {rows.line_num:,}: this is not valid CSV ({error}).") from error


def _delimiter(lines: list[str]) -> str:
    """The one that cuts most rows alike. If none does there is one column, whose commas are part of the text."""
    for delimiter in "\t,;|":
        widths = Counter(
            len(row) for line in lines for row in csv.reader([line[:LONGEST_SAMPLE]], delimiter=delimiter) if row
        )
        if any(width > 1 and 3 * count >= 2 * widths.total() for width, count in widths.items()):
            return delimiter
    return "\t"


def _columns(document: Document) -> Batches:
    line = 1
    with flat_tables(document) as tables:
        for table in tables:
            for texts in pl.DataFrame(table).select(pl.selectors.string(include_categorical=True)):
                yield pl.DataFrame([pl.int_range(line, line + len(table), eager=True), texts.cast(pl.String)], SCHEMA)
            line += len(table)


def _lines(document: Document) -> Batches:
    """Each cell of each line, or each paragraph where the text is wrapped."""
    first = 1
    for texts in line_columns(document):
        lines = pl.DataFrame([pl.int_range(first, first + len(texts), eager=True), texts], SCHEMA)
        first += len(texts)
        if _is_wrapped(texts):
            is_blank = pl.col("text").str.strip_chars() == ""
            paragraphs = lines.with_columns(paragraph=is_blank.cum_sum()).filter(~is_blank)
            groups = paragraphs.group_by("paragraph", maintain_order=True).agg(
                pl.first("line"), pl.col("text").str.strip_chars()
            )
            yield from _batches((line, unwrapped(parts)) for _, line, parts in groups.iter_rows())
        else:
            yield lines.with_columns(pl.col("text").str.split("\t")).explode("text")


def _is_wrapped(lines: pl.Series) -> bool:
    """Then sentences end with paragraphs, and seldom with the lines inside them."""
    has_text, ends = lines.str.strip_chars() != "", lines.str.contains(ENDS_A_SENTENCE)
    goes_on = has_text.shift(-1, fill_value=False)
    inner, last = has_text & goes_on, has_text & ~goes_on
    is_full = lines.filter(inner).str.len_bytes().is_between(*WRAPPED_BYTES)
    return bool(
        inner.any()
        and 10 * is_full.sum() > 9 * inner.sum()
        and 2 * ends.filter(inner).sum() < inner.sum()
        and 2 * ends.filter(last).sum() > last.sum()
    )
