"""One spelling for each text, the same in training and in translation. It loads nothing heavy."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.normalise import characters, punctuation, residue, script
from hanying.pipeline.text.normalise.step import Step

Settings = dict[str, Any]  # a resolved NormaliseConfig, as the bundle records it

# One step can make work for another, as when an entity stands for a space. Real text settles in two rounds.
MOST_ROUNDS = 8


def normalise(texts: list[str], language: Language, settings: Settings) -> list[str]:
    """Each text as one trimmed line. Normalising the result changes nothing."""
    steps = [(_search(step.trigger), step.rewrite) for step in steps_for(language, settings)]

    def settle(text: str) -> str:
        text = text.encode(errors="ignore").decode()  # a terminal can deliver half a surrogate pair
        for _ in range(MOST_ROUNDS):
            before = text
            for has_work, rewrite in steps:
                if has_work(text):
                    text = rewrite(text)
            if text == before:
                break
        return text

    return [settle(text) for text in texts]


def steps_for(language: Language, settings: Settings) -> list[Step]:
    chinese = language == "zh"
    optional = {
        "entities": [characters.ENTITIES],
        "residue": [residue.CODES] if chinese else [residue.CODES, residue.TOKENISED],
        "widths": [characters.WIDTHS],
        "join_segmented": [punctuation.JOIN_SEGMENTED] if chinese else [],
        "punctuation": [punctuation.CHINESE_MARKS if chinese else punctuation.ENGLISH_MARKS],
        "apostrophes": [] if chinese else [punctuation.APOSTROPHES],
    }
    steps = [characters.WHITESPACE, *(step for name in optional if settings.get(name) for step in optional[name])]
    if chinese and settings.get("script", "keep") != "keep":
        steps.insert(1, script.conversion_to(settings["script"]))  # early, since it changes the most texts
    return [*steps, residue.PIECES]


@cache
def _search(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern).search
