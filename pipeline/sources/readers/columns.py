"""Which columns of a table hold the Chinese and the English: as stated, by name, or by script."""

import re
from collections.abc import Callable, Sequence

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.rows import column_name
from hanying.pipeline.sources.tags import TRADITIONAL, heads_text, language_named
from hanying.pipeline.text.languages import HAN, LANGUAGE_NAMES, LANGUAGES, Language

Row = Sequence[str | None]
Columns = dict[str, int]  # from `zh`, `en`, `en.2`, ... to a position

SAMPLE_ROWS = 500
MOST_COLUMNS = 2000
CHINESE = re.compile(f"[{HAN}]")
# Encoded as UTF-8 twice. It is still the Chinese side, and cleaning says what is wrong with it.
GARBLED_CHINESE = re.compile(r"(?:[\xe3-\xe9\xef][\x80-\xbf\u0152-\u02dc\u2013-\u2122]{2}){2}")
LATIN = re.compile(r"[A-Za-z]")
# Ids, addresses, attributions, pinyin and Japanese or Korean text.
NOT_A_SENTENCE = re.compile(
    r"^(?=\S*[\d_/@])[!-~]+$|^CC[- ]BY|^https?:|[āǎēěīǐōǒūǔǖǘǚǜ]|\b[a-z]+[1-5] [a-z]+[1-5]\b"
    r"|[\u3041-\u30fa\uac00-\ud7a3]"
)
NUMBERED_REFERENCE = re.compile(r"ref|[参參]考", re.IGNORECASE)


def script_of(text: str | None) -> Language | None:
    if not text:
        return None
    return "zh" if CHINESE.search(text) or GARBLED_CHINESE.search(text) else "en" if LATIN.search(text) else None


def share_in(language: Language, texts: Sequence[str | None]) -> float:
    """Of the texts that have any letters, the share that is in `language`'s script."""
    scripts = [script for text in texts if (script := script_of(text))]
    return scripts.count(language) / len(scripts) if scripts else 0


def is_pair(row: Row) -> bool:
    return {"zh", "en"} <= {script_of(cell) for cell in row}


def stated_column(document: Document, language: Language) -> str | None:
    return getattr(document.options, f"{language}_column", None)


def check_width(document: Document, width: int) -> None:
    if width > MOST_COLUMNS:
        raise NoPairsError(f"{document} has over {MOST_COLUMNS:,} columns, the limit for a table of pairs.")


def choose_columns(document: Document, names: Row, rows: Sequence[Row]) -> Columns:
    """`names` is the header, empty if there is none; `rows` is a sample of what follows it."""
    width = max(map(len, [names, *rows]))
    check_width(document, width)
    headings = [(name or "").strip() for name in [*names, *[""] * (width - len(names))]]
    cells = [[(row[index] or "").strip() if index < len(row) else "" for row in rows] for index in range(width)]
    table = _Table(document, headings, cells)
    chosen = {language: table.stated(language) or table.named(language) for language in LANGUAGES}
    for language in LANGUAGES:
        chosen[language] = chosen[language] or table.by_script(language, taken=chosen["zh"] + chosen["en"])
    table.check_scripts(chosen["zh"][0], chosen["en"][0])
    return {column_name(language, n): index for language in LANGUAGES for n, index in enumerate(chosen[language])}


class _Table:
    def __init__(self, document: Document, headings: list[str], cells: list[list[str]]) -> None:
        self.document, self.headings, self.cells = document, headings, cells
        self.indexes = range(len(headings))

    def stated(self, language: Language) -> list[int]:
        if (wanted := stated_column(self.document, language)) is None:
            return []
        if matches := [index for index in self.indexes if self.headings[index].casefold() == wanted.casefold()]:
            return matches[:1]
        if wanted.isdecimal() and int(wanted) - 1 in self.indexes:
            return [int(wanted) - 1]
        raise HanyingError(f"{self.document} has no column {wanted}. It has {self.describe(self.indexes)}.")

    def named(self, language: Language) -> list[int]:
        named = [index for index in self.indexes if language_named(self.headings[index]) == language]
        named = _narrow(named, lambda index: any(map(script_of, self.cells[index])))
        return _narrow(named, lambda index: not TRADITIONAL.search(self.headings[index]))

    def by_script(self, language: Language, taken: list[int]) -> list[int]:
        free = [index for index in self.indexes if index not in taken]
        found = [index for index in free if share_in(language, self.cells[index]) > 0]
        found = _narrow(found, lambda index: share_in(language, self.cells[index]) >= 0.5)
        most_filled = max((sum(map(bool, cells)) for cells in self.cells), default=0)
        tests: list[Callable[[int], bool]] = [
            lambda index: sum(map(bool, self.cells[index])) * 2 > most_filled,
            lambda index: self.share(index, NOT_A_SENTENCE.search) < 0.5,
            lambda index: heads_text(self.headings[index]),
            lambda index: not TRADITIONAL.search(self.headings[index]),
            lambda index: len(set(self.cells[index])) * 2 > len(self.cells[index]),  # a label repeats
            lambda index: self.share(index, re.compile(r"\S \S|[.!?。！？，]|\w{20}").search) > 0,
        ]
        for test in tests:
            found = _narrow(found, test)
        name = LANGUAGE_NAMES[language]
        if not found:
            raise NoPairsError(
                f"{self.document} has no {name} column. It has {self.describe(self.indexes)}. "
                f"If one of them is {name}, state it as the source's `{language}_column`."
            )
        if len(found) > 1 and not all(NUMBERED_REFERENCE.search(self.headings[index]) for index in found):
            raise HanyingError(
                f"{self.document} has more than one column that may be the {name}: {self.describe(found)}. "
                f"Head the right one `{language}`, or state it as the source's `{language}_column`."
            )
        return found

    def check_scripts(self, chinese: int, english: int) -> None:
        if chinese == english:
            raise HanyingError(
                f"{self.document}: {self.describe([chinese])} cannot be both the Chinese and the English."
            )
        differing = [(zh, en) for zh, en in zip(self.cells[chinese], self.cells[english], strict=True) if zh != en]
        if share_in("en", [zh for zh, _ in differing]) > 0.9 and language_named(self.headings[chinese]):
            wrong, holds = chinese, "English"
        elif share_in("zh", [en for _, en in differing]) > 0.9:
            wrong, holds = english, "Chinese"
        else:
            return
        raise HanyingError(
            f"{self.document}: {self.describe([wrong])} holds {holds}, against its name or the config. "
            "Correct the header, or the source's `zh_column` and `en_column`."
        )

    def share(self, index: int, matches: Callable[[str], object]) -> float:
        filled = [cell for cell in self.cells[index] if cell]
        return sum(bool(matches(cell[:500])) for cell in filled) / max(1, len(filled))

    def describe(self, indexes: Sequence[int]) -> str:
        def one(index: int) -> str:
            name = f"`{self.headings[index][:40]}`" if self.headings[index] else index + 1
            return f"column {name} ({next(filter(None, self.cells[index]), '')[:24]!r})"

        return ", ".join(map(one, indexes[:8])) or "no columns"


def _narrow(candidates: list[int], test: Callable[[int], bool]) -> list[int]:
    return [index for index in candidates if test(index)] or candidates
