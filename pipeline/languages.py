"""The two languages and the two directions."""

from typing import Literal

Language = Literal["zh", "en"]
Direction = Literal["zh2en", "en2zh"]

LANGUAGES: tuple[Language, ...] = ("zh", "en")
DIRECTIONS: tuple[Direction, ...] = ("zh2en", "en2zh")


def source_and_target(direction: Direction) -> tuple[Language, Language]:
    return ("zh", "en") if direction == "zh2en" else ("en", "zh")
