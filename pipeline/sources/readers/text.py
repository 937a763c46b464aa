"""Text files as people save them. Only a line feed ends a line, unless a file has nothing but carriage returns."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import charset_normalizer

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.document import HEAD_BYTES, Document, NoPairsError

ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp950"]  # cp950 is Big5 as Windows writes it
MOST_LINE_BYTES = 2**24
MOST_BYTES_IN_MEMORY = 2**29  # for the formats that are parsed whole


def read_lines(path: str | Path) -> list[str]:
    """Every line of a plain text file, blank ones too, without its ending."""
    data = Path(path).read_bytes()  # a pipe can be read only once
    document = Document(str(path), lambda: io.BytesIO(data))
    return [line.removesuffix("\n").removesuffix("\r") for line in lines_of(document)]


def lines_of(document: Document) -> Iterator[str]:
    """Lines with their endings."""
    for block in line_blocks(document):
        yield from io.StringIO(block, newline="\n")


def line_blocks(document: Document) -> Iterator[str]:
    """The text in pieces of a few megabytes, each of whole lines."""
    try:
        yield from map(bytes.decode, utf8_blocks(document))
    except UnicodeError as error:
        raise undecodable(document) from error


def utf8_blocks(document: Document) -> Iterator[bytes]:
    """The same as UTF-8. A file that is UTF-8 already passes through unchecked, which is several times faster."""
    only_returns = _has_only_returns(_decoded_head(document))
    is_utf8 = codecs.lookup(encoding_of(document)).name == "utf-8"
    rest = b""
    for number, chunk in enumerate(document.chunks() if is_utf8 else map(str.encode, text_chunks(document))):
        chunk = chunk if number else chunk.removeprefix(codecs.BOM_UTF8)
        chunk = chunk.replace(b"\r", b"\n") if only_returns else chunk
        if end := chunk.rfind(b"\n") + 1:
            yield rest + memoryview(chunk)[:end]
            rest = b""
        rest += chunk[end:]
        if len(rest) > MOST_LINE_BYTES:
            raise HanyingError(f"{document} has a line of over {MOST_LINE_BYTES // 2**20} MiB, which is no sentence.")
    if rest:
        yield rest + b"\n"


def text_chunks(document: Document) -> Iterator[str]:
    _decoded_head(document)  # refuses a binary file
    decoder = codecs.getincrementaldecoder(encoding_of(document))()
    try:
        for number, chunk in enumerate(document.chunks()):
            text = decoder.decode(chunk)
            yield text if number else text.removeprefix("\ufeff")
        decoder.decode(b"", final=True)
    except UnicodeError as error:
        raise undecodable(document) from error


def undecodable(document: Document) -> HanyingError:
    encoding = encoding_of(document)
    return HanyingError(
        f"{document}, line {_first_bad_line(document, encoding):,}: this is not {encoding.replace('_', '-')} text. "
        "Save the file as UTF-8, or state the source's `encoding`."
    )


def whole_text(document: Document, most_bytes: int = MOST_BYTES_IN_MEMORY) -> str:
    chunks, size = [], 0
    for chunk in text_chunks(document):
        chunks.append(chunk)
        size += len(chunk)
        if size > most_bytes:
            raise HanyingError(
                f"{document} is over {most_bytes // 2**20} MiB, the limit for its format. "
                "Split it, or save it as JSON Lines, TSV or Parquet, which have no limit."
            )
    return "".join(chunks)


def head_text(document: Document) -> str:
    """The start of the text, in whole lines if it has several."""
    text = _decoded_head(document)
    text = text.replace("\r", "\n") if _has_only_returns(text) else text
    return text[: text.rfind("\n") + 1 or None] if len(document.head) == HEAD_BYTES else text


def _decoded_head(document: Document) -> str:
    try:
        text = document.head.decode(encoding_of(document), errors="replace").removeprefix("\ufeff")
    except UnicodeError:
        return ""
    if text.count("\0") > max(2, len(text) // 1000):
        raise NoPairsError(f"{document} is a binary file, not text. If it is text, save it as UTF-8.")
    return text


def _has_only_returns(text: str) -> bool:
    return "\n" not in text and "\r" in text


def encoding_of(document: Document) -> str:
    head = document.head
    return (document.options and document.options.encoding) or detect_encoding(head, len(head) < HEAD_BYTES)


@lru_cache(maxsize=4)
def detect_encoding(head: bytes, whole: bool) -> str:
    with suppress(UnicodeDecodeError):  # valid UTF-8 is UTF-8, however odd its text looks
        codecs.getincrementaldecoder("utf_8")().decode(head, final=whole)
        return "utf_8"
    if not whole:  # an even cut at a line's end splits no character in any of the encodings
        head = head[: (head.rfind(b"\n") + 1) // 2 * 2]
    best = charset_normalizer.from_bytes(head, cp_isolation=ENCODINGS, preemptive_behaviour=False, threshold=1).best()
    return best.encoding if best else "utf_8"


def _first_bad_line(document: Document, encoding: str) -> int:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    for chunk in document.chunks():
        try:
            line += decoder.decode(chunk).count("\n")
        except UnicodeDecodeError as error:
            return line + error.object[: error.start].count(b"\n")
        except UnicodeError:
            break
    return line
