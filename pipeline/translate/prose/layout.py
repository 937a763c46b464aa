"""A line as the pieces that a model translates, and what stands around them: marks, quotes, tags and emoji."""

import re
from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

from hanying.pipeline.text.hidden import ANY, BREAK, CLOSING, OPENING, ORNAMENT, Hidden
from hanying.pipeline.text.languages import HAN, Language
from hanying.pipeline.text.numbers import chinese_amount
from hanying.pipeline.text.sentences import has_words, sentence_ends

LIST_MARKS = re.compile(
    r"(?:\s*+(?:(?:[-*+>–—]|#{1,6}|\d{1,3}(?:\.\d{1,2})*[.)]|\(\d{1,3}\)|\(?[a-z]\)|[a-z]\.|\[[ xX]\])\s++"
    rf"|[•·●○■□▪◆◇►▶→※①-⑳]\s*+|(?:\d{{1,3}}[.．)）、]|[-–](?!-)|（\d{{1,3}}）)(?=[{HAN}“「<%{{`*\[])"
    r"|[一二三四五六七八九十]{1,3}、(?![一二三四五六七八九十])))+(?=\S)"
)
CLOSER_OF = dict(zip("“「『（(【[", "”」』）)】]", strict=True))
MARKS = re.compile(rf'[“”「」『』（）()【】\[\]"{OPENING}{CLOSING}]')
NOT_PLAIN = re.compile(rf"{MARKS.pattern}|[{ANY}…]|\.\.\.")
BREAKS = re.compile(f"( ?[{BREAK}][ {BREAK}]*)")
LOOSE = re.compile(f"[ {ORNAMENT}]")
ELLIPSIS = re.compile(r"(?:…+|\.{3,})$")
ORNAMENTS_THEN_STOP = re.compile(f"( ?[{ORNAMENT}]{{1,20}})([.。!?！？]+)(?= |$|[^ -~])")
PAUSE_MARKS, STOPS = ",，、;；:：", {"zh": "。", "en": "."}
PUNCTUATION = re.compile(f"[{PAUSE_MARKS}.。!?！？]*")
IN_ENGLISH = str.maketrans("，、；：。！？（）．【】「」『』", ",,;:.!?().[]“”‘’")
IN_CHINESE = str.maketrans(",;:.!?()", "，；：。！？（）")


class Piece(NamedTuple):
    body: str
    hidden: Hidden
    lead: str = ""  # both as the translation will have them
    trail: str = ""
    starts: bool = True  # a sentence
    ends: bool = True


def list_marks(line: str, target: Language) -> tuple[str, str]:
    """The marks before a list's item, a heading or a quoted line, as the translation will have them, and the rest."""
    if not (found := LIST_MARKS.match(line)):
        return "", line
    marks = re.sub(
        f"[{HAN}]+",
        lambda numeral: str(chinese_amount(numeral[0]) or "〇一二三四五六七八九".find(numeral[0])),
        found[0],
    )
    if target == "en":
        marks = marks.replace("、", ".").translate(IN_ENGLISH)
        marks += " " * (marks[-1] in ".)")
    return marks, line[found.end() :]


def lay_out(text: str, hidden: Hidden, source: Language) -> list[Piece]:
    if not NOT_PLAIN.search(text):
        edges = [0, *sentence_ends(text, source), len(text)]
        return [Piece(text[start:end].strip(), hidden) for start, end in pairwise(edges)]
    pieces: list[Piece] = []
    for number, part in enumerate(BREAKS.split(ORNAMENTS_THEN_STOP.sub(r"\2\1", text))):
        pieces += [Piece("", hidden, part)] if number % 2 else _Passage(part, hidden, source).pieces()
    return pieces


def cut(piece: Piece, place: int, source: Language) -> list[Piece]:
    left, right = piece.body[:place].strip(), piece.body[place:].strip()
    first = piece._replace(body=left, trail="", ends=True)
    first = first if left[-1] in ".。!?！？" else _unfinished(first, source)
    return [first, piece._replace(body=right, lead="", starts=first.ends)]


def _unfinished(piece: Piece, source: Language, before_quotation: bool = False) -> Piece:
    """A model may know only whole sentences, so the pause at the end goes round it."""
    body = piece.body.rstrip(PAUSE_MARKS + " ") or piece.body
    pause = piece.body[len(body) :].strip().translate(IN_ENGLISH if source == "zh" else IN_CHINESE)
    if before_quotation and pause:
        pause = "," if source == "zh" else "："
    return piece._replace(body=body, trail=pause + piece.trail, ends=False)


class _Passage:
    """Text between breaks. Quotes and brackets around several sentences go round the model, as all at an edge does."""

    def __init__(self, text: str, hidden: Hidden, source: Language) -> None:
        self.text, self.hidden, self.source = text, hidden, source
        self.partners: dict[int, int | None] = {}  # of each quote, bracket and tag, by place
        self.openers: set[int] = set()
        self._match_marks()

    def pieces(self) -> list[Piece]:
        ends = sentence_ends(self.text, self.source)
        edges = {0, *ends, len(self.text)}
        for start in self.openers:
            end = self.partners[start]
            if end and self.text[start] in (*CLOSER_OF, '"') and bisect_right(ends, start) < bisect_right(ends, end):
                after = PUNCTUATION.match(self.text, end + 1)
                edges |= {start, after.end() if after else end + 1}
        ordered, pieces = sorted(edges), list[Piece]()
        for start, end in pairwise(ordered):
            piece = self._peeled(start, end)
            piece = piece._replace(starts=not pieces or pieces[-1].ends or start in self.openers)
            if (
                end < len(self.text)
                and has_words(piece.body)
                and piece.body[-1] not in ".。!?！？…"
                and end not in ends
            ):
                is_quoted = end in self.openers and self.text[end] in '“「『"'
                piece = _unfinished(piece, self.source, is_quoted)
            pieces.append(piece)
        return pieces

    def _match_marks(self) -> None:
        unclosed: dict[str, list[int]] = {}
        for found in MARKS.finditer(self.text):
            mark, place = found[0], found.start()
            self.partners[place] = None
            if (closer := self._closer_of(mark, place, bool(unclosed.get('"')))) is not None:
                unclosed.setdefault(closer, []).append(place)
                self.openers.add(place)
            elif unclosed.get(mark):
                start = unclosed[mark].pop()
                self.partners[start], self.partners[place] = place, start

    def _closer_of(self, mark: str, place: int, in_quotes: bool) -> str | None:
        """None if the mark opens nothing."""
        if item := self.hidden.items.get(mark):
            return None if item.kind == "closing" else self.hidden.characters[item.partner] if item.partner else ""
        if mark == '"':
            follows_a_word = place > 0 and self.source == "en" and self.text[place - 1] not in " ([—-"
            return None if in_quotes or follows_a_word or place == len(self.text) - 1 else mark
        return CLOSER_OF.get(mark)

    def _peeled(self, first: int, last: int) -> Piece:
        start, end = first, last

        def is_loose(place: int) -> bool:
            partner = self.partners.get(place, place)
            return partner is None or not start <= partner < end or bool(LOOSE.match(self.text, place))

        marks = len(self.text[first:last].rstrip(PAUSE_MARKS + ".。!?！？")) + first
        if first < marks < last and self.partners.get(marks - 1) is not None and is_loose(marks - 1):
            end = marks  # they follow a quotation that began in another piece
        while start < end:
            if is_loose(start):
                start += 1
            elif is_loose(end - 1):
                end -= 1
            elif dots := ELLIPSIS.search(self.text, max(start + 1, end - 6), end):
                end = dots.start()
            elif self.partners.get(start) == end - 1:
                start, end = start + 1, end - 1
            else:
                break
        lead, trail = self._converted(first, start).lstrip(" "), self._converted(end, last).rstrip(" ")
        return Piece(self.text[start:end], self.hidden, lead, trail)

    def _converted(self, start: int, end: int) -> str:
        marks = (
            "“”"[place not in self.openers] if self.text[place] == '"' else self.text[place]
            for place in range(start, end)
        )
        converted = "".join(marks).translate(IN_ENGLISH if self.source == "zh" else IN_CHINESE)
        return re.sub("……|。{3,}", "...", converted)
