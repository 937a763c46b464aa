"""Which function rewrites a file, and in what encoding. Formats are named, so that only the needed library loads."""

import codecs
import io
import re
from pathlib import PurePath
from pkgutil import resolve_name

from hanying.pipeline.errors import HanyingError, needs_libraries
from hanying.pipeline.sources.names import FORMATS
from hanying.pipeline.translate.documents.passages import Translate, UnsupportedError

MOST_BYTES = 2**28
REWRITERS = {
    "text": "plain:rewrite_plain",
    "markdown": "markdown:rewrite_markdown",
    "html": "html:rewrite_html",
    "gettext": "gettext:rewrite_gettext",
    "xliff": "xliff:rewrite_xliff",
    "qt": "qt:rewrite_qt",
    "json": "json_tables:rewrite_json",
    "android": "android:rewrite_android",
    "subtitles": "subtitles:rewrite_subtitles",
    "csv": "tables:rewrite_csv",
    "tsv": "tables:rewrite_tsv",
    "xlsx": "xlsx:rewrite_xlsx",
    "docx": "docx:rewrite_docx",
}
PACKAGES = ("xlsx", "docx")
SUFFIXES = {
    **{suffix: str(kind) for suffix, kind in FORMATS.items() if kind in REWRITERS and kind not in ("xlsx", "json")},
    **dict.fromkeys([".txt", ".text", ".zh", ".en"], "text"),
    **dict.fromkeys([".md", ".markdown"], "markdown"),
    **dict.fromkeys([".html", ".htm", ".xhtml"], "html"),
    **dict.fromkeys([".json", ".arb"], "json"),
    **dict.fromkeys([".xlsx", ".xlsm"], "xlsx"),
    **{".pot": "gettext", ".xml": "android", ".docx": "docx"},
}
SAVE_AS = {".doc": ".docx", ".odt": ".docx", ".rtf": ".docx", ".pdf": ".docx", ".xls": ".xlsx", ".ods": ".xlsx"}
MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def format_of(name: str) -> str:
    suffix = PurePath(name).suffix.lower()
    if suffix in SUFFIXES or not suffix:
        return SUFFIXES.get(suffix, "text")
    cure = f"Save it as {SAVE_AS[suffix]}." if suffix in SAVE_AS else "If it is plain text, give it on standard input."
    raise UnsupportedError(f"{name}: Hanying does not translate {suffix} files. {cure}")


def check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise HanyingError(
            f"{name} is over {MOST_BYTES // 2**20} MiB, which is the limit. Split it, or give text on standard input."
        )


def rewrite(data: bytes, translate: Translate) -> bytes:
    """Text keeps its byte order mark and UTF-16. Any other encoding may lack the characters, and becomes UTF-8."""
    kind = format_of(translate.name)
    with needs_libraries(f"Translating {translate.name}"):
        if kind in PACKAGES:
            return resolve_name(f"{__package__}.{REWRITERS[kind]}")(data, translate)
        text, is_legacy = _decoded(data, translate.name)
        kind = _kind_of_xml(text, translate.name) if kind == "android" else kind
        written = resolve_name(f"{__package__}.{REWRITERS[kind]}")(text, translate)
    mark = next((mark for mark in MARKS if data.startswith(mark)), b"")
    if kind == "gettext":  # msgfmt takes neither
        mark = b""
    elif is_legacy and not mark and kind in ("csv", "tsv"):  # Excel reads UTF-8 only with one
        mark = codecs.BOM_UTF8
    return mark + written.encode(MARKS.get(mark, "utf-8"), "replace")


def _decoded(data: bytes, name: str) -> tuple[str, bool]:
    from hanying.pipeline.sources.readers.document import Document
    from hanying.pipeline.sources.readers.text import encoding_of, whole_text

    document = Document(name, lambda: io.BytesIO(data))
    return whole_text(document), encoding_of(document) != "utf_8"


def _kind_of_xml(text: str, name: str) -> str:
    from hanying.pipeline.sources.readers.formats import SIGNS

    if kind := next(
        (kind for kind, sign in SIGNS.items() if kind in ("android", "xliff", "qt") and re.match(sign, text)), None
    ):
        return kind
    raise UnsupportedError(f"{name} is XML, but not Android strings, XLIFF or a Qt catalogue.")
