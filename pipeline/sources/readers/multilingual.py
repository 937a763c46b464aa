"""Files whose entries hold any number of languages: TMX memories and TBX term bases."""

import re
from collections.abc import Iterable, Iterator

from hanying.pipeline.sources.readers.columns import stated_column
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.inline import InlineCodes
from hanying.pipeline.sources.readers.markup import XML_LANG, Element, elements, local_name, text_of
from hanying.pipeline.sources.readers.rows import Batches, Pair, in_batches
from hanying.pipeline.sources.tags import TRADITIONAL, language_of_tag
from hanying.pipeline.text.languages import LANGUAGES, Language

Entry = tuple[int, dict[str, Element]]  # a line, and the element with the text for each language tag

NOT_TO_BE_USED = re.compile(r"deprecated|superseded|not ?recommended|obsolete|forbidden|rejected", re.IGNORECASE)


def read_tmx(document: Document) -> Batches:
    def entry(unit: Element) -> Entry:
        variants = ((variant, variant.find("{*}seg")) for variant in unit.iterfind("{*}tuv"))
        return unit.sourceline, _by_tag(variants)

    return in_batches(_pairs(document, map(entry, elements(document, "tu"))))


def read_tbx(document: Document) -> Batches:
    def entry(concept: Element) -> Entry:
        sections = concept.iterchildren("{*}langSet", "{*}langSec")  # versions 2 and 3
        return concept.sourceline, _by_tag((section, _best_term(section)) for section in sections)

    entries = map(entry, elements(document, "termEntry", "conceptEntry"))
    return in_batches(
        (line, zh and zh.strip(), en and en.strip(), None) for line, zh, en, _ in _pairs(document, entries)
    )


def _best_term(section: Element) -> Element | None:
    usable = [term for term in section.iter("{*}term") if not NOT_TO_BE_USED.search(_status(term))]
    return min(usable, key=lambda term: "preferred" not in _status(term).lower(), default=None)


def _status(term: Element) -> str:
    notes = term.getparent().iter("{*}*")
    about_use = re.compile(r"status|normativeAuthorization", re.IGNORECASE)
    return " ".join(text_of(note) for note in notes if about_use.search(note.get("type") or local_name(note)))


def _by_tag(variants: Iterable[tuple[Element, Element | None]]) -> dict[str, Element]:
    texts: dict[str, Element] = {}
    for variant, text in variants:
        if text is not None:
            texts.setdefault(variant.get(XML_LANG) or variant.get("lang", ""), text)
    return texts


def _pairs(document: Document, entries: Iterable[Entry]) -> Iterator[Pair]:
    seen: set[str] = set()
    has_pairs = False
    for line, texts in entries:
        seen.update(texts if len(seen) < 100 else ())
        codes = InlineCodes()
        tags = (_tag_of(document, list(texts), language) for language in LANGUAGES)
        chinese, english = (None if tag is None else codes.text_of(texts[tag]) for tag in tags)
        has_pairs |= bool(chinese and english)
        yield line, chinese, english, None
    if not has_pairs:
        languages = ", ".join(sorted(seen)[:12]) or "none"
        raise NoPairsError(f"{document} has no unit in both Chinese and English. Its languages: {languages}.")


def _tag_of(document: Document, tags: list[str], language: Language) -> str | None:
    if stated := stated_column(document, language):
        return next((tag for tag in tags if tag.casefold() == stated.casefold()), None)
    fitting = [tag for tag in tags if language_of_tag(tag) == language]
    return min(fitting, key=lambda tag: bool(TRADITIONAL.search(tag)), default=None)
