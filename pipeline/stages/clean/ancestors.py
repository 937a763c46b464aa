"""What the models behind a fine-tuning have trained on and held out, which its own split must respect."""

from dataclasses import dataclass

import polars as pl

from hanying.pipeline.stages.clean.overlap import matches, training_shards
from hanying.pipeline.stages.clean.supplied import SET_NAMES, SuppliedSet
from hanying.pipeline.stages.clean.text import match_keys
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.lineage import training_data
from hanying.pipeline.store.pair_files import read_shard, split_files
from hanying.pipeline.text.languages import LANGUAGES


@dataclass(frozen=True)
class Ancestors:
    corpora: list[Artifact]  # the nearest first

    @classmethod
    def of(cls, parent: Artifact | None) -> Ancestors:
        return cls(list(filter(None, training_data(parent))) if parent else [])

    def trained_on(self, ledger: pl.DataFrame) -> pl.Series:
        seen = pl.repeat(False, len(ledger), eager=True)
        for settings, shard in training_shards(self.corpora):
            for language in LANGUAGES:
                seen |= matches(ledger[f"{language}_key"], match_keys(shard[language], language, settings))
        return seen

    def held_out(self) -> list[SuppliedSet]:
        """Every ancestor's validation and test sets, the nearest's first."""
        for clean in self.corpora:
            clean.check(*SET_NAMES)
        files = [(role, path) for clean in self.corpora for role in SET_NAMES for path in split_files(clean.path, role)]
        return [SuppliedSet("parent", role, read_shard(path)) for role, path in files]
