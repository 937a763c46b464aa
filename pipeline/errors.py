"""The exceptions that commands show as a message instead of a traceback."""

import errno
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

NOT_IN_THE_LOCALE = f"is not in the locale's encoding, {sys.getfilesystemencoding()}. Rename it, or set PYTHONUTF8=1"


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


@contextmanager
def needs_libraries(task: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        raise HanyingError(f"{task} needs {library}, which is not installed: pip install {library}") from error


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """The error of a full disk names no file."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise HanyingError(
            f"Cannot write {error.filename or folder}: {error.strerror}. Free some space, for example with "
            "`hanying gc`, or set HANYING_ARTIFACTS to a larger disk. Then run again."
        ) from error
