"""XML that is changed in place, and elements whose content is text mixed with codes."""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Literal, NamedTuple

from lxml import etree

from hanying.pipeline.sources.readers.markup import Element, not_well_formed
from hanying.pipeline.translate.documents.inline import Code, Inline, Role

DECLARATION = re.compile(r"\s*(<\?xml\s[^>]*>\s*)?")
LEGACY_ENCODING = re.compile(r"""(?i:(?<=encoding=["'])(?!utf-)[^"']+)""")
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

type Part = Role | Literal["holder", "nothing"]  # what a child is to its parent's text


class Node(NamedTuple):
    element: Element
    holds_text: bool


def parse_xml(text: str, name: str) -> Element:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, strip_cdata=False, huge_tree=True)
    try:
        return etree.fromstring(text.lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise not_well_formed(name, error) from error


def serialised(root: Element, original: str) -> str:
    declaration = (start := DECLARATION.match(original)) and start[1]
    written = etree.tostring(root.getroottree(), encoding="unicode") + original[len(original.rstrip()) :][-1:]
    return LEGACY_ENCODING.sub("UTF-8", declaration or "") + written.replace(
        "\n", "\r\n" if "\r\n" in original else "\n"
    )


def read_mixed(element: Element, part_of: Callable[[Element], Part], read: Callable[[str], str] = str) -> Inline[Node]:
    inline = Inline[Node]()

    def add_content(parent: Element) -> None:
        inline.add_text(read(parent.text or ""))
        for child in parent:
            part = part_of(child) if isinstance(child.tag, str) else "word" if child.tag is etree.Entity else "ornament"
            if part == "holder":
                inline.add("opening", Node(child, True))
                add_content(child)
                inline.add("closing", Node(child, True))
            elif part != "nothing":
                inline.add(part, Node(child, False))
            inline.add_text(read(child.tail or ""))

    add_content(element)
    return inline


def write_mixed(element: Element, parts: list[Code[Node] | str], write: Callable[[str], str] = str) -> None:
    """In place of the element's content."""
    element.text, element[:], parents = None, [], [element]
    for part in parts:
        if isinstance(part, str):
            holder, field = (parents[-1][-1], "tail") if len(parents[-1]) else (parents[-1], "text")
            setattr(holder, field, (getattr(holder, field) or "") + write(NOT_IN_XML.sub("", part)))
        elif not part.content.holds_text:
            parents[-1].append(copy := deepcopy(part.content.element))
            copy.tail = None
        elif part.role == "opening":
            parents.append(etree.SubElement(parents[-1], part.content.element.tag, part.content.element.attrib))
        else:
            parents.pop()


def copy_content(source: Element, target: Element) -> None:
    target.text, target[:] = source.text, list(map(deepcopy, source))


def add_after(element: Element, name: str) -> Element:
    """A new sibling, in the same namespace and indented alike."""
    previous, sibling = element.getprevious(), element.makeelement(etree.QName(etree.QName(element).namespace, name))
    tail, element.tail = element.tail, element.getparent().text if previous is None else previous.tail
    element.getparent().insert(element.getparent().index(element) + 1, sibling)
    sibling.tail = tail
    return sibling


def descendants(root: Element, *names: str) -> Iterator[Element]:
    """In any namespace. The tree may change meanwhile."""
    return iter(list(root.iter(*(f"{{*}}{name}" for name in names))))
