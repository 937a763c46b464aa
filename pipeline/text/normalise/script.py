"""Simplified and traditional characters, converted by OpenCC.

Only a sentence that shows the other script is converted: OpenCC would damage one that is already right, as 台 to 臺.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

from opencc import OpenCC

from hanying.pipeline.text.normalise.step import Step
from hanying.pipeline.text.spans import enclosed, rewrite_prose

Script = Literal["simplified", "traditional"]
SCRIPTS: tuple[Script, ...] = ("simplified", "traditional")


# Simplified text uses these too, in names and in words of their own. Alone, they show no script.
BEYOND_FONTS = "\U00010000"  # some rare characters have a simplified form only there, which nobody writes
SHARED = "乾徵夥藉瞭"
IN_TRADITIONAL_ONLY = (
    "乾[杯燥旱脆涸枯]|[擦烘吹晾]乾|特徵|象徵|徵[求收兆]|夥伴|藉口|瞭解|甚[麼么]"
    "|[看听跟接拿坐站躺睡活笑哭等穿带戴住留想朝向沿顺随趁急忙背抱握盯望试]著(?:[^名作称述书者]|$)|著[急火凉迷手陆]"
)
OWN_WORDS, MAY_STAY = re.compile(IN_TRADITIONAL_ONLY), re.compile(f"[{SHARED}著]")
NEEDS_CARE = re.compile(f"[{SHARED}著甚{BEYOND_FONTS}-\U0010ffff]").search


@cache
def conversion_to(script: Script) -> Step:
    convert = _simplify if script == "simplified" else _converter("s2tw").convert
    trigger = f"{only_in('traditional')}|{IN_TRADITIONAL_ONLY}" if script == "simplified" else only_in("simplified")

    def rewrite(text: str) -> str:
        return convert(text) if enclosed(text).isascii() else rewrite_prose(text, convert)

    def rewrite_all(texts: list[str]) -> list[str]:
        """One call converts them all, and stands for each text that needs no more care."""
        converted = _converter("t2s").convert("\n".join(texts)).split("\n")
        return [
            new if not NEEDS_CARE(old + new) and enclosed(old).isascii() else rewrite(old)
            for old, new in zip(texts, converted, strict=False)
        ]

    return Step("script", trigger, rewrite, sees_spans=True, in_bulk=rewrite_all if script == "simplified" else None)


@cache
def only_in(script: Script) -> str:
    """A pattern for a character that the other script does not use."""
    characters = [chr(code) for code in range(0x3400, 0xA000)]
    if script == "simplified":  # 后, 里 and 台 are simplified forms, and everyday traditional characters too
        characters = [one for one in characters if not b"\xa4\x40" <= one.encode("big5", "ignore") <= b"\xc6\x7e"]
    converted = _converter("s2t" if script == "simplified" else "t2s").convert("\n".join(characters)).split("\n")
    changed = (old for old, new in zip(characters, converted, strict=True) if old != new and new < BEYOND_FONTS)
    return f"[{''.join(old for old in changed if old not in SHARED)}]"


def script_of_most(texts: Sequence[str]) -> Script | None:
    """Of the texts that show one."""
    simplified, traditional = (sum(map(bool, map(re.compile(only_in(script)).search, texts))) for script in SCRIPTS)
    return None if simplified == traditional else "simplified" if simplified > traditional else "traditional"


def _simplify(text: str) -> str:
    source, kept = text, ""
    if MAY_STAY.search(text) and (
        re.search(only_in("simplified"), text) or not re.search(only_in("traditional"), text)
    ):
        # Simplified text with some traditional words in it. Its names must stay, as 王乾 does.
        source, kept = OWN_WORDS.sub(lambda word: _converter("t2s").convert(word[0]).replace("著", "着"), text), SHARED
    simplified = _converter("t2s").convert(source)
    has_rare = len(simplified.encode("utf-16-le")) > 2 * len(simplified)
    if (kept or has_rare) and len(source) == len(simplified):
        pairs = zip(source, simplified, strict=True)
        simplified = "".join(old if old in kept or new >= BEYOND_FONTS else new for old, new in pairs)
    if "著" in simplified and re.search(only_in("traditional"), text):
        # Taiwan writes 著 for 着 too. Its table knows where, but would misread other characters, as 么 for 幺.
        taiwanese = _converter("tw2s").convert(text)
        if len(taiwanese) == len(simplified):
            simplified = "".join(
                other if one == "著" else one for one, other in zip(simplified, taiwanese, strict=True)
            )
    return simplified.replace("甚么", "什么")


@cache
def _converter(table: str) -> OpenCC:
    return OpenCC(table)
