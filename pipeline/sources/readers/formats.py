"""Which reader a document gets. Readers are named, not imported, so that only the needed library loads."""

import re
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

from hanying.pipeline.config.data import Format
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.names import OTHER_OFFICE_FILES, FileName
from hanying.pipeline.sources.readers.alternating import is_alternating
from hanying.pipeline.sources.readers.delimited import is_delimited
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.sides import Reader, Side
from hanying.pipeline.sources.readers.text import head_text

# Formats that always hold pairs: each function yields a document's batches.
READERS: dict[Format, str] = {
    "tsv": "delimited:read_tsv",
    "csv": "delimited:read_csv",
    "alternating": "alternating:read_alternating",
    "xlsx": "spreadsheet:read_workbook",
    "parquet": "columnar:read_columnar",
    "arrow": "columnar:read_columnar",
    "tmx": "multilingual:read_tmx",
    "tbx": "multilingual:read_tbx",
    "xliff": "xliff:read_xliff",
    "gettext": "catalogues:read_gettext",
    "qt": "catalogues:read_qt",
}
# Formats that may hold one language: each function gives a reader, or the document as a side.
OPENERS: dict[Format, str] = {
    "lines": "aligned:open_lines",
    "seg": "segments:open_segments",
    "json": "json_tables:open_json",
    "android": "android:open_android",
    "subtitles": "subtitles:open_subtitles",
}
_PROLOGUE = r"(?s)\s*+(?:<!--.*?-->\s*|<!DOCTYPE[^>\[]*\[.*?\]\s*>\s*|<[?!][^>]*>\s*)*+"
SIGNS: dict[Format, str] = {
    "tmx": _PROLOGUE + r"<tmx\b",
    "xliff": _PROLOGUE + r"<(\w+:)?xliff\b",
    "tbx": _PROLOGUE + r"<(martif|tbx)\b",
    "qt": _PROLOGUE + r"<TS\b",
    "android": _PROLOGUE + r"<resources\b",
    "seg": r"(?is)\s*<.*?<seg\b",
    "subtitles": r"\s*(WEBVTT\b|\[Script Info\]|\d+\s+\d+:\d\d:\d\d[,.]\d+ *-->)",
    "json": r'\s*(\[\s*)?(\{\s*"[^"\n]*"\s*:|\[\s*"[^"\n]*"\s*,)',
    "gettext": r'(\s*#.*\n)*\s*msgid "',
}
WEB_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!doctype html|<html[\s>])", re.IGNORECASE)


def reader_for(document: Document) -> Reader | Side:
    """A function that reads the document's pairs; or, if it holds one language, the document as a side."""
    stated = document.options and document.options.format
    if not stated and FileName(document.name).format in READERS:  # surely pairs, so look inside it later
        return lambda: _function(READERS[format_of(document)])(document)
    kind = stated or format_of(document)
    return _function(OPENERS[kind])(document) if kind in OPENERS else partial(_function(READERS[kind]), document)


def _function(name: str) -> Callable[[Document], Any]:
    return resolve_name(f"{__package__}.{name}")


def format_of(document: Document) -> Format:
    name = FileName(document.name)
    if name.suffixes.endswith(OTHER_OFFICE_FILES):
        raise HanyingError(f"{document} is in an office format that Hanying does not read. Save it as .xlsx or CSV.")
    if name.format and not document.head:
        raise NoPairsError(f"{document} is empty.")
    if document.head.startswith(b"PAR1"):
        return "parquet"
    if document.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "xlsx"
    if name.format in ("xlsx", "parquet", "arrow") and ".xls." not in f"{name.suffixes}.":
        return name.format
    text = head_text(document)
    if WEB_PAGE.match(text):
        raise NoPairsError(f"{document} is a web page, not a corpus. Perhaps a download page was saved in its place.")
    if text.startswith("version https://git-lfs"):
        raise HanyingError(f"{document} is only a Git LFS pointer. Run `git lfs pull` to get the file.")
    if name.format == "qt" and not re.match(SIGNS["qt"], text):
        raise NoPairsError(f"{document} is not a Qt Linguist catalogue.")
    if name.format == "xlsx":  # many programs export a text table under the name .xls
        if text.lstrip().startswith("<"):
            raise HanyingError(f"{document} is HTML or XML under the name of a workbook. Save it as .xlsx or CSV.")
        return "tsv"
    if name.format:
        return name.format
    if kind := next((kind for kind, sign in SIGNS.items() if re.match(sign, text)), None):
        return kind
    if ".xml" in name.suffixes:
        raise NoPairsError(f"{document} is XML, but not TMX, TBX, XLIFF, Qt, Android strings or <seg> elements.")
    if (document.options and (document.options.zh_column or document.options.en_column)) or is_delimited(document):
        return "tsv"
    return "alternating" if is_alternating(document) else "lines"
