"""Translation memories and catalogues: TMX, XLIFF and gettext."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polib

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.columns import SAMPLE_ROWS, share_in, stated_column
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.markup import Element, elements, local_name, text_of
from hanying.pipeline.sources.readers.rows import Batches, in_batches
from hanying.pipeline.sources.readers.text import whole_text
from hanying.pipeline.sources.tags import TRADITIONAL, language_named
from hanying.pipeline.text.languages import LANGUAGES, Language

Unit = tuple[int, str, str]  # a line, a source text and its translation
Pair = tuple[int, str | None, str | None, None]

NATIVE_CODES = ("bpt", "ept", "ph", "it", "ut")
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
UNFINISHED = re.compile(r"new|initial|needs-.*")
JAPANESE = re.compile(r"[\u3041-\u30fa]")


def read_tmx(document: Document) -> Batches:
    return in_batches(_memory_pairs(document))


def _memory_pairs(document: Document) -> Iterator[Pair]:
    seen: set[str] = set()
    has_pairs = False
    for unit in elements(document, "tu"):
        texts: dict[str, str] = {}
        for variant in unit.iterfind("{*}tuv"):
            if (segment := variant.find("{*}seg")) is not None:
                texts.setdefault(variant.get(XML_LANG) or variant.get("lang", ""), text_of(segment, NATIVE_CODES))
        seen.update(texts)
        chinese, english = (_variant(document, texts, language) for language in LANGUAGES)
        has_pairs |= bool(chinese and english)
        yield unit.sourceline, chinese, english, None
    if not has_pairs:
        languages = ", ".join(sorted(seen)[:12]) or "none"
        raise HanyingError(f"{document} has no unit in both Chinese and English. Its languages: {languages}.")


def _variant(document: Document, texts: dict[str, str], language: Language) -> str | None:
    if stated := stated_column(document, language):
        return next((text for tag, text in texts.items() if tag.casefold() == stated.casefold()), None)
    tags = [tag for tag in texts if language_named(tag) == language]
    return texts[min(tags, key=lambda tag: bool(TRADITIONAL.search(tag)))] if tags else None


def read_xliff(document: Document) -> Batches:
    def pairs() -> Iterator[Pair]:
        refusal, has_pairs = None, False
        for declared, group in groupby(_xliff_units(document), key=lambda item: item[0]):
            try:
                yield from _oriented(document, (unit for _, unit in group), *declared)
                has_pairs = True
            except NoPairsError as error:  # one file may hold several languages
                refusal = error
        if not has_pairs:
            raise refusal or NoPairsError(f"{document} has no finished translation.")

    return in_batches(pairs())


def _xliff_units(document: Document) -> Iterator[tuple[tuple[str, str], Unit]]:
    for unit in elements(document, "trans-unit", "segment"):  # versions 1 and 2
        source, target = unit.find("{*}source"), unit.find("{*}target")
        if source is None or target is None or not _is_finished(unit, target):
            continue
        if (translation := text_of(target, NATIVE_CODES)).strip():
            declared = (
                _inherited(unit, "source-language", "srcLang"),
                target.get(XML_LANG) or _inherited(unit, "target-language", "trgLang"),
            )
            yield declared, (unit.sourceline, text_of(source, NATIVE_CODES), translation)


def _is_finished(unit: Element, target: Element) -> bool:
    state = (unit if local_name(unit) == "segment" else target).get("state", "")
    return not UNFINISHED.fullmatch(state) and unit.get("approved") != "no" and _inherited(unit, "translate") != "no"


def _inherited(element: Element, *attributes: str) -> str:
    values = (holder.get(name) for holder in chain([element], element.iterancestors()) for name in attributes)
    return next(filter(None, values), "")


def read_gettext(document: Document) -> Batches:
    with TemporaryDirectory() as folder:  # given a string, polib would also end lines at U+2028
        copy = Path(folder, "catalogue.po")
        copy.write_bytes(whole_text(document).encode())
        try:
            catalogue = polib.pofile(str(copy), encoding="utf-8")
        except (OSError, ValueError, LookupError) as error:
            line = re.search(r"line \d+", str(error))
            raise HanyingError(f"{document}, {line[0] if line else 'a plural'}: this is not valid gettext.") from error
    entries = (entry for entry in catalogue if not entry.obsolete and not entry.fuzzy)
    units = ((entry.linenum or 1, entry.msgid, entry.msgstr or entry.msgstr_plural.get(0, "")) for entry in entries)
    finished = [unit for unit in units if unit[2].strip()]
    return in_batches(_oriented(document, finished, "", catalogue.metadata.get("Language", "")))


def _oriented(document: Document, units: Iterable[Unit], source_tag: str, target_tag: str) -> Iterator[Pair]:
    """Source and translation as Chinese and English. The script decides which is which: tools' defaults mislabel."""
    if others := [tag for tag in (source_tag, target_tag) if tag and not language_named(tag)]:
        raise NoPairsError(f"{document} is in {others[0]}, not in Chinese and English.")
    units = iter(units)
    sample = list(islice(units, SAMPLE_ROWS))
    sources, targets = [unit[1] for unit in sample], [unit[2] for unit in sample]
    into_chinese = share_in("zh", targets) >= share_in("zh", sources)
    chinese, english = (targets, sources) if into_chinese else (sources, targets)
    declares_chinese = "zh" in (language_named(source_tag), language_named(target_tag))
    is_japanese = sum(bool(JAPANESE.search(text)) for text in chinese) * 4 > len(chinese)
    if not declares_chinese and (is_japanese or not share_in("zh", chinese)):
        raise NoPairsError(f"{document} holds no translation between Chinese and English.")
    if share_in("zh", english) > 0.9:
        raise NoPairsError(f"{document} holds no English.")
    for line, source, target in chain(sample, units):
        yield (line, target, source, None) if into_chinese else (line, source, target, None)
