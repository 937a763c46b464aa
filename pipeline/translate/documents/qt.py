"""Qt Linguist catalogues. What the machine wrote stays `unfinished`, which is Linguist's mark for review."""

import re

from lxml import etree

from hanying.pipeline.sources.readers.catalogues import CREDITS
from hanying.pipeline.sources.readers.formats import SIGNS
from hanying.pipeline.sources.readers.markup import Element, text_of
from hanying.pipeline.translate.documents.passages import Translate, UnsupportedError
from hanying.pipeline.translate.documents.trees import (
    add_after,
    copy_content,
    descendants,
    parse_xml,
    read_mixed,
    serialised,
    write_mixed,
)

PLURAL_FORMS = {"zh": 1, "en": 2}


def rewrite_qt(text: str, translate: Translate) -> str:
    if not re.match(SIGNS["qt"], text):
        raise UnsupportedError(f"{translate.name} is not a Qt Linguist catalogue.")
    root = parse_xml(text, translate.name)
    for message in descendants(root, "message"):
        source, translation = message.find("source"), message.find("translation")
        if source is not None and _is_unfinished(translation) and not CREDITS.fullmatch(text_of(source)):
            root.set("language", translate.target_tag(root.get("language")).replace("-", "_"))
            _fill(source, add_after(message[-1], "translation") if translation is None else translation, translate)
    return serialised(root, text)


def _is_unfinished(translation: Element | None) -> bool:
    if translation is None or translation.get("type") == "unfinished":
        return True
    return not translation.get("type") and not text_of(translation).strip()


def _fill(source: Element, translation: Element, translate: Translate) -> None:
    first, forms = len(translate.passages), [translation]
    parts = read_mixed(source, lambda _: "ornament").translated(translate, source.sourceline)
    translation.attrib.clear()
    if source.getparent().get("numerus") == "yes":
        translation.text, translation[:] = None, []
        forms = [etree.SubElement(translation, "numerusform") for _ in range(PLURAL_FORMS[translate.target])]
    for form in forms:
        if parts:
            write_mixed(form, parts)
        else:
            copy_content(source, form)
    if translate.needs_review(first):
        translation.set("type", "unfinished")
