"""Test sets made of <seg> elements: WMT's SGML and XML, and IWSLT's XML."""

import re
from collections.abc import Iterator
from functools import partial

import polars as pl

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.aligned import open_lines
from hanying.pipeline.sources.readers.document import Document
from hanying.pipeline.sources.readers.markup import elements, text_of
from hanying.pipeline.sources.readers.rows import Batches, column_name, in_batches
from hanying.pipeline.sources.readers.sides import Reader, Side
from hanying.pipeline.sources.readers.text import head_text, whole_text
from hanying.pipeline.sources.tags import language_of_tag
from hanying.pipeline.text.languages import LANGUAGES

SGML_SEGMENT = re.compile(r"<seg\b[^>]*>([^<]*+(?:<(?!/?seg\b)[^<]*+)*+)(</seg>)?", re.IGNORECASE)


def open_segments(document: Document) -> Reader | Side:
    if re.search(r"<src\b", head_text(document)):  # since 2021, WMT puts the source and its references in one file
        return partial(_read_wmt_xml, document)
    return open_lines(document, _segments(document))


def _segments(document: Document) -> list[str]:
    if head_text(document).lstrip().startswith("<?xml"):
        return [text_of(segment).strip() for segment in elements(document, "seg")]
    # WMT's SGML has bare & and <, so no parser takes it; published scores use its text as it stands.
    text, segments = whole_text(document), []
    for match in SGML_SEGMENT.finditer(text):
        if not match[2]:
            line = text.count("\n", 0, match.start()) + 1
            raise HanyingError(f"{document}, line {line:,}: this <seg> is never closed.")
        segments.append(match[1].strip())
    return segments


def _read_wmt_xml(document: Document) -> Batches:
    frames = list(_documents(document))
    if frames:
        yield pl.concat(frames, how="diagonal")


def _documents(document: Document) -> Iterator[pl.DataFrame]:
    for doc in elements(document, "doc"):
        columns: dict[str, dict[str, str]] = {}
        for language in LANGUAGES:
            parts = [
                part for part in doc.iterchildren("src", "ref") if language_of_tag(part.get("lang", "")) == language
            ]
            for position, part in enumerate(parts):
                columns[column_name(language, position)] = {seg.get("id"): text_of(seg) for seg in part.iter("seg")}
        if "zh" in columns and "en" in columns:
            sources = [seg for part in doc.iterchildren("src") for seg in part.iter("seg")]
            rows = [
                (seg.sourceline, *(texts.get(seg.get("id")) for texts in columns.values()), None) for seg in sources
            ]
            yield from in_batches(rows, list(columns))
