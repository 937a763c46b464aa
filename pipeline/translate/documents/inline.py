"""A passage with a format's own codes in it. They are numbered tags while it is translated, as in a corpus."""

import re
from typing import Literal, NamedTuple

from hanying.pipeline.sources.readers.tag_shapes import ALONE, BREAK, CLOSING, NUMBERED_TAG, OPENING, ORNAMENT
from hanying.pipeline.translate.documents.passages import Translate

type Role = Literal["opening", "closing", "word", "ornament", "break"]

SHAPES = {"opening": OPENING, "closing": CLOSING, "word": ALONE, "ornament": ORNAMENT, "break": BREAK}
TAGS, PAIRED = re.compile(f"({NUMBERED_TAG.pattern})"), re.compile("</?g")


class Code[T](NamedTuple):
    role: Role
    content: T


class Inline[T]:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.codes: dict[str, Code[T] | str] = {}  # by tag; text that looks like a tag gets one too
        self._unclosed: list[int] = []

    def add_text(self, text: str | None) -> None:
        for number, part in enumerate(TAGS.split(text or "")):
            self.parts.append(self._tag("word", part) if number % 2 else part)

    def add(self, role: Role, content: T) -> None:
        """A closing belongs to the last opening."""
        self.parts.append(self._tag(role, Code(role, content)))

    def _tag(self, role: Role, code: Code[T] | str) -> str:
        number = self._unclosed.pop() if role == "closing" and self._unclosed else len(self.codes) + 1
        if role == "opening":
            self._unclosed.append(number)
        self.codes[tag := SHAPES[role].format(number)] = code
        return tag

    def translated(self, translate: Translate, place: str | int) -> list[Code[T] | str] | None:
        """None if nothing changes."""
        text = "".join(self.parts)
        has_prose = any(map(str.isalpha, TAGS.sub("", text) if self.codes else text))
        parts = TAGS.split(translation := translate(text, place) if has_prose else text)
        if translation == text or sorted(parts[1::2]) != sorted(self.codes):
            return None
        if not _is_nested(parts[1::2]):  # one was inside a span, so that the other had no partner
            in_order = filter(PAIRED.match, self.codes)
            parts[1::2] = [next(in_order) if PAIRED.match(tag) else tag for tag in parts[1::2]]
        return [self.codes[part] if number % 2 else part for number, part in enumerate(parts) if part]


def _is_nested(tags: list[str]) -> bool:
    unclosed: list[str] = []
    for tag in tags:
        if tag.startswith("<g"):
            unclosed.append(tag[1:])
        elif tag.startswith("</") and (not unclosed or unclosed.pop() != tag[2:]):
            return False
    return not unclosed
