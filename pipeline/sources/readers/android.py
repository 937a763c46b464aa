"""Android's string resources."""

from collections.abc import Sequence
from copy import deepcopy

from lxml import etree
from translate.storage.aresource import AndroidResourceUnit

from hanying.pipeline.sources.readers.bilingual import is_japanese
from hanying.pipeline.sources.readers.columns import share_in
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.json_values import whole_characters
from hanying.pipeline.sources.readers.markup import Element, elements, text_of
from hanying.pipeline.sources.readers.rows import Batches
from hanying.pipeline.sources.readers.sides import Side
from hanying.pipeline.sources.readers.string_tables import Table, read_by_key

RESOURCES = ("string", "plurals", "string-array")


def open_android(document: Document) -> Side:
    texts = [text for _, text in _table(document).values()]
    if not texts or is_japanese(texts):
        raise NoPairsError(f"{document} holds no strings in Chinese or English.")
    return Side(document, "zh" if share_in("zh", texts) > 0.2 else "en", _pair_up)


def _pair_up(sides: Sequence[Side]) -> Batches:
    return read_by_key(_table, sides)


def texts_of(resource: Element) -> list[Element]:
    if resource.get("translatable") == "false":
        return []
    return [resource] if resource.tag == "string" else resource.findall("item")


def is_reference(item: Element) -> bool:
    return text_of(item).lstrip().startswith(("@", "?"))


def _table(document: Document) -> Table:
    table: Table = {}
    for resource in elements(document, *RESOURCES):
        for number, item in enumerate(items := texts_of(resource)):
            place = item.get("quantity") or f"{number}/{len(items)}"  # arrays of two lengths do not correspond
            key = f"{resource.tag} {resource.get('name')} {resource.get('product', 'default')} {place}"
            if not is_reference(item):
                table[key] = item.sourceline, _text(item)
    return table


def _text(item: Element) -> str:
    string = deepcopy(item)
    string.tail = None
    etree.strip_tags(string, "{*}g")  # <xliff:g> only marks a placeholder
    etree.cleanup_namespaces(string)
    return whole_characters(str(AndroidResourceUnit(None, xmlelement=string).target or ""))
