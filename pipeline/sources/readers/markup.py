"""XML as a stream of elements. Nothing is fetched, and libxml2 bounds the growth of entities."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.document import Document
from hanying.pipeline.sources.readers.text import text_chunks

Element = Any
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
FEED_CHARACTERS = 2**18
# Of what is held in memory from one entry to the next.
MOST_NODES = 1_000_000
MOST_CHARACTERS = 2**27


def elements(document: Document, *names: str) -> Iterator[Element]:
    """The elements of these names, in any namespace. Each is discarded once it has been handled."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        encoding="utf-8",
        resolve_entities="internal",
        no_network=True,
        huge_tree=True,  # Trados embeds the whole source document as one text
        remove_comments=True,
        remove_pis=True,
    )
    nodes = characters = 0
    try:
        for piece in _pieces(document):
            nodes += piece.count("<") + piece.count("=")
            characters += len(piece)
            if nodes > MOST_NODES or characters > MOST_CHARACTERS:
                raise HanyingError(
                    f"{document} runs for over {MOST_NODES:,} tags and attributes, or {MOST_CHARACTERS // 2**20} MiB, "
                    f"without a whole <{names[0]}>, which is the limit."
                )
            parser.feed(piece.encode())
            for _, element in parser.read_events():
                yield element
                element.clear()
                if nodes:  # once for each piece is enough
                    _discard_before(element)
                nodes = characters = 0
        parser.close()
    except etree.XMLSyntaxError as error:
        raise not_well_formed(document.name, error) from error


def not_well_formed(name: str, error: Any) -> HanyingError:
    reason = error.msg.partition(", line ")[0].strip()
    return HanyingError(f"{name}, line {error.lineno or 1:,}: this is not well-formed XML ({reason}).")


def _pieces(document: Document) -> Iterator[str]:
    for number, chunk in enumerate(text_chunks(document)):
        text = chunk if number else chunk.lstrip()
        yield from (text[start : start + FEED_CHARACTERS] for start in range(0, len(text), FEED_CHARACTERS))


def _discard_before(element: Element) -> None:
    for holder in (element, *element.iterancestors()):
        if (parent := holder.getparent()) is not None:
            del parent[: parent.index(holder)]


def text_of(element: Element) -> str:
    return "".join(element.itertext())


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element, name: str) -> str | None:
    """In any namespace."""
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), None)
