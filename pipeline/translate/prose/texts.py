"""From texts to translations: what comes from the memory, what is copied, and what the model is given."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

from hanying.model.search import Search
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.tag_shapes import NUMBERED_TAG
from hanying.pipeline.text.hidden import Hidden
from hanying.pipeline.text.items import Item, find_items, without
from hanying.pipeline.text.languages import HAN
from hanying.pipeline.text.normalise import normalise
from hanying.pipeline.text.sentences import join_sentences
from hanying.pipeline.text.spans import find_spans
from hanying.pipeline.translate.model import Model
from hanying.pipeline.translate.prose import icu
from hanying.pipeline.translate.prose.attempts import Attempt, PieceTranslator, combine
from hanying.pipeline.translate.prose.glossary import Glossary
from hanying.pipeline.translate.prose.layout import Piece, lay_out, list_marks
from hanying.pipeline.translate.prose.mnemonics import with_mnemonic, without_mnemonic
from hanying.pipeline.translate.prose.recognising import has_prose, is_code
from hanying.pipeline.translate.prose.revealing import revealed

type Origin = Literal["model", "memory", "copied"]

MAX_LINE = 1_000_000  # characters
ORIGINS: tuple[Origin, ...] = ("model", "memory", "copied")  # a text has the first that any part of it has
# Lines, a terminal's colours, and tabs that are not in code.
SEPARATORS = re.compile(r"(\n| ?(?:\x1b\[[0-9;]{0,20}m)+ ?|(?<=\S)\t++(?=\S)(?![^`\n]{0,300}`(?!\S)))")
ESCAPED_MARKUP = re.compile("&(?:lt|gt|amp);")
CHINESE_WORDS = re.compile(f"[{HAN}]+")
TRUST_AFTER_A_FLAG = 0.5


class Translation(NamedTuple):
    text: str
    origin: Origin
    confidence: float  # from 0 to 1
    flags: list[str]


class Result(NamedTuple):
    attempts: list[Attempt]
    origin: Origin

    def assessed(self, rank: int = 0) -> Translation:
        text, score, faults = self.attempts[rank]
        flags = sorted(set(faults))
        confidence = 0 if math.isnan(score) else math.exp(score) * TRUST_AFTER_A_FLAG ** len(flags)
        return Translation(text, self.origin, round(confidence, 3), flags)


class Line(NamedTuple):
    marks: str  # before the first piece; without pieces, the whole translation
    pieces: list[Piece]
    origin: Origin
    mnemonic: str = ""


class TextTranslator:
    def __init__(self, model: Model, glossary: Glossary | None, memory: Mapping[str, str]) -> None:
        self.model, self.glossary, self.memory = model, glossary, memory
        self.source, self.target = model.source, model.target
        self.pieces = PieceTranslator(model)
        self.join = partial(join_sentences, language=self.target)

    def translate(self, texts: Sequence[str], search: Search, terms: Glossary | None = None) -> list[Result]:
        """`terms` come before the glossary's."""
        remembered = [self._remembered(text) if self.memory and SEPARATORS.search(text) else None for text in texts]
        grouped = [[] if found else SEPARATORS.split(text) for text, found in zip(texts, remembered, strict=True)]
        planned = self.plan([line for group in grouped for line in group[::2]], terms)
        lines = iter(self._translate_lines(planned, search, terms))
        return [
            Result([Attempt(found)], "memory") if found else _joined(lines, group[1::2])
            for found, group in zip(remembered, grouped, strict=True)
        ]

    def plan(self, lines: list[str], terms: Glossary | None = None) -> list[Line]:
        if any(len(line) > MAX_LINE for line in lines):
            raise HanyingError(
                f"A line has more than {MAX_LINE:,} characters. Put each paragraph on a line of its own."
            )
        marked = [list_marks(line, self.target) for line in lines]
        settings = self.model.bundle.normalisation
        texts = normalise([rest for _, rest in marked], self.source, settings)
        for number, (_, rest) in enumerate(marked):
            if "&" in rest and ESCAPED_MARKUP.search(rest):  # unescaped, it would become markup
                (texts[number],) = normalise([rest], self.source, settings | {"entities": False})
        return [
            self._plan(line, marks, rest, text, terms)
            for line, (marks, rest), text in zip(lines, marked, texts, strict=True)
        ]

    def _plan(self, line: str, marks: str, rest: str, text: str, terms: Glossary | None) -> Line:
        if found := self._remembered(line):
            return Line(found, [], "memory")
        if marks and (found := self._remembered(rest)):
            return Line(marks + found, [], "memory")
        text, mnemonic = without_mnemonic(text, self.source)
        items, hidden = find_items(text, self.source), Hidden()
        prose = without(text, [item for item in items if item.value is None and not icu.START.match(item.text)])
        if not has_prose(prose, self.source) or (self.source == "en" and is_code(text)):
            return Line(line.encode(errors="ignore").decode().rstrip("\r") if text else "", [], "copied")
        if items and not rest.isprintable():
            _keep_odd_spaces(rest, items)
        for glossary in filter(None, (terms, self.glossary)):
            items = glossary.find(text, items)
        if self.source == "en" and not text.isascii():
            items += [Item("word", *word.span(), word[0]) for word in CHINESE_WORDS.finditer(without(text, items))]
        return Line(marks, lay_out(hidden.hide(text, items), hidden, self.source), "model", mnemonic)

    def _remembered(self, text: str) -> str | None:
        """A document numbers its tags itself, so a match must have the same ones."""
        found = self.memory.get(text.strip()) if self.memory else None
        return found if found and sorted(NUMBERED_TAG.findall(found)) == sorted(NUMBERED_TAG.findall(text)) else None

    def _translate_lines(self, lines: list[Line], search: Search, terms: Glossary | None) -> list[Result]:
        pieces = [piece for line in lines for piece in line.pieces]
        known = [self._remembered(piece.hidden.as_written(piece.body)) for piece in pieces] if self.memory else []
        for number in (number for number, found in enumerate(known) if found):
            piece = pieces[number]
            entry = piece.hidden.hide(" ", [Item("ornament", 0, 1, str(known[number]))])
            pieces[number] = piece._replace(body=entry)
        attempts = iter(self.pieces.translate(pieces, search))
        in_messages = self._translate_messages(lines, search, terms)
        return [
            self._finished(line, list(islice(attempts, len(line.pieces))), in_messages.get(number))
            for number, line in enumerate(lines)
        ]

    def _translate_messages(self, lines: list[Line], search: Search, terms: Glossary | None) -> dict[int, Attempt]:
        """Translates the branches of ICU messages where they are. Returns the worst attempt in each line."""
        worst: dict[int, Attempt] = {}
        for number, line in enumerate(lines):
            for item in line.pieces[0].hidden.characters if line.pieces else ():
                if icu.START.match(item.text):
                    found = [result.attempts[0] for result in self.translate(icu.branches_of(item.text), search, terms)]
                    item.text = icu.with_branches(item.text, (attempt.text for attempt in found))
                    worst[number] = min(found, key=lambda one: (not one.flags, one.score), default=Attempt(""))
        return worst

    def _finished(self, line: Line, parts: list[list[Attempt]], in_message: Attempt | None) -> Result:
        if not parts:
            return Result([Attempt(line.marks)], line.origin)
        attempts, hidden = combine(parts, self.join), line.pieces[0].hidden
        if in_message:
            attempts = [
                Attempt(text, min(score, in_message.score), flags + in_message.flags) for text, score, flags in attempts
            ]
        if line.mnemonic:
            attempts = [one._replace(text=with_mnemonic(one.text, line.mnemonic, self.target)) for one in attempts]
        if line.marks or hidden.items:
            attempts = [one._replace(text=line.marks + revealed(one.text, hidden, self.target)) for one in attempts]
        is_known = attempts[0].score == 0 and (self.memory or any(item.kind == "term" for item in hidden.characters))
        return Result(attempts, "memory" if is_known else "model")


def _keep_odd_spaces(original: str, items: list[Item]) -> None:
    """Normalising makes a tab or a no-break space a space, even inside a span."""
    spans = {" ".join(original[start:end].split()): original[start:end] for _, start, end in find_spans(original)}
    for item in items:
        if (span := spans.get(" ".join(item.text.split()))) and span.count(" ") < item.text.count(" "):
            item.text = span


def _joined(lines: Iterator[Result], separators: list[str]) -> Result:
    parts = [next(lines)]
    if not separators:
        return parts[0]
    for separator in separators:
        parts += [Result([Attempt(separator)], "copied"), next(lines)]
    return Result(
        combine([part.attempts for part in parts], "".join), min((part.origin for part in parts), key=ORIGINS.index)
    )
