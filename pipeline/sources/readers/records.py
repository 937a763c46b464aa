"""JSON and JSON Lines that hold pairs."""

import json
from itertools import chain, islice
from typing import Any

from hanying.pipeline.sources.readers.chats import holds_chats, read_chats
from hanying.pipeline.sources.readers.columns import SAMPLE_ROWS, check_width, choose_columns, is_pair, stated_column
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.grid import grid_batches, read_grid
from hanying.pipeline.sources.readers.json_values import (
    HALF_A_CHARACTER,
    is_json_lines,
    values_by_line,
    whole_characters,
    whole_values,
)
from hanying.pipeline.sources.readers.rows import Batches, in_batches
from hanying.pipeline.sources.tags import heads_text, language_named
from hanying.pipeline.text.languages import LANGUAGES

MOST_LEVELS = 4


def read_json(document: Document) -> Batches:
    if is_json_lines(document):
        records = values_by_line(document)
    else:
        values = whole_values(document)
        records = enumerate(_records_in(values[0]) if len(values) == 1 else values, 1)
    sample = list(islice(records, SAMPLE_ROWS))
    records = chain(sample, records)
    fields = [_fields(record) for _, record in sample if isinstance(record, dict)]
    names = list(dict.fromkeys(name for record in fields for name in record))
    is_stated = any(stated_column(document, language) for language in LANGUAGES)
    if not is_stated and holds_chats(sample) and not set(LANGUAGES) <= set(map(language_named, names)):
        return read_chats(document, sample, records)
    if sample and all(isinstance(record, list) for _, record in sample[:5]):
        rows = ((line, [whole_characters(cell) for cell in _as_list(record)]) for line, record in records)
        return read_grid(document, grid_batches(rows))
    check_width(document, len(names))
    if not names:
        raise NoPairsError(f'{document} holds no records such as {{"zh": "你好", "en": "Hello"}}.')
    columns = choose_columns(document, names, [[record.get(name) for name in names] for record in fields])
    wanted = [names[index] for index in columns.values()]
    return in_batches((_row(line, record, wanted) for line, record in records), list(columns))


def _row(line: int, record: Any, wanted: list[str]) -> tuple[Any, ...]:
    if not isinstance(record, dict):
        return line, *[None] * len(wanted), "not a JSON object"
    fields = _fields(record)
    texts = [fields.get(name) for name in wanted]
    if any(text and HALF_A_CHARACTER.search(text) for text in texts):
        return line, *map(whole_characters, texts), "half of a surrogate pair"
    return line, *texts, None if any(name in fields for name in wanted) else f"no field {wanted[0]}"


def _fields(record: dict[str, Any], prefix: str = "") -> dict[str, str | None]:
    """Nested objects give dotted names, and a list of texts gives `en`, `en.2` and so on."""
    fields: dict[str, str | None] = {}
    for key, value in record.items():
        name = prefix + key
        if value is None or isinstance(value, str):
            fields[name] = value
        elif isinstance(value, bool):
            fields[name] = json.dumps(value)
        elif isinstance(value, dict):
            fields |= _fields(value, f"{name}.") if name.count(".") < MOST_LEVELS else {}
        elif heads_text(key) and all(isinstance(item, str) for item in value):
            fields |= {f"{name}.{n}" if n > 1 else name: item for n, item in enumerate(value, 1)}
    return fields


def _records_in(value: Any) -> list[Any]:
    """The records, however they are wrapped."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else []
    parts = list(value.values())
    if lists := [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict | list)]:
        return [record for part in lists for record in part]
    if not {"zh", "en"} <= set(map(language_named, value)):
        if all(isinstance(part, str) for part in parts) and sum(map(is_pair, value.items())) * 2 > len(parts):
            return [list(item) for item in value.items()]  # each text with its translation
        if len(parts) > 1 and all(isinstance(part, dict) for part in parts) and not any(map(heads_text, value)):
            return parts  # records by id
    if all(isinstance(part, list) for part in parts) and len(set(map(len, parts))) == 1:  # columns
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    if len(parts) > 1 and all(isinstance(part, dict) for part in parts):  # columns by id, as pandas writes them
        if set(LANGUAGES) <= set(map(language_named, value)):  # a string table for each language, perhaps nested
            value = {name: _fields(part) for name, part in value.items()}
            parts = list(value.values())
        ids = dict.fromkeys(key for part in parts for key in part)
        return [{name: part.get(key) for name, part in value.items()} for key in ids]
    return [value]


def _as_list(record: Any) -> list[Any]:
    return record if isinstance(record, list) else ["not a JSON array"]
