"""Plain text, line for line."""

import re

from hanying.pipeline.translate.documents.passages import Translate

LINE_ENDS = re.compile(r"(\r\n?|\n)")


def rewrite_plain(text: str, translate: Translate) -> str:
    parts = LINE_ENDS.split(text)
    parts[::2] = [translate(line, number) for number, line in enumerate(parts[::2], 1)]
    return "".join(parts)


def unwrapped(lines: list[str]) -> str:
    """The lines of a paragraph as one. Chinese is wrapped without spaces."""
    return re.sub(r"(?<=[^\0-\x7f])\n(?=[^\0-\x7f])", "", "\n".join(lines)).replace("\n", " ")
