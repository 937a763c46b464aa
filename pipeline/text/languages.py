"""The two languages and the two directions."""

from typing import Literal

Language = Literal["zh", "en"]
Direction = Literal["zh2en", "en2zh"]

LANGUAGES: tuple[Language, ...] = ("zh", "en")
DIRECTIONS: tuple[Direction, ...] = ("zh2en", "en2zh")
LANGUAGE_NAMES = {"zh": "Chinese", "en": "English"}
LENGTH_UNITS = {"zh": "characters", "en": "words"}

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # for a character class


def source_and_target(direction: Direction) -> tuple[Language, Language]:
    return ("zh", "en") if direction == "zh2en" else ("en", "zh")


def direction_from(source: Language) -> Direction:
    return "zh2en" if source == "zh" else "en2zh"


def direction_into(target: Language) -> Direction:
    return "zh2en" if target == "en" else "en2zh"


def opposite(direction: Direction) -> Direction:
    return "en2zh" if direction == "zh2en" else "zh2en"
