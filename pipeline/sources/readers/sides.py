"""Files of one language each, and which of them are each other's translation."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hanying.pipeline.sources.names import FileName
from hanying.pipeline.sources.readers.document import Document
from hanying.pipeline.sources.readers.rows import Batches
from hanying.pipeline.sources.tags import TRADITIONAL
from hanying.pipeline.text.languages import LANGUAGES, Language

Reader = Callable[[], Batches]


@dataclass(frozen=True, eq=False)
class Side:
    document: Document
    language: Language
    pair_up: Callable[[Sequence[Side]], Batches]  # by line, by time or by key; only sides that agree on it match
    segments: list[str] | None = None  # of a <seg> file
    by_itself: Reader | None = None  # of a string table whose keys are the other language


def match_by_name(sides: Sequence[Side]) -> tuple[list[list[Side]], list[Side]]:
    """The sides that share a name and hold both languages, group by group; and those that are left over."""
    by_stem = defaultdict(list)
    for side in {side.document.name: side for side in sides}.values():
        by_stem[side.pair_up, FileName(side.document.name).stem].append(side)
    groups = [group for group in by_stem.values() if len({side.language for side in group}) == 2]
    return groups, [side for group in by_stem.values() if len({side.language for side in group}) < 2 for side in group]


def by_language(sides: Sequence[Side]) -> list[list[Side]]:
    return [[side for side in sides if side.language == language] for language in LANGUAGES]


def best_two(sides: Sequence[Side]) -> list[Side]:
    """The Chinese and the English: simplified before traditional, and the language before one region's changes."""

    def rank(side: Side) -> tuple[int, int]:
        return len(TRADITIONAL.findall(side.document.name)), len(side.document.name)

    return [min(candidates, key=rank) for candidates in by_language(sides)]
