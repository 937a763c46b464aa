"""XML as a stream of elements. Nothing is fetched, and libxml2 bounds the growth of entities."""

from collections.abc import Collection, Iterator
from typing import Any

from lxml import etree

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.document import Document
from hanying.pipeline.sources.readers.text import text_chunks

Element = Any
FEED_CHARACTERS = 2**18


def elements(document: Document, *names: str) -> Iterator[Element]:
    """The elements of these names, in any namespace. Each is discarded once it has been handled."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8",
        resolve_entities="internal",
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        for number, chunk in enumerate(text_chunks(document)):
            text = chunk if number else chunk.lstrip()
            for start in range(0, len(text), FEED_CHARACTERS):
                parser.feed(text[start : start + FEED_CHARACTERS].encode())
                for _, element in parser.read_events():
                    yield element
                    element.clear()
                    while element.getprevious() is not None and element.getparent() is not None:
                        del element.getparent()[0]
        parser.close()
    except etree.XMLSyntaxError as error:
        reason = error.msg.partition(", line ")[0]
        raise HanyingError(
            f"{document}, line {error.lineno or 1:,}: this is not well-formed XML ({reason})."
        ) from error


def text_of(element: Element, without: Collection[str] = ()) -> str:
    """The text inside, less that of the inline elements named in `without`."""
    inner = (
        ("" if local_name(child) in without else text_of(child, without)) + (child.tail or "") for child in element
    )
    return (element.text or "") + "".join(inner)


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
