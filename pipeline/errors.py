"""The exceptions that commands show as a message instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class HanyingError(Exception):
    """Something that the user can put right. The message names the cause and the cure."""


class NotFetchedError(HanyingError):
    """A remote source was asked for offline, and there is no copy of it yet."""


def suggest(word: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the nearest valid name, or all of them if none is near."""
    choices = list(choices)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean {prefix}{nearest[0]}?"
    return f"Choose from: {', '.join(choices)}."
