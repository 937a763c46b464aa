"""Reading a stream in batches of lines: large ones from a file, and each line at once from a slow writer."""

import io
from collections.abc import Iterator

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.translate.translator import MAX_LINE

BYTES_AT_ONCE = 2**17


def lines_as_they_come(stream: io.BufferedReader) -> Iterator[list[str]]:
    """Only a line feed ends a line, unless the input has nothing but carriage returns."""
    unfinished, done = b"", 0
    while arrived := stream.read1(BYTES_AT_ONCE):
        *lines, unfinished = (unfinished + arrived).split(b"\n")
        if lines:
            yield [_as_text(line, number) for number, line in enumerate(lines, done + 1)]
            done += len(lines)
        if len(unfinished) > 4 * MAX_LINE:
            raise HanyingError(f"Line {done + 1} has more than {MAX_LINE:,} characters. Break it into paragraphs.")
    if unfinished:
        last = _as_text(unfinished, done + 1)
        yield [last] if done else last.split("\r")


def _as_text(line: bytes, number: int) -> str:
    try:
        return line.decode("utf-8-sig").removesuffix("\r")
    except UnicodeDecodeError as error:
        raise HanyingError(f"Line {number} of the input is not UTF-8. Save the text as UTF-8.") from error
