"""What a format calls for each passage of prose."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.tags import TRADITIONAL, language_of_tag
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.normalise.script import conversion_to
from hanying.pipeline.text.sentences import has_words
from hanying.pipeline.translate.prose.icu import on_one_line
from hanying.pipeline.translate.prose.texts import Translation

TAGS = {"zh": "zh-CN", "en": "en"}


class UnsupportedError(HanyingError):
    """The file is sound, but not for Hanying to translate. In a folder, it is copied."""


class Passage(NamedTuple):
    text: str
    place: str  # as a person would look for it


class Translate:
    """Notes each passage, and gives back its translation if that is known yet."""

    def __init__(
        self, name: str, target: Language = "en", known: Mapping[str, Translation] = {}, traditional: bool = False
    ) -> None:
        self.name, self.target, self.known, self.traditional = name, target, known, traditional
        self.saved_as = name
        self.passages: list[Passage] = []

    def __call__(self, text: str, place: str | int) -> str:
        """`place` is a line's number, or a description. The spaces around the text are kept."""
        if not has_words(core := on_one_line(text.strip())):
            return text
        self.passages.append(Passage(core, f"line {place}" if isinstance(place, int) else place))
        if (found := self.known.get(core)) is None or found.origin == "copied":
            return text
        written = in_traditional(found.text) if self.traditional else found.text
        if found.origin == "model" and core.count("\n") == written.count("\n") > 0:
            written = "\n".join(map(_spaced_like, core.split("\n"), written.split("\n")))
        return _spaced_like(text, written)

    def needs_review(self, since: int) -> bool:
        """Whether a passage from this number on came from anywhere but the memory."""
        found = [self.known.get(passage.text) for passage in self.passages[since:]]
        return not found or any(one is None or one.origin != "memory" for one in found)

    @cached_property
    def _has_translations(self) -> bool:
        return any(found.origin != "copied" for found in self.known.values())

    def target_tag(self, declared: str | None) -> str:
        """The tag for a catalogue that says it is in this language. One for Taiwan gets traditional characters."""
        if declared and not language_of_tag(declared):
            raise UnsupportedError(f"{self.name} is a catalogue for {declared}, not for Chinese or English.")
        if declared and not self._has_translations:
            return declared
        if declared and language_of_tag(declared) == self.target:
            is_traditional = bool(TRADITIONAL.search(declared))
            if is_traditional or not self.traditional:
                self.traditional = is_traditional
                return declared
        return "zh-TW" if self.traditional else TAGS[self.target]


def _spaced_like(source: str, translation: str) -> str:
    return source.replace(source.strip(), translation.strip(), 1)


def in_traditional(text: str) -> str:
    step = conversion_to("traditional")
    return step.rewrite(text) if re.search(step.trigger, text) else text
