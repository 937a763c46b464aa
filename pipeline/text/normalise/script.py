"""Simplified and traditional characters, converted by OpenCC.

Only a sentence that shows the other script is converted: OpenCC would damage one that is already right, as 台 to 臺.
"""

from functools import cache
from typing import Literal

from opencc import OpenCC

from hanying.pipeline.text.normalise.step import Step

Script = Literal["simplified", "traditional"]


@cache
def conversion_to(script: Script) -> Step:
    if script == "simplified":
        return Step(f"{only_in('traditional')}|藉口|瞭解", _simplify)
    return Step(only_in("simplified"), _converter("s2tw").convert)


@cache
def only_in(script: Script) -> str:
    """A pattern for a character that the other script does not use."""
    characters = [chr(code) for code in range(0x3400, 0xA000)]
    if script == "simplified":  # 后, 里 and 台 are simplified forms, and everyday traditional characters too
        characters = [one for one in characters if not b"\xa4\x40" <= one.encode("big5", "ignore") <= b"\xc6\x7e"]
    converted = _converter("s2t" if script == "simplified" else "t2s").convert("\n".join(characters)).split("\n")
    return f"[{''.join(old for old, new in zip(characters, converted, strict=True) if old != new)}]"


def _simplify(text: str) -> str:
    simplified = _converter("t2s").convert(text)
    if "著" not in simplified:
        return simplified
    # Taiwan writes 著 for 着 too. Its table knows where, but would misread other characters, as 么 for 幺.
    taiwanese = _converter("tw2s").convert(text)
    if len(taiwanese) != len(simplified):
        return simplified
    return "".join(other if one == "著" else one for one, other in zip(simplified, taiwanese, strict=True))


@cache
def _converter(table: str) -> OpenCC:
    return OpenCC(table)
