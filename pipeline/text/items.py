"""Items: what passes through translation without being translated. They are spans, codes and numbers.

A code is a word that only a program could love, such as `A-12345`, `os.path` or `--force`. Cleaning and normalising
need no protection for those, so they are no spans.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Literal

from hanying.pipeline.text.dates import find_dates
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.numbers import (
    CHINESE_AMOUNT,
    COUNTS,
    FIGURE,
    LARGEST_SPELLED,
    chinese_amount,
    english_amount,
    figure,
    written,
)
from hanying.pipeline.text.spans import MARK, MARKUP, find_spans

# The first five stand in a sentence as words do. An ornament is an emoji or a picture; a break parts sentences.
type Kind = Literal["word", "apart", "term", "number", "year", "opening", "closing", "ornament", "break"]


@dataclass(eq=False, slots=True)
class Item:
    kind: Kind  # `apart` is a word that needs spaces around it even in Chinese, as a URL does
    start: int
    end: int
    text: str  # as the translation will have it
    value: Decimal | None = None
    partner: Item | None = None  # of an opening or a closing

    @property
    def goes_by_position(self) -> bool:
        """A program fills `%s` and `{}` in the order in which they stand."""
        return bool(POSITIONAL.search(self.text))


POSITIONAL = re.compile(r"%(?!L[n0-9])[-+#0-9.*'lhzjt]*[a-zA-Z@]|\{(?:[:!][^{}]*)?\}")
TAG_NAME = re.compile(r"(?:</?|\{(?=[^{}]*>$))([^\s/>}]+)")
BREAKS = re.compile(r"(?i:br\d*|hr|p|div|li|[uod]l|d[td]|t[rdh]|table|h[1-6]|pre|blockquote|html|head|body|qt)")
VERBATIM_TAGS = ("code", "kbd", "samp", "tt", "var")
SURE_OPENING = re.compile(rf"{MARKUP}|<g\d+>")
LINK = re.compile(r"(!?\[)([^\[\]]*)(\].*)")

_SEGMENT = "[A-Za-z0-9_]++"
CODE = (
    r"%(?:%|(?:\([^()]{1,40}\)|[0-9]\$)?[-+#0-9.*']{0,8}[lhzjt]{0,2}[a-zA-Z](?![a-z]{2})(?<![0-9]%.))"
    r"|&(?:[A-Za-z]{2,30}|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});|\\[A-Za-z0-9]{1,30}|\|[a-z][\w-]{0,40}\||\[\d{1,3}\]"
    r"|[\U000f0000-\U0010ffff]+"  # private characters, which hidden items would be mistaken for
    r"|(?<![A-Za-z0-9_$#@-])(?![A-Za-z][a-z]*+[ ,])(?:"  # most words are passed over at once
    r"[$@#][A-Za-z_][A-Za-z0-9_]*+|--?[A-Za-z][A-Za-z0-9_-]{0,60}(?<!-)"
    rf"|[0-9]{{1,4}}(?:[-/.:][0-9]{{1,5}}){{2,6}}|[0-9]{{1,2}}:[0-9]{{2}}|(?<![0-9][,，.·])0[0-9]{{1,30}}(?![.,]?[0-9])"
    r"|[0-9]{3,4}-[0-9]{4,8}(?![0-9 ]*[万亿])|\+[0-9]{1,3}(?:[ -][0-9]{2,8}){2,4}"  # telephones
    rf"|\*?\.?(?P<word>{_SEGMENT}(?:(?:[.+@/-]|::){_SEGMENT}){{0,12}}(?:\(\)|\+\+)?)"
    r")"
)
# In such a word: a digit after a letter, an underscore, a dot between names, camelCase, or a call.
CODE_SIGN = re.compile(
    r"[A-Za-z][0-9]|[A-Z]-[0-9]|^0[xb]|_.|::|\(\)|\+\+|[A-Za-z]{2}\.[a-z_]{2}|[A-Za-z]{3}\.[a-z]\b|^[a-z]+[A-Z]"
    r"|[a-z]{2}[A-Z][a-z]+[A-Z]|[A-Z][a-z]{2,}[A-Z][a-z]{2}"
)
EMPHASIS = r"(?<![*~\\A-Za-z0-9])(?P<mark>\*{1,3}|~~)(?=[^\s*~])[^*~]{0,300}?[^\s*~\\](?P=mark)(?![*~A-Za-z0-9])"
CODES, EMPHASES = re.compile(CODE), re.compile(EMPHASIS)
MAY_HAVE_CODE = re.compile(
    r"[%&\\|\[$@#_+\U000f0000-\U0010ffff]|[-/][A-Za-z0-9]|[A-Za-z0-9][.:][A-Za-z0-9:]|[a-z][A-Z]|[A-Za-z][0-9]"
    r"|0[0-9xb]|\*\.|\(\)"
)

_COUNT = rf"(?:{'|'.join(COUNTS)})"
_SCALE = r"(?:[ -]?(?:hundred|thousand|[mb]illion|trillion|[mb]n)\b)"
ENGLISH_NUMBER = re.compile(
    rf"(?P<count>{FIGURE})(?P<scale>{_SCALE}*)"
    rf"|\b(?=[a-z-]++ (?:hun|tho|[mb]il|tri))(?<!and )(?<!dred )(?<!ion )(?P<words>{_COUNT}(?:-{_COUNT})?)"
    rf"(?P<large>(?: hundred)?(?: (?:thousand|[mb]illion|trillion))+)\b(?!,? (?:and )?{_COUNT}\b)",
    re.IGNORECASE,
)
CHINESE_NUMBER = re.compile(
    rf"(?P<year>[一二][〇零一二三四五六七八九]{{3}})(?=年)|(?<![几幾数數上一二两三四五六七八九]){CHINESE_AMOUNT.pattern}"
)
LARGE_UNIT = re.compile("[百千万萬亿億]")
# The 3 in `3 to 5 million` is three million, so it cannot be carried over as it is.
RANGE_START = re.compile(r" ?(?:[-–—~～至到]|to) ?[$£€¥]?")
MAY_HAVE_ITEMS = re.compile(
    rf"[0-9*~百千万萬亿億]|{MARK.pattern}|{MAY_HAVE_CODE.pattern}|illion|housand|[〇零一二三四五六七八九]年"
)
DIGIT, MAY_HAVE_AMOUNT = re.compile("[0-9]"), re.compile("[0-9百千万萬亿億年]")
MINUS = re.compile(r"(?:^|(?<=[ (\[=])|(?<=[^\0-\x7f年月日号万亿]))[-−]$")
TAKEN = "\0"
MOST_DIGITS = 24


def find_items(text: str, language: Language) -> list[Item]:
    """In order, without overlaps. Whole numbers up to twelve are left to the model, which may spell them."""
    if not MAY_HAVE_ITEMS.search(text):
        return []
    items = _paired(text, list(_spans(text)))
    numbers = _chinese_numbers if language == "zh" else _english_numbers
    for find in (_emphases, partial(_dates, language=language), _codes, numbers):
        items += find(without(text, items))
    return sorted(items, key=lambda item: item.start)


def without(text: str, items: list[Item]) -> str:
    """A text of the same length, in which nothing more is found where the items are."""
    return substituted(text, {item: TAKEN * (item.end - item.start) for item in items}) if items else text


def substituted(text: str, replacements: dict[Item, str]) -> str:
    parts, position = [], 0
    for item in sorted(replacements, key=lambda item: item.start):
        parts += [text[position : item.start], replacements[item]]
        position = item.end
    return "".join(parts) + text[position:]


def _spans(text: str, offset: int = 0) -> Iterator[Item]:
    for kind, start, end in find_spans(text):
        whole, start, end = text[start:end], start + offset, end + offset
        if kind == "link" and (link := LINK.fullmatch(whole)) and link[2].strip():  # its text is prose
            opening = Item("opening", start, start + link.end(1), link[1])
            opening.partner = Item("closing", start + link.start(3), end, link[3], partner=opening)
            yield from (opening, *_spans(link[2], opening.end), opening.partner)
        elif whole[0] + whole[-1] in ("{>", "<}"):  # Phrase's
            yield Item("opening" if whole[0] == "{" else "closing", start, end, whole)
        elif kind == "tag":
            yield Item(_kind_of_tag(whole), start, end, whole)
        else:
            usual: dict[str, Kind] = {"emoji": "ornament", "placeholder": "word"}
            has_stop = kind == "path" and whole[-1] == "." and whole[-2].isalnum()
            yield Item(usual.get(kind, "apart"), start, end - has_stop, whole[: len(whole) - has_stop])


def _kind_of_tag(tag: str) -> Kind:
    if BREAKS.fullmatch(_name(tag)):
        return "break"
    if tag.endswith("/>") or _name(tag) == "img":
        return "ornament" if _name(tag).startswith("img") else "word"
    return "closing" if tag.startswith("</") else "opening"


def _name(tag: str) -> str:
    return found[1].lower() if (found := TAG_NAME.match(tag)) else ""


def _paired(text: str, spans: list[Item]) -> list[Item]:
    """Gives tags their partners. A lone <name> is a placeholder. <code>, or tags around no words, are one item."""
    items: list[Item] = []
    unclosed: dict[str, list[int]] = {}
    for item in spans:
        name = "" if item.partner else _name(item.text)
        waiting = unclosed.setdefault(name, [])
        if name and item.kind == "opening":
            waiting.append(len(items))
        elif name and item.kind == "closing" and waiting:
            opening = items[place := waiting.pop()]
            for others in unclosed.values():  # tags that cross have no partners
                while others and others[-1] > place:
                    others.pop()
            opening.partner, item.partner = item, opening
            if name in VERBATIM_TAGS or (len(items) - place <= 2 and _has_no_words(text, [*items[place:], item])):
                kind: Kind = "word" if opening.end < item.start else "ornament"
                item = Item(kind, opening.start, item.end, text[opening.start : item.end])
                del items[place:]
        items.append(item)
    closed = {_name(item.text) for item in items if item.kind == "closing"}
    for item in items:
        if item.kind == "opening" and not (item.partner or SURE_OPENING.match(item.text) or _name(item.text) in closed):
            item.kind = "word"
    return items


def _has_no_words(text: str, items: list[Item]) -> bool:
    """Between these items, or in a plural's branches."""
    between = "".join(text[first.end : second.start] for first, second in pairwise(items))
    is_simple = all(item.kind in ("word", "apart", "ornament") and ", " not in item.text for item in items[1:-1])
    return is_simple and not any(map(str.isalpha, between))


def _emphases(text: str) -> Iterator[Item]:
    for found in EMPHASES.finditer(text) if "*" in text or "~~" in text else ():
        opening = Item("opening", *found.span("mark"), found["mark"])
        opening.partner = Item("closing", found.end() - len(opening.text), found.end(), opening.text, partner=opening)
        yield from (opening, opening.partner)


def _codes(text: str) -> Iterator[Item]:
    for found in CODES.finditer(text) if MAY_HAVE_CODE.search(text) else ():
        start = found.start()
        if word := found["word"]:
            if not CODE_SIGN.search(word) and not found[0].startswith("*."):
                continue
            start = start if not text[start - 1 : start].strip() or text[start] == "*" else found.start("word")
        yield Item("word", start, found.end(), text[start : found.end()])


def _dates(text: str, language: Language) -> Iterator[Item]:
    """To a model, a date is like a year."""
    for start, end, date in find_dates(text, language) if DIGIT.search(text) else ():
        value = Decimal(f"{date.year}.{date.month:02}{date.day:02}")
        yield Item("year", start, end, date.written("en" if language == "zh" else "zh"), value)


def _english_numbers(text: str) -> Iterator[Item]:
    has_scale = "illion" in (lower := text.lower()) or "thousand" in lower
    found = list(ENGLISH_NUMBER.finditer(text)) if has_scale or DIGIT.search(text) else []
    for this, after in zip(found, [*found[1:], None], strict=False):
        count, scale = this["count"] or this["words"], this["scale"] or this["large"] or ""
        if not scale and after and after["scale"] and _is_range(this, after, after["count"]):
            scale = after["scale"]
        if max(len(count), len(scale)) > MOST_DIGITS:
            yield Item("word", *this.span(), this[0])
        else:
            yield from _number(this, count, english_amount(count, scale) if scale else None, "zh")


def _chinese_numbers(text: str) -> Iterator[Item]:
    found = list(CHINESE_NUMBER.finditer(text)) if MAY_HAVE_AMOUNT.search(text) else []
    for this, after in zip(found, [*found[1:], None], strict=False):
        amount = this[0].rstrip("多余零") if not this["year"] else this[0]
        if after and (scaled := re.fullmatch(f"({FIGURE}) ?([十百千]?[万萬亿億]+)", after[0])):
            amount += scaled[2] if re.fullmatch(FIGURE, amount) and _is_range(this, after, scaled[1]) else ""
        if len(amount) > MOST_DIGITS:
            yield Item("word", *this.span(), this[0])
        elif this["year"]:
            yield from _number(this, str(figure(amount)), None, "en")
        elif re.fullmatch(FIGURE, amount):
            yield from _number(this, amount.replace("，", ",").replace("·", "."), None, "en")
        elif amount[0].isdigit() or LARGE_UNIT.search(amount):
            for item in _number(this, amount, chinese_amount(amount), "en"):
                item.text = f"over {item.text}" if re.search("[多余]", this[0]) else item.text
                yield item


def _is_range(first: re.Match[str], second: re.Match[str], upper: str) -> bool:
    between = first.string[first.end() : second.start()]
    return bool(RANGE_START.fullmatch(between)) and first[0][0].isdigit() and figure(first[0]) < figure(upper)


def _number(found: re.Match[str], digits: str, scaled: Decimal | None, target: Language) -> Iterator[Item]:
    """With its minus and its percent sign, which a model could lose."""
    (start, end), text = found.span(), found.string
    sign, percent = (
        text[start - 1] * bool(MINUS.search(text, max(0, start - 1), start)),
        "%" * text.startswith("%", end),
    )
    if scaled is not None or sign or percent or not (digits.isdigit() and int(digits) <= LARGEST_SPELLED):
        value, number = (figure(digits), digits) if scaled is None else (scaled, written(scaled, target))
        number = sign + number + percent
        kind: Kind = "year" if re.fullmatch("1[0-9]{3}|20[0-9]{2}", number) else "number"
        yield Item(
            kind, start - len(sign), end + len(percent), number, (-value if sign else value) / (100 if percent else 1)
        )
