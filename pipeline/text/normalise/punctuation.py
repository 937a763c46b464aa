"""Steps that give each language its own punctuation, and Chinese its own spacing."""

import re

from hanying.pipeline.text.languages import HAN
from hanying.pipeline.text.normalise.step import Step, substitute

WIDE_MARKS = "，。！？；：、（）《》〈〉「」『』【】"  # these carry their own space
SHARED_MARKS = "“”‘’…—·"  # English uses these too
CLOSERS = "”’）》」』】"

GAP = (
    f" (?:(?<=[{WIDE_MARKS}] )|(?=[{WIDE_MARKS}])|(?<=[{HAN}] )(?=[{HAN}{SHARED_MARKS}])"
    f"|(?<=[{SHARED_MARKS}] )(?=[{HAN}])|(?<=[—…] )(?=[—…]))"
)
JOIN_SEGMENTED = Step(
    f"[{WIDE_MARKS}] | [{WIDE_MARKS}]|[{HAN}] [{HAN}{SHARED_MARKS}]|[{SHARED_MARKS}] [{HAN}]|[—…] [—…]",
    lambda text: substitute(GAP, lambda _: "", text),
)

TO_CHINESE = str.maketrans(",.!?;:()", "，。！？；：（）")
AFTER_CHINESE = f"(?<=[{HAN}{CLOSERS}])"
ASCII_MARK = "|".join(
    (
        rf"{AFTER_CHINESE} ?(?:, ?|(?:[!?]++|[;:])$)",
        rf"{AFTER_CHINESE}(?:[!?]++(?![A-Za-z_]{{0,30}}=)|[;:](?![:=/\\)(-])) ?",  # not != or ?id=1, :: or :-)
        rf"{AFTER_CHINESE}(?<!^[一二三四五六七八九十]) ?\.(?:$| (?!\.)|(?=[{CLOSERS}]))",  # not 文件.txt or 一. 引言
        rf"(?<=[A-Za-z0-9%])[,;!?] ?(?=[{HAN}])",
        r"(?<=[A-Za-z0-9])[!?]++$",
        rf"(?<![A-Za-z0-9_])\( ?[{HAN}][{HAN}{WIDE_MARKS} ]{{0,100}}\)",
    )
)
# A mark between spaces is punctuation only in segmented text. Elsewhere it is being named, as in 用 ! 强制执行.
ASCII_MARK_IF_SEGMENTED = f"{AFTER_CHINESE} [!?;:] |{ASCII_MARK}"
HAS_HAN = re.compile(f"[{HAN}]").search
IS_SEGMENTED = re.compile(f"[{HAN}] [{HAN}]").search


def _chinese_marks(text: str) -> str:
    if not HAS_HAN(text):
        return text
    pattern = ASCII_MARK_IF_SEGMENTED if IS_SEGMENTED(text) else ASCII_MARK
    return substitute(pattern, lambda marks: marks.replace(" ", "").translate(TO_CHINESE), text)


CHINESE_MARKS = Step(f"[{HAN}{CLOSERS}](?:[,.!?;:)]| [,.!?;:)]+(?: |$)| ,)|[,;!?] ?[{HAN}]|[!?]$", _chinese_marks)

TO_ENGLISH = str.maketrans("，、。！？；：（）", ",,.!?;:()")
STRAY_MARK = re.compile(" ?([，、。！？；：）]+)|（ ?")


def _english_marks(text: str) -> str:
    def respace(found: re.Match[str]) -> str:
        if not found[1]:
            return " ("
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        spaced = (after.isalnum() or after == "“") and not (before.isdigit() and after.isdigit())
        return found[1].translate(TO_ENGLISH) + " " * spaced

    return text if HAS_HAN(text) else STRAY_MARK.sub(respace, text)  # quoted Chinese keeps its marks


ENGLISH_MARKS = Step("[，、。！？；：（）]", _english_marks)
