"""The letter that opens a menu's entry: `&File` in English, and `文件(&F)` in Chinese."""

import re

from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.spans import find_spans

IN_ENGLISH = re.compile(
    r"(?=[&_~]?[A-Z])(?P<before>[^&_~]{0,60})(?!(?<=[A-Z]).[A-Z]|&[a-z]+;)(?P<key>[&_~][A-Za-z])(?P<after>[^&_~]{0,99})"
)
IN_CHINESE = re.compile(r"(?P<before>[^&_~]{1,40}?) ?[(（](?P<key>[&_~][A-Za-z0-9])[)）](?P<after>[.…:： ]*)")
IDENTIFIER = re.compile(r"(?<![A-Za-z])[a-z]+_|_[a-z]+[A-Z0-9(]|[a-z0-9]_[A-Z]|[0-9]_| _[a-z].*[a-z]\.$")
ENDING = re.compile(r"[.…。:： ]*$")


def without_mnemonic(label: str, language: Language) -> tuple[str, str]:
    """The label, and its mark and letter if it has them."""
    found = (IN_CHINESE if language == "zh" else IN_ENGLISH).fullmatch(label)
    if not found or (language == "en" and IDENTIFIER.search(label)):
        return label, ""
    if any(start <= found.start("key") < end for _, start, end in find_spans(label)):
        return label, ""
    return found["before"] + found["key"][1] * (language == "en") + found["after"], found["key"]


def with_mnemonic(label: str, key: str, language: Language) -> str:
    """In English the mark goes before the letter, if the label has it. Items have to be hidden."""
    if language == "en":
        places = (re.search(f"{start}{key[1]}", label, re.IGNORECASE) for start in (r"\b", ""))
        if letter := next(filter(None, places), None):
            return label[: letter.start()] + key[0] + label[letter.start() :]
    return ENDING.sub(lambda ending: f"{' ' * (language == 'en')}({key.upper()}){ending[0]}", label, count=1)
