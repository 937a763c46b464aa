"""Android's string resources."""

from copy import deepcopy
from functools import partial

from lxml import etree
from translate.storage.aresource import AndroidResourceUnit, DecodingXMLParser

from hanying.pipeline.sources.readers.android import RESOURCES, is_reference, texts_of
from hanying.pipeline.sources.readers.markup import Element, local_name
from hanying.pipeline.translate.documents.passages import Translate
from hanying.pipeline.translate.documents.trees import Part, descendants, parse_xml, read_mixed, serialised, write_mixed


def rewrite_android(text: str, translate: Translate) -> str:
    root = parse_xml(text, translate.name)
    for resource in descendants(root, *RESOURCES):
        for item in texts_of(resource):
            if not is_reference(item):
                _rewrite(item, translate)
        if translate.target == "en" and texts_of(resource):
            _add_singular(resource)
    return serialised(root, text)


def _add_singular(resource: Element) -> None:
    """Android's lint asks an English plural for one."""
    other = resource.find("item[@quantity='other']")
    if other is not None and resource.find("*[@quantity='one']") is None:
        other.addprevious(singular := deepcopy(other))
        singular.set("quantity", "one")


def _rewrite(item: Element, translate: Translate) -> None:
    decoder, is_cdata = DecodingXMLParser(""), not len(item) and b"<![CDATA[" in etree.tostring(item, with_tail=False)

    def read(text: str) -> str:
        return decoder.process_string(text if len(item) else text.strip())[0]

    # Without quotes, Android drops the spaces at a string's ends.
    escape = partial(AndroidResourceUnit.escape, quote_wrapping_whitespaces=not len(item))
    if parts := read_mixed(item, _part_of, read).translated(translate, item.sourceline):
        write_mixed(item, parts, escape)
        if is_cdata:
            item.text = etree.CDATA(item.text)


def _part_of(element: Element) -> Part:
    """<xliff:g> marks what must not be translated."""
    return "break" if element.tag == "br" else "word" if local_name(element) == "g" else "holder"
