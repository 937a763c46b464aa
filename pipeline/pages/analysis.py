"""What a corpus score hides: quality by length, what survives translation, and single translations."""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import NamedTuple

from sacrebleu import sentence_chrf

from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.scoring import bleu
from hanying.pipeline.text.spans import find_spans, prose_of

LENGTH_GROUPS = 6
EXAMPLES = 5

NUMBER = re.compile(r"[0-9]+(?:,[0-9]{3}(?![0-9]))*(?:\.[0-9]+)?")


@dataclass(frozen=True)
class Row:
    source: str
    translation: str
    references: list[str]

    @cached_property
    def chrf(self) -> float:
        return sentence_chrf(self.translation, self.references).score


class LengthGroup(NamedTuple):
    label: str
    sentences: int
    bleu: float


@dataclass(frozen=True)
class Survival:
    total: int
    kept: int
    losses: list[Row]  # a few of the sentences that lost one


def bleu_by_length(rows: list[Row], source: Language, target: Language) -> list[LengthGroup]:
    """BLEU in groups of about equal size, by the source's length in Chinese characters or English words."""
    lengths = [len("".join(row.source.split()) if source == "zh" else row.source.split()) for row in rows]
    ordered = sorted(lengths)
    starts = sorted({ordered[len(rows) * index // LENGTH_GROUPS] for index in range(LENGTH_GROUPS)})
    groups = []
    for start, end in pairwise([*starts, ordered[-1] + 1]):
        members = [row for row, length in zip(rows, lengths, strict=True) if start <= length < end]
        references = [list(texts) for texts in zip_longest(*(row.references for row in members))]
        score = bleu([row.translation for row in members], references, target)
        groups.append(LengthGroup(f"{start}–{end - 1}" if end - 1 > start else str(start), len(members), score))
    return groups


def placeholders_in(text: str) -> Counter[str]:
    return Counter(text[start:end] for _, start, end in find_spans(text))


def numbers_in(text: str) -> Counter[str]:
    text = unicodedata.normalize("NFKC", prose_of(text).replace("，", " "))
    return Counter(number.replace(",", "") for number in NUMBER.findall(text))


def survival(rows: list[Row], find: Callable[[str], Counter[str]]) -> Survival:
    """How many of the things that `find` sees in both a source and a reference are in the translation too.

    What no reference keeps is not counted: 3月 is rightly "March", and 5万 is rightly "50,000".
    """
    total, kept, losses = 0, 0, []
    for row in rows:
        if not (in_source := find(row.source)):
            continue
        expected = max((in_source & find(reference) for reference in row.references), key=Counter.total)
        found = expected & find(row.translation)
        total, kept = total + expected.total(), kept + found.total()
        if found != expected:
            losses.append(row)
    return Survival(total, kept, losses[:EXAMPLES])


def examples(rows: list[Row]) -> dict[str, list[Row]]:
    """A seeded random few, and the best and worst translations by their own chrF. Ties go to the longer source."""
    return {
        "Random": random.Random(0).sample(rows, min(EXAMPLES, len(rows))),
        "Best": sorted(rows, key=lambda row: (-row.chrf, -len(row.source)))[:EXAMPLES],
        "Worst": sorted(rows, key=lambda row: (row.chrf, -len(row.source)))[:EXAMPLES],
    }
