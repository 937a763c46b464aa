"""One set of pairs, translated and scored."""

import json
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl

from hanying.pipeline.system.progress import report_progress
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.scoring import bleu, score
from hanying.pipeline.translate.prose.attempts import Attempt
from hanying.pipeline.translate.translator import Translator

PAIRS_AT_ONCE = 500


@dataclass(frozen=True)
class TranslatedSet:
    sources: list[str]
    translations: list[str]
    references: list[list[str]]  # one list for each reference set
    target: Language
    flags: list[tuple[str, ...]]  # each translation's faults

    def score(self) -> dict[str, Any]:
        return score(self.translations, self.references, self.target)

    def without(self, seen: pl.Series) -> dict[str, Any]:
        """The score of the rest, if some but not all of the pairs were trained on."""
        return {"without_overlap": self.only(~seen).score()} if seen.any() and not seen.all() else {}

    def copy_bleu(self) -> float:
        """What a model would score that copied its source."""
        return round(bleu(self.sources, self.references, self.target), 4)

    def fault_rates(self) -> dict[str, float]:
        """The shares of the sentences in which the model looped, or lost what it had to carry. Both were repaired."""
        faults = {"loop_rate": {"loop"}, "lost_span_rate": {"span", "number", "term"}}
        return {
            name: round(fmean(not kinds.isdisjoint(own) for own in self.flags), 4) for name, kinds in faults.items()
        }

    def only(self, chosen: pl.Series) -> TranslatedSet:
        indices = chosen.arg_true().to_list()
        columns = (self.sources, self.translations, *self.references)
        sources, translations, *references = ([column[index] for index in indices] for column in columns)
        return TranslatedSet(sources, translations, references, self.target, [self.flags[index] for index in indices])

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"source": source, "translation": translation, "references": references}
            for source, translation, *references in zip(self.sources, self.translations, *self.references, strict=True)
        ]

    def write(self, folder: Path, name: str) -> None:
        folder.mkdir(exist_ok=True)
        rows = [json.dumps(row, ensure_ascii=False) for row in self.rows()]
        for suffix, lines in ((".jsonl", rows), (".txt", self.translations)):
            (folder / f"{name}{suffix}").write_bytes("".join(f"{line}\n" for line in lines).encode())


def translate_set(translator: Translator, pairs: pl.DataFrame, name: str) -> TranslatedSet:
    """`pairs` has a column for each language, and further references as `en.2`, `en.3` and so on."""
    sources, target = pairs[translator.source].to_list(), translator.target
    order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))  # like lengths batch well
    attempts, done, total = [Attempt("")] * len(sources), 0, sum(map(len, sources)) + 1
    for indices in batched(order, PAIRS_AT_ONCE):
        report_progress(f"Translating {name}", done / total)
        lines = [sources[index].replace("\n", " ") for index in indices]
        for index, result in zip(indices, translator.results(lines, scored=False), strict=True):
            attempts[index] = result.attempts[0]
        done += sum(map(len, lines))
    report_progress(f"Translating {name}", 1)
    references = [column.to_list() for column in pairs if column.name.partition(".")[0] == target]
    return TranslatedSet(sources, [one.text for one in attempts], references, target, [one.flags for one in attempts])
