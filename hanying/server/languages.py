"""Language codes, and telling Chinese from English."""

import re
from functools import lru_cache

from fastapi import HTTPException

from hanying.pipeline.text.languages import Language
from hanying.pipeline.translate.prose.recognising import HAN_CHARACTER, LATIN_WORD
from hanying.server.schema import Detection

# LibreTranslate's older and newer codes.
NAMES = {"en": "English", "zh": "Chinese", "zh-Hans": "Chinese"} | dict.fromkeys(
    ["zt", "zh-Hant"], "Chinese (traditional)"
)


@lru_cache
def language_of(code: str) -> Language:
    if re.fullmatch("zt|zh([-_]han[st])?([-_](cn|sg|tw|hk|mo))?", code, re.IGNORECASE):
        return "zh"
    if re.fullmatch("en([-_][a-z]{2})?", code, re.IGNORECASE):
        return "en"
    raise HTTPException(400, f"{code[:20]!r} is not supported. The languages are {', '.join(NAMES)}.")


def is_traditional(code: str) -> bool:
    return bool(re.fullmatch("zt|zh[-_](hant.*|tw|hk|mo)", code, re.IGNORECASE))


def detect(text: str, target: Language | None = None) -> Detection:
    """By Chinese characters against Latin words.

    Chinese quotes Latin names freely, so any Chinese in a text that is wanted in English makes it Chinese.
    """
    chinese, english = len(HAN_CHARACTER.findall(text)), len(LATIN_WORD.findall(text))
    is_chinese = chinese > 0 and (target == "en" or chinese >= english)
    share = (chinese if is_chinese else english) / (chinese + english or 1)
    return Detection(language="zh" if is_chinese else "en", confidence=round(100 * share))
