"""The evaluate stage: translate the validation set and each test set, score them, and write the report."""

from pathlib import Path
from typing import Any

import polars as pl

from hanying.pipeline.config.evaluate import EvaluateConfig
from hanying.pipeline.pages.report import write_report
from hanying.pipeline.stages.clean.overlap import seen_in_training
from hanying.pipeline.stages.evaluate.sets import TranslatedSet, translate_set
from hanying.pipeline.store.artifact import Artifact, Figures
from hanying.pipeline.store.lineage import training_data
from hanying.pipeline.store.pair_files import read_shard, read_sources, split_files
from hanying.pipeline.system.files import write_json
from hanying.pipeline.translate.translator import Translator

SAMPLES = 5


def evaluate(config: EvaluateConfig, train: Artifact, clean: Artifact, out: Path) -> Figures:
    translator = Translator(train.path / "model", beam=config.beam).fixed
    files = _set_files(clean)
    pairs = {name: read_shard(file) for name, file in files.items()}
    sets = {name: translate_set(translator, pairs[name], name) for name in files}
    for name, translated in sets.items():
        translated.write(out / "translations", name)
    corpora = training_data(train)
    scores = {}
    for name, translated in sets.items():
        seen = seen_in_training(pairs[name], corpora, apart_from=clean)
        overlap = {"overlap": round(seen.sum() / len(seen), 4) if all(corpora) else None, **translated.without(seen)}
        by_source = _by_source(translated, read_sources(files[name]))
        scores[name] = translated.score() | overlap | {"copy_bleu": translated.copy_bleu()} | by_source
    write_json(out / "scores.json", scores)
    write_report(out, train, clean)
    rows = sets["test"].rows()
    samples = [
        {"source": row["source"], "translation": row["translation"], "reference": row["references"][0]}
        for row in rows[:: max(1, len(rows) // SAMPLES)][:SAMPLES]
    ]
    return {"scores": scores, "samples": samples}


def _by_source(translated: TranslatedSet, sources: pl.Series) -> dict[str, Any]:
    names = sources.drop_nulls().unique(maintain_order=True)
    return {"by_source": {name: translated.only(sources == name).score() for name in names}} if len(names) > 1 else {}


def _set_files(clean: Artifact) -> dict[str, Path]:
    (valid,), (first, *further) = split_files(clean.path, "valid"), split_files(clean.path, "test")
    files = {"valid": valid, "test": first}
    for path in further:
        name = f"test-{path.stem.partition('.')[2]}"
        while name.casefold() in map(str.casefold, files):  # it names files, and some systems ignore case
            name += "_"
        files[name] = path
    return files
