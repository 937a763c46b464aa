"""What is plainly wrong with a translation: it loops, its length is odd, or it lost what had to be copied."""

import re
from collections import Counter
from decimal import Decimal

from hanying.pipeline.text.hidden import WORD
from hanying.pipeline.text.items import Item
from hanying.pipeline.text.languages import HAN, Language
from hanying.pipeline.text.numbers import LARGEST_SPELLED, month_name, times_said

# Something short four times or more, or a phrase three times.
LOOP = re.compile(r"(.{1,8}?)\1{3,}|(.{9,120}?)\2{2,}")
FEWEST_REPEATED_TOKENS = 3
HAN_CHARACTER, OTHER_WORD = re.compile(f"[{HAN}]"), re.compile(f"[A-Za-z0-9']+|[{WORD}]")
CHARACTERS_IN_A_WORD = 1.5
SHORTEST_SHARE, LONGEST_SHARE, SLACK = 0.5, 2, 4  # the slack is in Chinese characters
LONGEST_LABEL = 6
# Not with the units that translators convert: 8折 is 20% off.
SMALL_NUMBER = re.compile(r"(?<![0-9])([0-9]{1,2})(?![0-9]| ?[折成])( ?月)?")
LATIN_NAME = re.compile(r"[A-Za-z]{2,}(?:[ .'&-][A-Za-z]+)*")


def without_loops(output: str, ids: list[int], source: str) -> str:
    """Each loop is cut down to one round, unless the source repeats itself too."""
    if len(ids) - len(set(ids)) < FEWEST_REPEATED_TOKENS:
        return output
    stopped = LOOP.sub(_one_round, f"{output} ").rstrip()
    return stopped if stopped == output or not _repeats(source) else output


def _repeats(source: str) -> bool:
    return bool(LOOP.search(re.sub(rf"[\W_{WORD}]+", " ", f"{source.lower()} "))) or any(
        count > 2 for count in Counter(re.findall(f"[{HAN}]{{2,}}", source)).values()
    )


def _one_round(loop: re.Match[str]) -> str:
    unit = loop[1] or loop[2]
    return loop[0] if len(loop[0]) <= 8 and not unit.strip("0123456789.…-—") else unit  # 10000 and …… are no loops


def has_odd_length(source: str, output: str) -> bool:
    expected, found = _weight(source), _weight(output)
    return not SHORTEST_SHARE * (expected - SLACK) <= found <= LONGEST_SHARE * (expected + SLACK)


def is_a_label(source: str) -> bool:
    """A model that knows only sentences gives it a full stop."""
    return source[-1] not in ".。!?！？" and _weight(source) <= LONGEST_LABEL


def _weight(text: str) -> float:
    characters = 0 if text.isascii() else len(HAN_CHARACTER.findall(text))
    return characters + CHARACTERS_IN_A_WORD * len(OTHER_WORD.findall(text))


def lost_from(source: str, output: str, target: Language) -> list[Item]:
    """The small numbers, and in Chinese the Latin names, that the model was trusted with and did not write."""
    lost, seen = [], list[int]()
    for found in SMALL_NUMBER.finditer(source):
        seen.append(number := int(found[1]))
        if number <= LARGEST_SPELLED and times_said(number, output, target) < seen.count(number):
            is_month = bool(found[2] and number and target == "en")
            text = month_name(number) if is_month else found[1]
            lost.append(Item("number", found.start(), found.end(is_month + 1), text, Decimal(number)))
    if target == "en":
        written = output.lower()
        names = (found for found in LATIN_NAME.finditer(source) if found[0].lower() not in written)
        lost += [Item("word", *found.span(), found[0]) for found in names]
    return lost
