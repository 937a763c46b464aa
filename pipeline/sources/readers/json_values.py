"""Parsing JSON and JSON Lines, whatever they hold."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.document import Document
from hanying.pipeline.sources.readers.text import head_text, lines_of, whole_text

Record = tuple[int, Any]  # with its line or its number

DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)
HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
MOST_VALUES = 30_000_000


def is_json_lines(document: Document) -> bool:
    lines = [line for line in head_text(document).split("\n", 20)[:20] if line.strip()]
    if re.search(r"\.(jsonl|ndjson)", document.name.rpartition("/")[2], re.IGNORECASE):
        return any(isinstance(_parse(line), dict) for line in lines) or (
            len(lines) > 1 and _parse(lines[0]) is not None
        )
    return len(lines) > 1 and isinstance(_parse(lines[0]), dict | list)


def values_by_line(document: Document) -> Iterator[Record]:
    """A line that is not JSON gives None."""
    return ((number, _parse(line)) for number, line in enumerate(lines_of(document), 1) if line.strip())


def whole_values(document: Document) -> list[Any]:
    return values_in(whole_text(document), document.name)


def values_in(text: str, name: str) -> list[Any]:
    """Usually one; jq writes one value after another."""
    values = []
    if sum(map(text.count, ",[{")) > MOST_VALUES:
        raise HanyingError(f"{name} has over {MOST_VALUES:,} values, the limit for JSON. Save it as JSON Lines.")
    end = 0
    try:
        while start := re.compile(r"\S").search(text, end):
            value, end = DECODER.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise HanyingError(
            f"{name}, line {error.lineno:,}, column {error.colno:,}: this is not valid JSON ({error.msg})."
        ) from error
    except RecursionError:
        raise HanyingError(f"{name} is nested too deeply to be a corpus.") from None
    return values


def whole_characters(text: Any) -> str:
    """Escapes can spell a character as two halves, or leave one half alone."""
    if not isinstance(text, str):
        return ""
    if not HALF_A_CHARACTER.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _parse(line: str) -> Any:
    try:
        return DECODER.decode(line.rstrip().removesuffix(","))
    except ValueError, RecursionError:
        return None
