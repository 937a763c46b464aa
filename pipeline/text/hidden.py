"""A line's items, each hidden as one private character whose range tells its kind. Patterns can then read the line."""

import re
from collections.abc import Iterable

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.text.items import Item, substituted

MOST_ITEMS = 16_000  # of a kind
FIRSTS = {"opening": 0xF0000, "closing": 0xF4000, "ornament": 0xF8000, "break": 0xFC000, "word": 0x100000}
# For character classes.
OPENING, CLOSING, ORNAMENT, BREAK, WORD = (f"{chr(first)}-{chr(first + MOST_ITEMS)}" for first in FIRSTS.values())
ANY = "\U000f0000-\U0010ffff"
HIDDEN = re.compile(f"[{ANY}]")


class Hidden:
    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self.characters: dict[Item, str] = {}
        self.originals: dict[str, str] = {}
        self.marks: set[str] = set()  # every character that some item has
        self._counts = dict.fromkeys(FIRSTS.values(), 0)

    def hide(self, text: str, items: Iterable[Item]) -> str:
        characters = {}
        for item in sorted(items, key=lambda item: item.start):
            first = FIRSTS.get(item.kind, FIRSTS["word"])
            if self._counts[first] == MOST_ITEMS:
                raise HanyingError(f"A line has over {MOST_ITEMS:,} tags, codes or numbers. Break it into paragraphs.")
            character = chr(first + self._counts[first])
            self._counts[first] += 1
            self.items[character], self.characters[item] = item, character
            self.originals[character] = text[item.start : item.end]
            self.marks.update(item.text)
            characters[item] = character
        return substituted(text, characters)

    def within(self, text: str) -> list[Item]:
        return [self.items[character] for character in HIDDEN.findall(text)] if self.items else []

    def as_written(self, text: str) -> str:
        """With the items as the source has them."""
        return HIDDEN.sub(lambda found: self.originals[found[0]], text) if self.items else text
