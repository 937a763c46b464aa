"""Finding a glossary's terms in a text."""

import re
from collections.abc import Iterable, Iterator

from hanying.pipeline.text.items import Item
from hanying.pipeline.text.languages import Language

ENGLISH_TOKEN = re.compile(r"[^\W_]+|[^\w\s-]")  # a hyphen counts as a space
IRREGULAR = {"man": "men", "child": "children", "person": "people", "mouse": "mice", "foot": "feet", "tooth": "teeth"}
PLURAL_ENDINGS = {
    **IRREGULAR,
    **{"y": "ies", "f": "ves", "fe": "ves", "is": "es", "ex": "ices", "ix": "ices", "um": "a", "on": "a", "us": "i"},
}
SINGULAR_ENDING = re.compile(f"(?:{'|'.join(PLURAL_ENDINGS)})$")


class Glossary:
    """Terms are kept by their first two characters or their first word, so a large glossary is as quick as a small."""

    def __init__(self, terms: Iterable[tuple[str, str]], language: Language) -> None:
        self.language = language
        self.translations: dict[str, str] = {}
        self.lengths: dict[str, set[int]] = {}
        plurals: dict[tuple[str, ...], str] = {}
        for term, translation in terms:
            if language == "zh":
                self._add(term.lower(), term.lower()[:2], len(term), translation)
            elif words := ENGLISH_TOKEN.findall(term if _is_an_acronym(term) else term.lower()):
                self._add(" ".join(words), words[0].lower(), len(words), translation)
                plurals |= {(*words[:-1], plural): translation for plural in _plurals(words[-1])}
        for plural, translation in plurals.items():
            if " ".join(plural) not in self.translations:
                self._add(" ".join(plural), plural[0].lower(), len(plural), translation)

    def _add(self, key: str, start: str, length: int, translation: str) -> None:
        self.translations[key] = translation
        self.lengths.setdefault(start, set()).add(length)

    def find(self, text: str, taken: list[Item]) -> list[Item]:
        """The longest terms first. A term may hold a code or a number, but is never part of one, or of a span."""
        matches = sorted(
            self._in_chinese(text) if self.language == "zh" else self._in_english(text),
            key=lambda term: term.start - term.end,
        )
        if not matches:
            return taken
        owners = {place: item for item in taken for place in range(item.start, item.end)}
        for term in matches:
            touched = {owners[place] for place in range(term.start, term.end) if place in owners}
            inside = all(term.start <= item.start and item.end <= term.end for item in touched)
            if inside and all(item.kind != "term" and text[item.start].isalnum() for item in touched):
                owners |= dict.fromkeys(range(term.start, term.end), term)
        return list(dict.fromkeys(owners.values()))

    def _in_chinese(self, text: str) -> Iterator[Item]:
        lower, lengths = text.lower() if len(text.lower()) == len(text) else text, self.lengths
        for start in range(len(text)):
            for length in (*lengths.get(lower[start : start + 2], ()), *lengths.get(lower[start], ())):
                end = start + length
                if (translation := self.translations.get(lower[start:end])) and end <= len(text):
                    edges = text[start - 1 : start + 1], text[end - 1 : end + 1]
                    if not any(len(edge) == 2 and edge.isascii() and edge.isalnum() for edge in edges):
                        yield Item("term", start, end, translation)

    def _in_english(self, text: str) -> Iterator[Item]:
        tokens = list(ENGLISH_TOKEN.finditer(text))
        words = [token[0] for token in tokens]
        for start, word in enumerate(words):
            for length in self.lengths.get(word.lower(), ()):
                phrase = " ".join(words[start : start + length])
                translation = self.translations.get(phrase) or self.translations.get(phrase.lower())
                if (
                    translation
                    and start + length <= len(words)
                    and words[start + length : start + length + 2] != ["'", "t"]
                ):
                    yield Item("term", tokens[start].start(), tokens[start + length - 1].end(), translation)


def _is_an_acronym(term: str) -> bool:
    """`IT` and `US` are not `it` and `us`."""
    return term.isupper() and len(term) <= 4


def _plurals(word: str) -> Iterator[str]:
    if len(word) > 1:
        yield f"{word}s"
    if word.endswith(("s", "x", "z", "ch", "sh", "o")) and len(word) > 2:
        yield f"{word}es"
    if (ending := SINGULAR_ENDING.search(word)) and (len(word) > 3 or word in IRREGULAR or ending[0] == "y"):
        yield word[: ending.start()] + PLURAL_ENDINGS[ending[0]]
