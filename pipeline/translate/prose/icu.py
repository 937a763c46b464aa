"""The prose inside an ICU message such as `{count, plural, one {# file} other {# files}}`."""

import re
from collections.abc import Iterable

START = re.compile(r"\{ ?\w+, ?(?:plural|select|selectordinal),")
BRANCH = re.compile(r"\{((?:[^{}]|\{[^{}]*\})*)\}")
COUNT = "{#}"  # a placeholder, for as long as the branch is translated


def branches_of(message: str) -> list[str]:
    return [branch.replace("#", COUNT) for branch in BRANCH.findall(message[1:-1])]


def with_branches(message: str, branches: Iterable[str]) -> str:
    coming = iter(branches)
    return "{" + BRANCH.sub(lambda _: "{" + next(coming).replace(COUNT, "#") + "}", message[1:-1]) + "}"
