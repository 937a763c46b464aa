"""Writing the items out in a finished translation, with the spaces and endings that they need there."""

import re

from hanying.pipeline.text.hidden import ANY, CLOSING, OPENING, WORD, Hidden
from hanying.pipeline.text.items import Item
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.numbers import ordinal_suffix

PARTS = re.compile(f"([{ANY}])")
SPACE_INSIDE = re.compile(f"(?<=[{OPENING}]) +| +(?=[{CLOSING}])")
OPENS_A_WORD = re.compile(f'(?<=[^ (\\[“‘"\'{OPENING}])(?=[{OPENING}]+ )|(?<=[^ (\\[]")(?=[{OPENING}]+ )')
CLOSES_A_WORD = re.compile(f"(?<=[{CLOSING}])(?=[A-Za-z0-9]{{2}}|[aI]\\b)")
BESIDE_A_WIDE_MARK = re.compile(f"(?<=[{WORD}]) (?=[，。！？；、）])|(?<=[，。！？；、（]) (?=[{WORD}])")
# What can follow an address without becoming part of it.
ENDS_AN_ADDRESS = re.compile(r"""[ ，。！？；、（）“”「」【】<]|[.,;:!?)\]"'*]*(?: |$)""")
JOINS_AN_ADDRESS = frozenset("._%+-~$!:/@\\")
ORDINAL, ARTICLE = re.compile(r"^(?:st|nd|rd|th)\b"), re.compile(r"\b([Aa])n? $")
VOWEL_SOUND = re.compile(r"(?i:[aeio](?<!e)|e(?!u)|u(?![nst][aeiou])|hour|hono)")
DATE_UNITS, IN_OR_ON = re.compile("^ ?[年月日]+"), re.compile(r"\b[IiOo]n $")
ON, IN = str.maketrans("Ii", "Oo"), str.maketrans("Oo", "Ii")
SENTENCE_START = re.compile(r"""(?:^|[.!?] )["“]?$""")


def tags_closed_up(sentence: str, target: Language) -> str:
    """A model reads and writes the space before an English word inside its opening tag."""
    if target == "en":
        sentence = CLOSES_A_WORD.sub(" ", OPENS_A_WORD.sub(" ", sentence))
    return SPACE_INSIDE.sub("", sentence)


def revealed(text: str, hidden: Hidden, target: Language) -> str:
    if not hidden.items:
        return text
    parts = PARTS.split(BESIDE_A_WIDE_MARK.sub("", text) if target == "zh" else text)
    items = {place: hidden.items[parts[place]] for place in range(1, len(parts), 2)}
    for place, item in items.items():
        parts[place] = item.text
    for place, item in items.items():
        if target == "en":
            _inflect(parts, place, item)
        elif item.kind == "year" and not item.text.isdigit():  # a date has its own units
            parts[place + 1] = DATE_UNITS.sub("", parts[place + 1])
        if item.text.endswith("%"):
            parts[place + 1] = parts[place + 1].removeprefix("%")
        before, after = items.get(place - 2), items.get(place + 2)
        if _needs_space_before(item, _neighbour(parts[place - 1], item, before)[-1:]):
            parts[place - 1] += " "
        beyond = after.text if after and parts[place + 1] and after.kind != "closing" else ""
        if _needs_space_after(item, _neighbour(parts[place + 1], item, after) + beyond):
            parts[place + 1] = f" {parts[place + 1]}"
    return "".join(parts)


def _neighbour(prose: str, item: Item, other: Item | None) -> str:
    """The text that an item touches. Items that touched in the source may do so again."""
    if prose or other is None or other.end == item.start or other.start == item.end:
        return prose
    return "" if other.kind in ("opening", "closing", "break") else other.text


def _is_emphasis(item: Item) -> bool:
    return item.text[0] in "*~" and item.partner is not None


def _needs_space_before(item: Item, character: str) -> bool:
    if item.kind == "apart" and character in JOINS_AN_ADDRESS:
        return True
    if item.kind == "apart" or (item.kind == "opening" and _is_emphasis(item)):
        return character.isalnum() or character in ("`", "）", "”")
    return _would_fuse(item, character, item.text[0])


def _needs_space_after(item: Item, text: str) -> bool:
    if item.kind == "apart" and item.text[-1] not in "`_)]":
        return not ENDS_AN_ADDRESS.match(text)
    if item.kind == "apart" or (item.kind == "closing" and _is_emphasis(item)):
        return text[:1].isalnum() or text.startswith(("（", "“", "_"))
    return not re.match(r"s\b", text) and _would_fuse(item, text[:1], item.text[-1])


def _would_fuse(item: Item, character: str, own: str) -> bool:
    if item.value is not None and own.isdigit():
        return character.isdigit()  # the model knows 3rd and 5km
    if item.text.startswith("&"):  # an entity stands for a character
        return False
    return item.kind in ("word", "term", "number", "year") and (character + own).isascii() and character.isalnum()


def _inflect(parts: list[str], place: int, item: Item) -> None:
    if item.value is not None and item.text.isdigit():
        parts[place + 1] = ORDINAL.sub(ordinal_suffix(item.text), parts[place + 1])
    elif item.kind == "year":
        has_day = re.search(r" [0-9]{1,2}\b", item.text)
        parts[place - 1] = IN_OR_ON.sub(lambda word: word[0].translate(ON if has_day else IN), parts[place - 1])
    elif item.kind == "term":
        parts[place - 1] = ARTICLE.sub(r"\1n " if VOWEL_SOUND.match(item.text) else r"\1 ", parts[place - 1])
        starts_sentence = SENTENCE_START.search(parts[place - 1]) and (place == 1 or parts[place - 1].strip())
        if starts_sentence and item.text.islower() and parts[-1].rstrip('"”').endswith((".", "!", "?")):
            parts[place] = item.text[0].upper() + item.text[1:]
