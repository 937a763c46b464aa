"""What there is to synthesise. A task is one source of the stage's output."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from hanying.pipeline.sources.fetching.fetch import FetchedSource
from hanying.pipeline.stages.clean.overlap import matches, training_shards
from hanying.pipeline.stages.clean.text import letter_keys, normalise_column
from hanying.pipeline.stages.synthesise.everyday import everyday_pairs, everyday_source
from hanying.pipeline.stages.synthesise.monolingual import sentences_in
from hanying.pipeline.stages.synthesise.variations import variations
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.lineage import own_versions
from hanying.pipeline.store.pair_files import read_shard, split_files
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.normalise import Settings

log = logging.getLogger(__name__)

MOST_FOR_EACH_REAL, ALWAYS_ALLOWED = 20, 1_000_000  # monolingual sentences of one source
MOST_REPLAYED_FOR_EACH_REAL, ALWAYS_REPLAYED = 10, 100_000
ENOUGH_FOR_A_STUDENT, MOST_VARIATIONS = 500_000, 4  # sentences; for each real one
EVERYDAY_VARIATIONS = 15_000


@dataclass(frozen=True)
class Task:
    name: str
    kind: Literal["back-translated", "distilled", "replayed"]
    texts: pl.DataFrame  # one language, or both if they need no model; perhaps `file` and `line`
    model: Path | None = None
    given: str | None = None  # its place in the config
    licence: str | None = None


@dataclass(frozen=True)
class Planner:
    source: Language
    target: Language
    clean: Artifact
    settings: Settings

    def from_text(self, given: str, text: FetchedSource, reverse: Path | None, teacher: Path | None) -> Iterator[Task]:
        name = text.name or text.located.title
        if reverse:
            yield Task(f"{name} (back-translated)", "back-translated", self._new(text, self.target), reverse, given)
        if teacher:
            yield Task(f"{name} (distilled)", "distilled", self._new(text, self.source), teacher, given)

    def from_teacher(self, teacher: Path) -> Iterator[Task]:
        shards = (read_shard(shard, [self.source]) for shard in split_files(self.clean.path, "train"))
        texts = pl.concat(shards).unique(maintain_order=True)
        yield Task("corpus (distilled)", "distilled", texts, teacher)
        if (count := min(ENOUGH_FOR_A_STUDENT - len(texts), MOST_VARIATIONS * len(texts))) > 0:
            yield Task("variations (distilled)", "distilled", self._varied(texts, count), teacher)

    def from_parent(self, folder: Path, parent: Artifact | None) -> Iterator[Task]:
        """A sample of all that it trained on. What it replayed in its turn is among that, and so is not lost."""
        own = own_versions(parent) if parent else {}
        if "clean" in own:
            corpora = [own[stage] for stage in ("clean", "synthesise") if stage in own]
            pairs = (
                pairs.with_columns(key=letter_keys(pairs["zh"] + pairs["en"])) for _, pairs in training_shards(corpora)
            )
            most = max(ALWAYS_REPLAYED, MOST_REPLAYED_FOR_EACH_REAL * self.clean.manifest.figures["train"])
            sample = self._not_in_the_corpus(
                _lowest_keys(pairs, most).drop("key"), self.source
            )  # or it would undo a correction
            yield Task("parent (replayed)", "replayed", sample, licence="as its sources'")
        else:
            log.info("synthesise: the parent's data is not in the store, so it translates the starter corpus instead")
            texts = self._not_in_the_corpus(everyday_pairs()["train"].select(self.source), self.source)
            texts = pl.concat([texts, self._varied(texts, EVERYDAY_VARIATIONS)])
            yield Task("starter (replayed)", "replayed", texts, folder, licence=everyday_source().licence)

    def _varied(self, texts: pl.DataFrame, count: int) -> pl.DataFrame:
        return pl.DataFrame({self.source: variations(texts[self.source].to_list(), self.source, count)}, texts.schema)

    def _new(self, source: FetchedSource, language: Language) -> pl.DataFrame:
        """Its sentences, once each, that have no real translation."""
        most = max(ALWAYS_ALLOWED, MOST_FOR_EACH_REAL * self.clean.manifest.figures["train"])
        batches = (
            batch.with_columns(text := normalise_column(batch["text"], language, self.settings), key=letter_keys(text))
            for batch in sentences_in(source, language)
        )
        texts = _lowest_keys(batches, most)
        if len(texts) == most:
            log.info("synthesise: taking a sample of %s sentences from %s", f"{most:,}", source.located.origin)
        return self._not_in_the_corpus(texts.drop("key").rename({"text": language}), language)

    def _not_in_the_corpus(self, texts: pl.DataFrame, language: Language) -> pl.DataFrame:
        keys, is_known = letter_keys(texts[language]), pl.repeat(False, len(texts), eager=True)
        for shard in split_files(self.clean.path, "train"):
            is_known |= matches(keys, letter_keys(read_shard(shard, [language]).to_series()))
        return texts.filter(~is_known)


def _lowest_keys(batches: Iterable[pl.DataFrame], most: int) -> pl.DataFrame:
    """A random sample without repeats, which needs memory only for itself."""
    kept: list[pl.DataFrame] = []

    def lowest() -> pl.DataFrame:
        return pl.concat(kept).unique("key", keep="first", maintain_order=True).sort("key").head(most)

    for batch in batches:
        kept.append(batch)
        if sum(map(len, kept)) > 2 * most:
            kept = [lowest()]
    return lowest()
