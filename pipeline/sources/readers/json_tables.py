"""Telling a JSON string table, which holds one language, from JSON that holds pairs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from hanying.pipeline.sources.names import FileName
from hanying.pipeline.sources.readers.bilingual import is_japanese
from hanying.pipeline.sources.readers.columns import is_pair, share_in
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.json_values import is_json_lines, whole_characters, whole_values
from hanying.pipeline.sources.readers.records import read_json
from hanying.pipeline.sources.readers.rows import Batches
from hanying.pipeline.sources.readers.sides import Reader, Side
from hanying.pipeline.sources.readers.string_tables import Table, read_by_key
from hanying.pipeline.sources.readers.text import head_text
from hanying.pipeline.sources.tags import heads_text, language_named
from hanying.pipeline.text.languages import LANGUAGES, Language

Leaf = tuple[str, str, str]  # its whole key, the last name in that, and its text

MOST_LEVELS = 20
MESSAGE_FIELDS = {"message", "defaultMessage"}  # browser extensions and FormatJS wrap each text, with notes
NOTE_FIELDS = {"description", "placeholders", "meaning"}
IDENTIFIER = re.compile(r"[\w-]+(?:[._:/][\w-]+)+|[a-z]+[A-Z\d]\w*|\d+", re.ASCII)
RECORDS = re.compile(r'(?:^\s*|":\s*)\[\s*[{\[]')


def open_json(document: Document) -> Reader | Side:
    as_pairs = partial(read_json, document)
    named = FileName(document.name).sole_language
    if not _may_be_a_table(document, named):
        return as_pairs
    value, *others = whole_values(document)
    leaves = list(leaves_of(value))
    if others or not leaves or _has_both_languages(value, leaves):
        return as_pairs
    texts = [text for _, _, text in leaves]
    if is_japanese(texts):
        raise NoPairsError(f"{document} is in Japanese, not in Chinese and English.")
    chinese = share_in("zh", texts)
    keys = list(value) if isinstance(value, dict) and all(isinstance(text, str) for text in value.values()) else []
    is_mapping = 2 * sum(is_pair([key, value[key]]) and not IDENTIFIER.fullmatch(key) for key in keys) > len(texts)
    if not named and (is_mapping or 0.2 < chinese < 0.8):
        return as_pairs
    # In zh.json, `open` is a key, but `Open a file` is the English.
    keys_are_text = is_mapping and 2 * sum(not re.fullmatch("[a-z-]+", key) for key in keys) > len(keys)
    language: Language = "zh" if chinese > (0 if named == "zh" else 0.5) else "en"
    return Side(document, language, _pair_up, by_itself=as_pairs if keys_are_text else None)


def _may_be_a_table(document: Document, named: Language | None) -> bool:
    """Lists of records are pairs, and are spared a second parse, unless the name says one language."""
    if document.options and (document.options.zh_column or document.options.en_column):
        return False
    head = head_text(document)
    holds_records = RECORDS.match(head) if named else RECORDS.search(head)
    return bool(head.strip() and not holds_records and not is_json_lines(document))


def _has_both_languages(value: Any, leaves: list[Leaf]) -> bool:
    """As the parts of the whole, or as fields that come again and again."""
    if isinstance(value, dict):
        parts = [key for key, part in value.items() if isinstance(part, dict | list) or len(value) < 10]
        if set(LANGUAGES) <= set(map(language_named, parts)):
            return True
    fields = defaultdict(list)
    for _, name, text in leaves:
        fields[name].append(text)
    repeated = [
        texts
        for name, texts in fields.items()
        if 10 * len(texts) > len(leaves) and (len(texts) > 2 or heads_text(name))
    ]
    return all(any(share_in(language, texts) > 0.5 for texts in repeated) for language in LANGUAGES)


def _pair_up(sides: Sequence[Side]) -> Batches:
    return read_by_key(_table, sides)


def _table(document: Document) -> Table:
    leaves = leaves_of(whole_values(document)[0])
    return {key: (number, whole_characters(text)) for number, (key, _, text) in enumerate(leaves, 1)}


def leaves_of(value: Any, path: tuple[str, ...] = (), name: str = "") -> Iterator[Leaf]:
    if isinstance(value, str):
        yield ".".join(path), name, value
    elif len(path) > MOST_LEVELS:
        return
    elif isinstance(value, list):
        for number, item in enumerate(value):  # lists of two lengths do not correspond
            yield from leaves_of(item, (*path, f"{number}/{len(value)}"), name)
    elif isinstance(value, dict):
        is_wrapped = bool(path) and bool(value.keys() & MESSAGE_FIELDS) and value.keys() <= MESSAGE_FIELDS | NOTE_FIELDS
        for key, item in value.items():
            is_note = key.startswith("@") or (is_wrapped and key in NOTE_FIELDS)  # Flutter's start with @
            is_locale = len(value) == 1 and not path and language_named(key)  # {"en": {...}}
            if not is_note:
                yield from leaves_of(item, path if is_locale else (*path, key), key)
