"""A program's messages with their translations: gettext and Qt Linguist."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import polib

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.bilingual import Unit, oriented
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.markup import Element, elements
from hanying.pipeline.sources.readers.rows import Batches, in_batches
from hanying.pipeline.sources.readers.text import whole_text

# Their "translation" is a list of the translators.
CREDITS = re.compile(r"translators?[-_ ]credits|(_: )?(NAME|EMAIL|ROLES?) OF TRANSLATORS.*", re.IGNORECASE | re.DOTALL)
STRING_LINE = re.compile(r'(?m)^(?:#[~|]+ )?[ \t]*(?:msg\S+ *)?".*')
# The first are C's escapes that polib would take for a backslash and text.
ESCAPE = re.compile(r"((?:\\(?:a|[0-3]?[0-7]{1,2}|x[0-9A-Fa-f]{2}))+)|\\.")


def parse_gettext(text: str, name: str) -> polib.POFile:
    if re.search(r"\\[a0-7x]", text):
        text = STRING_LINE.sub(lambda line: ESCAPE.sub(_as_polib_reads_it, line[0]), text)
    with TemporaryDirectory() as folder:  # given a string, polib would also end lines at U+2028
        copy = Path(folder, "catalogue.po")
        copy.write_bytes(text.encode())
        try:
            return polib.pofile(str(copy), encoding="utf-8")
        except (OSError, ValueError, LookupError) as error:
            line = re.search(r"line \d+", str(error))
            raise HanyingError(f"{name}, {line[0] if line else 'a plural'}: this is not valid gettext.") from error


def _as_polib_reads_it(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[0]
    return polib.escape(escape[1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace"))


def is_credits(entry: polib.POEntry) -> bool:
    return bool(CREDITS.fullmatch(entry.msgid) or CREDITS.fullmatch(entry.msgctxt or ""))


def read_gettext(document: Document) -> Batches:
    catalogue = parse_gettext(whole_text(document), document.name)
    units = (unit for entry in catalogue for unit in _gettext_units(entry))
    return in_batches(oriented(document, units, "", catalogue.metadata.get("Language", "")))


def _gettext_units(entry: polib.POEntry) -> Iterator[Unit]:
    if entry.obsolete or entry.fuzzy or is_credits(entry):
        return
    line = entry.linenum or 1
    forms = [form for _, form in sorted(entry.msgstr_plural.items()) if form.strip()] or [entry.msgstr]
    # Chinese has one form for every number, so it translates the plural, unless it has a singular of its own.
    if forms[0] != forms[-1] and entry.msgid != entry.msgid_plural:
        yield line, entry.msgid, forms[0]
    yield line, entry.msgid_plural or entry.msgid, forms[-1]


def read_qt(document: Document) -> Batches:
    messages = elements(document, "message")
    if (first := next(messages, None)) is None:
        raise NoPairsError(f"{document} holds no messages.")
    root = first.getroottree().getroot()
    units = (unit for message in chain([first], messages) for unit in _qt_units(message))
    return in_batches(oriented(document, units, root.get("sourcelanguage", ""), root.get("language", "")))


def _qt_units(message: Element) -> Iterator[Unit]:
    source, translation = message.find("source"), message.find("translation")
    if source is None or translation is None or translation.get("type"):  # unfinished, vanished or obsolete
        return
    form = [translation, *translation.iterfind("numerusform")][-1]
    longest = next(form.iterfind("lengthvariant"), form)
    if not CREDITS.fullmatch(text := " ".join(source.itertext())):  # pieces are parted by a control <byte/>
        yield message.sourceline, text, " ".join(longest.itertext())
