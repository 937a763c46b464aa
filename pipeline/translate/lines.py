"""Reading a stream in batches of lines: large ones from a file, and each line at once from a slow writer."""

import codecs
import io
from collections.abc import Iterator

from hanying.pipeline.errors import HanyingError, needs_libraries
from hanying.pipeline.translate.prose.texts import MAX_LINE

BYTES_AT_ONCE = 2**17
FEWEST_BYTES_TO_TELL = 100  # in fewer, GBK can pass for Big5


def lines_as_they_come(stream: io.BufferedReader, bulk: int = 1) -> Iterator[list[str]]:
    """Only a line feed ends a line, unless the input has nothing but carriage returns. `bulk` enlarges batches."""
    unfinished, done = "", 0
    try:
        for text in _decoded(stream, bulk * BYTES_AT_ONCE):
            *lines, unfinished = (unfinished + text).split("\n")
            if lines:
                yield [line.removesuffix("\r") for line in lines]
                done += len(lines)
            if len(unfinished) > 4 * MAX_LINE:
                raise HanyingError(f"Line {done + 1} has more than {MAX_LINE:,} characters. Break it into paragraphs.")
    except UnicodeDecodeError as error:
        number = done + 1 + error.object[: error.start].count(b"\n")
        raise HanyingError(f"Line {number} of the input is not {error.encoding.upper()}. Save it as UTF-8.") from error
    if unfinished:
        last = unfinished.removesuffix("\r")
        yield [last] if done else last.split("\r")


def _decoded(stream: io.BufferedReader, size: int) -> Iterator[str]:
    arrived = stream.read1(BYTES_AT_ONCE)
    decoder = codecs.getincrementaldecoder(_encoding_of(arrived))()
    while arrived:
        yield decoder.decode(arrived)
        arrived = stream.read1(size)
    decoder.decode(b"", final=True)


def _encoding_of(head: bytes) -> str:
    """UTF-8, unless the start is mostly something else and says enough to tell what."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf_16"
    foreign = head.decode(errors="replace").encode().translate(None, bytes(range(128))).decode()
    if len(head) < FEWEST_BYTES_TO_TELL or 2 * foreign.count("\ufffd") <= len(foreign):
        return "utf_8_sig"
    with needs_libraries("Input that is not UTF-8"):
        from hanying.pipeline.sources.readers.text import detect_encoding

    return detect_encoding(head, whole=len(head) < BYTES_AT_ONCE)
