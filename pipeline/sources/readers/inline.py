"""The text of a TMX or XLIFF segment, with its inline codes in a form that cleaning protects."""

import html
import re
from collections import Counter
from collections.abc import Mapping

from hanying.pipeline.sources.readers.markup import Element, attribute, local_name
from hanying.pipeline.sources.readers.tag_shapes import ALONE, CLOSING, OPENING

STAND_INS = {
    **dict.fromkeys(["bpt", "bx", "sc"], OPENING),
    **dict.fromkeys(["ept", "ex", "ec"], CLOSING),
    **dict.fromkeys(["ph", "x", "it", "ut"], ALONE),
}
MEMOQ_WRAPPER = re.compile(r'<mq:(?:rxt|rxt-req|ch|nt)\b[^>]*?\bval="([^"]*)"[^>]*>')
MEMOQ_NO_CONTENT = "{}"


def is_deleted(element: Element) -> bool:
    return element.get("mtype") == "x-sdl-deleted" or attribute(element, "tctype") == "del"


class InlineCodes:
    """Reads the segments of one pair, so that a code has the same stand-in in each, wherever it has moved."""

    def __init__(self, original_data: Mapping[str, str] | None = None) -> None:
        self.original_data = original_data or {}  # XLIFF 2 keeps native codes apart from the text
        self.numbers: dict[tuple[bool, str], int] = {}

    def text_of(self, segment: Element) -> str:
        if not len(segment):
            return segment.text or ""
        self.unnamed, self.opened = Counter[str](), dict[str, int]()
        return self._inside(segment)

    def _inside(self, element: Element) -> str:
        return (element.text or "") + "".join(self._shown(child) + (child.tail or "") for child in element)

    def _shown(self, element: Element) -> str:
        name = local_name(element)
        if name in ("g", "pc"):
            start, end = (self.original_data.get(element.get(side)) for side in ("dataRefStart", "dataRefEnd"))
            if not (start and end):
                number = self._number(element, OPENING)
                start, end = OPENING.format(number), CLOSING.format(number)
            return start + self._inside(element) + end
        if shape := STAND_INS.get(name):
            return self._native(element, shape) or shape.format(self._number(element, shape))
        if name == "cp":  # a control character, which XML cannot hold
            return " "
        return "" if is_deleted(element) else self._inside(element)

    def _native(self, code: Element, shape: str) -> str:
        content = self.original_data.get(code.get("dataRef")) or "".join(code.itertext())
        if wrapped := MEMOQ_WRAPPER.fullmatch(content):
            return html.unescape(wrapped[1])
        return "" if content == MEMOQ_NO_CONTENT and shape != ALONE else content

    def _number(self, code: Element, shape: str) -> int:
        """TMX links a start to its end by `i`, and to its translation by `x`. XLIFF uses ids for both."""
        link = next(filter(None, map(code.get, ["i", "rid", "startRef", "id"])), None)
        if link is None:
            self.unnamed[shape] += 1
            link = f"#{self.unnamed[shape]}"
        if shape == CLOSING and link in self.opened:
            return self.opened[link]
        number = self.numbers.setdefault((shape == ALONE, code.get("x") or link), len(self.numbers) + 1)
        if shape == OPENING:
            self.opened[link] = number
        return number
