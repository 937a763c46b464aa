"""Language codes, and telling Chinese from English."""

import re
from functools import lru_cache

from fastapi import HTTPException

from hanying.pipeline.text.languages import HAN, Direction, Language
from hanying.server.schema import Detection

CHINESE_CODES = ("zh", "zh-Hans")  # LibreTranslate's older and newer code
HAN_CHARACTER, LATIN_WORD = re.compile(f"[{HAN}]"), re.compile("[A-Za-z]+")


@lru_cache
def language_of(code: str) -> Language:
    if re.fullmatch("zh([-_](hans|cn|sg|hans[-_]cn))?", code, re.IGNORECASE):
        return "zh"
    if re.fullmatch("en([-_][a-z]{2})?", code, re.IGNORECASE):
        return "en"
    raise HTTPException(400, f"{code[:20]!r} is not supported. The languages are zh, zh-Hans and en.")


def direction_into(target: Language) -> Direction:
    return "zh2en" if target == "en" else "en2zh"


def detect(text: str, target: Language | None = None) -> Detection:
    """By Chinese characters against Latin words.

    Chinese quotes Latin names freely, so any Chinese in a text that is wanted in English makes it Chinese.
    """
    chinese, english = len(HAN_CHARACTER.findall(text)), len(LATIN_WORD.findall(text))
    is_chinese = chinese > 0 and (target == "en" or chinese >= english)
    share = (chinese if is_chinese else english) / (chinese + english or 1)
    return Detection(language="zh" if is_chinese else "en", confidence=round(100 * share))
