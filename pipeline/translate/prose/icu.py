"""The prose inside an ICU message such as `{count, plural, one {# file} other {# files}}`."""

import re
from collections.abc import Iterable

from hanying.pipeline.text.spans import IN_BRACES

START = re.compile(r"\{ ?\w+, ?(?:plural|select|selectordinal),")
BRANCH = re.compile(rf"\{{({IN_BRACES})\}}")
MESSAGE = re.compile(rf"{START.pattern}{IN_BRACES}\}}")
COUNT = "{#}"  # a placeholder, for as long as the branch is translated


def branches_of(message: str) -> list[str]:
    return [branch.replace("#", COUNT) for branch in BRANCH.findall(message[1:-1])]


def with_branches(message: str, branches: Iterable[str]) -> str:
    coming = iter(branches)
    return "{" + BRANCH.sub(lambda _: "{" + next(coming).replace(COUNT, "#") + "}", message[1:-1]) + "}"


def on_one_line(text: str) -> str:
    """Without the line breaks between the branches of its messages, where they mean nothing."""

    def joined(message: re.Match[str]) -> str:
        parts = BRANCH.split(message[0][1:-1])
        parts[::2] = [re.sub(r"\s+", " ", between) for between in parts[::2]]
        parts[1::2] = ["{" + on_one_line(branch) + "}" for branch in parts[1::2]]
        return "{" + "".join(parts) + "}"

    return MESSAGE.sub(joined, text) if "\n" in text else text
