"""The prose inside an ICU message such as `{count, plural, one {# file} other {# files}}`."""

import re
from collections.abc import Callable

START = re.compile(r"\{ ?\w+, ?(?:plural|select|selectordinal),")
BRANCH = re.compile(r"\{((?:[^{}]|\{[^{}]*\})*)\}")
COUNT = "{#}"  # a placeholder, for as long as the branch is translated


def with_branches(message: str, translate: Callable[[str], str]) -> str:
    def branch(found: re.Match[str]) -> str:
        return f"{{{translate(found[1].replace('#', COUNT)).replace(COUNT, '#')}}}"

    return f"{{{BRANCH.sub(branch, message[1:-1])}}}"
