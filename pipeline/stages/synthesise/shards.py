"""One shard of synthetic pairs: translated, judged and written."""

from collections import Counter
from functools import cache
from pathlib import Path

import polars as pl

from hanying.pipeline.config.clean import CleanConfig
from hanying.pipeline.stages.clean.overlap import HeldOut
from hanying.pipeline.stages.clean.rules import first_reason
from hanying.pipeline.stages.clean.text import normalise_column
from hanying.pipeline.stages.synthesise.tasks import Task
from hanying.pipeline.store.pair_files import (
    origins_file,
    write_shard,
)
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.languages import LANGUAGES
from hanying.pipeline.translate.translator import Translator

BEAM = 4
FAULTS = {"loop", "length"}


class ShardWriter:
    def __init__(self, config: CleanConfig, held_out: HeldOut, out: Path) -> None:
        self.config, self.held_out, self.out = config, held_out, out
        self.translator = cache(lambda model: Translator(model, beam=BEAM).fixed)

    def shard(self, stem: str, name: str, task: Task, texts: pl.DataFrame) -> Counter[str]:
        """Returns how many pairs met each fate. The file that says so is written last, and marks the shard as done."""
        fates = self.out / "fates" / f"{stem}.json"
        if not fates.is_file():
            pairs = self._judged(self._translated(task, texts))
            kept, file = pairs.filter(pl.col("reason").is_null()), self.out / "train" / f"{stem}.parquet"
            if len(kept):
                write_shard(kept.select(LANGUAGES), file)
                origins = kept.with_columns(source=pl.lit(name)).select("source", pl.col("^(file|line)$"))
                write_shard(origins, origins_file(file))
            write_shard(pairs.drop_nulls("reason").with_columns(source=pl.lit(name)), self.out / "rejected" / file.name)
            write_json(fates, dict(sorted(Counter(pairs["reason"].fill_null("kept")).items())))
        return Counter(read_json(fates))

    def _translated(self, task: Task, texts: pl.DataFrame) -> pl.DataFrame:
        if not task.model:
            return texts.with_columns(fault=pl.lit(None, pl.String))
        translator = self.translator(task.model)
        best = [result.attempts[0] for result in translator.results(texts[translator.source], scored=False)]
        barred = set() if task.kind == "back-translated" else FAULTS  # a poor source still teaches its real target
        faults = pl.Series("fault", [min(barred & set(one.flags), default=None) for one in best], pl.String)
        return texts.with_columns(pl.Series(translator.target, [one.text for one in best], pl.String), faults)

    def _judged(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """By the rules that real pairs pass."""
        read = {f"{language}_read": pairs[language] for language in LANGUAGES}
        pairs = pairs.with_columns(normalise_column(pairs[one], one, self.held_out.settings) for one in LANGUAGES)
        reasons = first_reason(pairs.with_columns(**read, problem=None), self.config).cast(pl.String)
        reasons = reasons.fill_null(pairs["fault"]).scatter(self.held_out.found_in(pairs)["row"].unique(), "leak")
        return pairs.drop("fault").with_columns(reasons)
