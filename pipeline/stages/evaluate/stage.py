"""The evaluate stage: translate the validation set and each test set, score them, and write the report."""

from pathlib import Path
from typing import Any

import polars as pl

from hanying.pipeline.config.evaluate import EvaluateConfig
from hanying.pipeline.config.section import key_settings
from hanying.pipeline.pages.report import write_report
from hanying.pipeline.stages.clean.overlap import seen_in_training
from hanying.pipeline.stages.evaluate.earlier_domain import earlier_domain
from hanying.pipeline.stages.evaluate.sets import TranslatedSet, translate_set
from hanying.pipeline.store.artifact import Artifact, Figures
from hanying.pipeline.store.lineage import training_data
from hanying.pipeline.store.pair_files import read_shard, read_sources, split_files
from hanying.pipeline.system.files import write_json
from hanying.pipeline.translate.translator import Translator

SAMPLES = 5


def evaluate(config: EvaluateConfig, parent: Path | None, train: Artifact, clean: Artifact, out: Path) -> Figures:
    """A fine-tuned model is also scored on its parent's kind of text, and the parent on everything."""
    translator = Translator(train.path / "model", beam=config.beam).fixed
    files = _set_files(clean)
    pairs = {name: read_shard(file) for name, file in files.items()}
    if before := _parent(config, parent, train):
        pairs |= {f"parent-{split}": earlier_domain(train, split) for split in ("valid", "test")}
    sets = {name: translate_set(translator, pairs[name], name) for name in pairs}
    corpora = training_data(train)
    scores = {}
    for name, translated in sets.items():
        translated.write(out / "translations", name)
        seen = seen_in_training(pairs[name], corpora, apart_from=clean if name in files else None)
        overlap = {"overlap": round(seen.sum() / len(seen), 4) if all(corpora) else None, **translated.without(seen)}
        scores[name] = translated.score() | overlap | {"copy_bleu": translated.copy_bleu()} | translated.fault_rates()
        if name in files:
            scores[name] |= _by_source(translated, read_sources(files[name]))
        if before:
            scores[name]["before"] = translate_set(before, pairs[name], f"{name} with the parent").score()
    write_json(out / "scores.json", scores)
    write_report(out, train, clean, config.beam)
    rows = sets["test"].rows()
    samples = [
        {"source": row["source"], "translation": row["translation"], "reference": row["references"][0]}
        for row in rows[:: max(1, len(rows) // SAMPLES)][:SAMPLES]
    ]
    return {"scores": scores, "samples": samples}


def _parent(config: EvaluateConfig, named: Path | None, train: Artifact) -> Translator | None:
    """`named` is the config's, which a model that was picked by hand need not have come from."""
    if (stored := train.inputs.get("parent")) and stored.is_readable:
        return Translator(stored.path / "model", beam=config.beam).fixed
    is_its_parent = named and key_settings(named, "train.init_from").items() <= train.manifest.settings.items()
    return Translator(named, beam=config.beam).fixed if is_its_parent else None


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
