"""What a step of normalisation is, and the spans of text that steps leave alone."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache


@dataclass(frozen=True)
class Step:
    # `rewrite` sees only texts that match this. Polars runs it too, so: no look-around, and no \s, \d or \w.
    trigger: str
    rewrite: Callable[[str], str]


CODE_SPAN = r"``[^`]{1,300}``|`[^`]{1,300}`"
# Every repeat is bounded or cannot fail, so that a huge line takes linear time.
VERBATIM = "|".join(
    (
        rf"(?::[a-z]{{1,20}}){{0,2}}:?(?:{CODE_SPAN})",  # with its reStructuredText role
        r"(?:https?://|ftp://|www\.)[^ ，。！？；、（）“”]+",
        r"\{[^{}]{1,100}\}|&#?[A-Za-z0-9]{1,30};",
        r"<[A-Za-z/][^<>]{0,300}>",
        r"(?<=[A-Za-z0-9_])[(\[][^()\[\]]{0,100}[\"'][^()\[\]]{0,100}[)\]]",  # print("你好, 世界!")
    )
)


def substitute(pattern: str, replace: Callable[[str], str], text: str, sparing: str = VERBATIM) -> str:
    """Replace each match of `pattern`, which starts at an ASCII mark or a space, outside code and addresses."""
    return _outside(pattern, sparing).sub(lambda found: found[1] or replace(found[0]), text)


@cache
def _outside(pattern: str, sparing: str) -> re.Pattern[str]:
    # The look-ahead lets most characters pass at one test.
    return re.compile(f"(?=[ !&(,.:;<?\\[`{{fhw])(?:({sparing})|{pattern})")
