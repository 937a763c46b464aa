"""Stand-ins: the single tokens that a model reads and writes in place of items.

They are control characters. Normalised text has none, and every subword vocabulary has a piece for each byte, so even
a vocabulary from before stand-ins can spell them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from hanying.pipeline.text.items import Item, find_items, substituted
from hanying.pipeline.text.languages import Language

WORDS, NUMBERS, YEARS = "\x01\x02\x03\x04\x05", "\x0e\x0f\x10\x11", "\x12\x13"
OPENINGS, CLOSINGS = "\x14\x15\x16", "\x17\x18\x19"  # in pairs
STAND_INS = WORDS + NUMBERS + YEARS + OPENINGS + CLOSINGS
STAND_IN = re.compile(f"[{STAND_INS}]")
POOLS = {"number": NUMBERS, "year": YEARS, "opening": OPENINGS, "closing": CLOSINGS}
BEFORE_A_WORD = re.compile(f" ?([{OPENINGS}]+) ?")


def stand_ins_for(items: Iterable[Item]) -> dict[Item, str]:
    """Each kind's come in turn, and start again when they run out."""
    chosen: dict[Item, str] = {}
    used = Counter[str]()
    for item in items:
        pool = POOLS.get(item.kind, WORDS)
        if item.partner in chosen and item.partner:
            chosen[item] = CLOSINGS[OPENINGS.index(chosen[item.partner])]
        else:
            counted = OPENINGS if pool == CLOSINGS else pool
            chosen[item] = pool[used[counted] % len(pool)]
            used[counted] += 1
    return chosen


def spaced_for_a_model(text: str, language: Language) -> str:
    """An English space follows an opening tag, so that the word in it has the same pieces as anywhere else."""
    return BEFORE_A_WORD.sub(r"\1 ", text).strip(" ") if language == "en" else text


def with_stand_ins(zh: str, en: str) -> tuple[tuple[str, list[str]], tuple[str, list[str]]]:
    """Each side of a pair with stand-ins for the items that both have, and the texts that those replace."""
    in_english = defaultdict(list)
    for item in find_items(en, "en"):
        in_english[_identity(item)].append(item)
    same = {}
    for item in find_items(zh, "zh") if in_english else ():
        if alike := in_english.get(_identity(item)):
            same[item] = alike.pop(0)
    chosen = stand_ins_for(item for item in same if not item.partner or item.partner in same)
    return _replaced(zh, chosen, "zh"), _replaced(en, {same[item]: chosen[item] for item in chosen}, "en")


def _identity(item: Item) -> object:
    return (item.kind, item.text) if item.value is None else item.value


def _replaced(text: str, chosen: dict[Item, str], language: Language) -> tuple[str, list[str]]:
    if not chosen:
        return text, []
    replaced = [chosen[item] + text[item.start : item.end] for item in sorted(chosen, key=lambda item: item.start)]
    return spaced_for_a_model(substituted(text, chosen), language), replaced


def put_back(text: str, replaced: list[str]) -> str:
    """Undoes `with_stand_ins` for a translation of the other side, as far as that has its stand-ins."""
    for entry in replaced:
        text = text.replace(entry[0], entry[1:], 1)
    return STAND_IN.sub("", text)
