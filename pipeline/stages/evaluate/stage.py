"""The evaluate stage: translate the validation set and each test set, score them, and write the report."""

from pathlib import Path

import polars as pl

from hanying.pipeline.config.evaluate import EvaluateConfig
from hanying.pipeline.pages.report import write_report
from hanying.pipeline.stages.evaluate.sets import translate_set
from hanying.pipeline.store.artifact import Artifact, Figures
from hanying.pipeline.store.pair_files import read_shard, read_validation, split_files
from hanying.pipeline.system.files import write_json
from hanying.pipeline.translate.translator import Translator

SAMPLES = 5


def evaluate(config: EvaluateConfig, train: Artifact, clean: Artifact, out: Path) -> Figures:
    translator = Translator(train.path / "model", beam=config.beam)
    sets = {name: translate_set(translator, pairs, name) for name, pairs in _read_sets(clean).items()}
    for name, translated in sets.items():
        translated.write(out / "translations", name)
    scores = {name: translated.score() for name, translated in sets.items()}
    write_json(out / "scores.json", scores)
    write_report(out, train, clean)
    rows = sets["test"].rows()
    samples = [
        {"source": row["source"], "translation": row["translation"], "reference": row["references"][0]}
        for row in rows[:: max(1, len(rows) // SAMPLES)][:SAMPLES]
    ]
    return {"scores": scores, "samples": samples}


def _read_sets(clean: Artifact) -> dict[str, pl.DataFrame]:
    first, *further = split_files(clean.path, "test")
    sets = {"valid": read_validation(clean.path), "test": read_shard(first)}
    for path in further:
        name = f"test-{path.stem.partition('.')[2]}"
        while name.casefold() in map(str.casefold, sets):  # it names files, and some systems ignore case
            name += "_"
        sets[name] = read_shard(path)
    return sets
