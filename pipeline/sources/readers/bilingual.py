"""What catalogues share: their units are a source and a translation, in either direction."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from hanying.pipeline.sources.readers.columns import SAMPLE_ROWS, share_in
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.rows import Pair
from hanying.pipeline.sources.tags import language_of_tag

Unit = tuple[int, str, str]  # a line, a source text and its translation

KANA = re.compile(r"[\u3041-\u30fa]")


def is_japanese(texts: Sequence[str]) -> bool:
    return sum(bool(KANA.search(text)) for text in texts) * 4 > len(texts)


def oriented(document: Document, units: Iterable[Unit], source_tag: str, target_tag: str) -> Iterator[Pair]:
    """Source and translation as Chinese and English. The script decides which is which: tools' defaults mislabel."""
    if others := [tag for tag in (source_tag, target_tag) if tag and not language_of_tag(tag)]:
        raise NoPairsError(f"{document} is in {others[0]}, not in Chinese and English.")
    units = (unit for unit in units if unit[2].strip())
    if not (sample := list(islice(units, SAMPLE_ROWS))):
        raise NoPairsError(f"{document} has no finished translation.")
    sources, targets = [unit[1] for unit in sample], [unit[2] for unit in sample]
    into_chinese = share_in("zh", targets) >= share_in("zh", sources)
    chinese, english = (targets, sources) if into_chinese else (sources, targets)
    declares_chinese = "zh" in (language_of_tag(source_tag), language_of_tag(target_tag))
    if not declares_chinese and (is_japanese(chinese) or not share_in("zh", chinese)):
        raise NoPairsError(f"{document} holds no translation between Chinese and English.")
    if share_in("zh", english) > 0.9:
        raise NoPairsError(f"{document} holds no English.")
    for line, source, target in chain(sample, units):
        yield (line, target, source, None) if into_chinese else (line, source, target, None)
