"""Text in which each line is followed by its translation."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.names import FileName
from hanying.pipeline.sources.readers.columns import SAMPLE_ROWS, script_of
from hanying.pipeline.sources.readers.document import Document
from hanying.pipeline.sources.readers.rows import Batches, Pair, in_batches
from hanying.pipeline.sources.readers.text import head_text, lines_of
from hanying.pipeline.text.languages import Language

LONE_LINE = "a line without its translation"


def is_alternating(document: Document) -> bool:
    lines = head_text(document).split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    scripts = list(islice(filter(None, map(script_of, lines)), SAMPLE_ROWS // 5))
    fewest = 10 if FileName(document.name).sole_language else 2  # a few lines of train.zh can alternate by chance
    changes = sum(one != other for one, other in pairwise(scripts))
    return len(scripts) >= fewest and changes >= 0.75 * (len(scripts) - 1)


def read_alternating(document: Document) -> Batches:
    return in_batches(_pairs(document, _leading_language(document)))


def _leading_language(document: Document) -> Language:
    """Only a stretch of even length shows which language comes first: an odd one has a title, or lacks a line."""
    in_blocks, throughout = Counter[Language](), Counter[Language]()
    lines = 0
    for leader, length in _stretches(document, end_at_blanks=True):
        lines += length
        in_blocks[leader] += 0 if length % 2 else length
    if 2 * in_blocks.total() <= lines:
        for leader, length in _stretches(document, end_at_blanks=False):
            throughout[leader] += 0 if length % 2 else length
    if not (votes := +throughout or +in_blocks):
        raise HanyingError(
            f"{document} alternates between Chinese and English, but has an odd number of lines, so the pairs are "
            "unclear. Remove the title or the line that has no translation, or put a blank line between pairs."
        )
    return votes.most_common(1)[0][0]


def _stretches(document: Document, end_at_blanks: bool) -> Iterator[tuple[Language, int]]:
    """The first language and the length of each run of lines that alternate."""
    leader, last, length = None, None, 0
    for line in lines_of(document):
        if not (script := script_of(line)) and not end_at_blanks:
            continue
        if leader and script in (None, last):
            yield leader, length
            leader, length = None, 0
        if script:
            leader, last, length = leader or script, script, length + 1
    if leader:
        yield leader, length


def _pairs(document: Document, leader: Language) -> Iterator[Pair]:
    def row(number: int, first: str | None, second: str | None) -> Pair:
        chinese, english = (first, second) if leader == "zh" else (second, first)
        return number, chinese, english, None if first and second else LONE_LINE

    waiting: tuple[int, str] | None = None
    for number, line in enumerate(lines_of(document), 1):
        if not (text := line.strip()):
            continue
        script = script_of(text)
        if waiting and script not in (leader, None):
            yield row(*waiting, text)
        elif waiting:
            yield row(*waiting, None)
        if script is None or (script != leader and not waiting):
            yield row(number, None, text)
        waiting = (number, text) if script == leader else None
    if waiting:
        yield row(*waiting, None)
