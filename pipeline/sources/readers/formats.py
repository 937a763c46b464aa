"""Which reader a document gets. Readers are named, not imported, so that only the needed library loads."""

import re
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name

from hanying.pipeline.config.data import Format
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.names import OTHER_OFFICE_FILES, FileName
from hanying.pipeline.sources.readers.aligned import Side
from hanying.pipeline.sources.readers.delimited import is_delimited
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.rows import Batches
from hanying.pipeline.sources.readers.text import head_text

READERS = {
    "tsv": "delimited:read_tsv",
    "csv": "delimited:read_csv",
    "xlsx": "spreadsheet:read_xlsx",
    "json": "records:read_json",
    "parquet": "columnar:read_columnar",
    "arrow": "columnar:read_columnar",
    "tmx": "localisation:read_tmx",
    "xliff": "localisation:read_xliff",
    "gettext": "localisation:read_gettext",
    "seg": "segments:read_wmt_xml",
}
SIGNS: dict[Format, str] = {
    "tmx": r"\s*(<[?!][^>]*>\s*)*<tmx\b",
    "xliff": r"\s*(<[?!][^>]*>\s*)*<(\w+:)?xliff\b",
    "seg": r"(?is)\s*<.*?<seg\b",
    "json": r'\s*(\[\s*)?(\{\s*"[^"\n]*"\s*:|\[\s*"[^"\n]*"\s*,)',
    "gettext": r'(\s*#.*\n)*\s*msgid "',
}
WEB_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!doctype html|<html[\s>])", re.IGNORECASE)


def reader_for(document: Document) -> Callable[[], Batches] | Side:
    """A function that reads the document's pairs; or, if it holds one language, the document as a side."""
    stated = document.options and document.options.format
    if not stated and FileName(document.name).format not in (None, "seg"):  # surely pairs, so look inside it later
        return lambda: _reader(_format_of(document))(document)
    kind = stated or _format_of(document)
    if kind == "lines":
        return Side.of(document)
    if kind == "seg":
        from hanying.pipeline.sources.readers.segments import holds_both_languages, read_segments

        if not holds_both_languages(document):
            return Side.of(document, read_segments(document))
    return partial(_reader(kind), document)


def _reader(kind: Format) -> Callable[[Document], Batches]:
    return resolve_name(f"{__package__}.{READERS[kind]}")


def _format_of(document: Document) -> Format:
    name = FileName(document.name)
    if name.suffixes.endswith(OTHER_OFFICE_FILES) or document.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise HanyingError(f"{document} is in an older or protected office format. Save it as plain .xlsx or CSV.")
    if name.format and not document.head:
        raise NoPairsError(f"{document} is empty.")
    if document.head.startswith(b"PAR1"):
        return "parquet"
    if document.head.startswith(b"PK\x03\x04"):
        return "xlsx"
    if name.format in ("xlsx", "parquet", "arrow"):
        return name.format
    text = head_text(document)
    if WEB_PAGE.match(text):
        raise NoPairsError(f"{document} is a web page, not a corpus. Perhaps a download page was saved in its place.")
    if text.startswith("version https://git-lfs"):
        raise HanyingError(f"{document} is only a Git LFS pointer. Run `git lfs pull` to get the file.")
    if name.format:
        return name.format
    if kind := next((kind for kind, sign in SIGNS.items() if re.match(sign, text)), None):
        return kind
    if ".xml" in name.suffixes:
        raise NoPairsError(f"{document} is XML, but not TMX, XLIFF or a file of <seg> elements.")
    has_columns = document.options and (document.options.zh_column or document.options.en_column)
    return "tsv" if has_columns or is_delimited(document) else "lines"
