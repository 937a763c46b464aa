"""Scoring an existing model on test sets that were no part of its run."""

import logging
import tempfile
from pathlib import Path
from typing import Any

from hanying.pipeline.config.data import DataConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.fetching.fetch import fetch_sources
from hanying.pipeline.stages.clean.overlap import seen_in_training
from hanying.pipeline.stages.clean.supplied import SuppliedSet
from hanying.pipeline.stages.download.stage import download
from hanying.pipeline.stages.evaluate.sets import translate_set
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import training_data
from hanying.pipeline.store.pair_files import source_files
from hanying.pipeline.translate.bundle import trained_version
from hanying.pipeline.translate.translator import Translator

log = logging.getLogger(__name__)


def evaluate_new_data(translator: Translator, data: DataConfig, store: Store) -> dict[str, dict[str, Any]]:
    """Each test set's scores. "overlap" counts its pairs that the model trained on, or is None if that is unknown."""
    around = Artifact.around(translator.folder)  # it may lie in another store than the default one
    model = trained_version(translator.folder, Store(around.path.parents[1]) if around else store)
    corpora = training_data(model) if model else [None]
    results = {}
    for test in _read_tests(data, store):
        for warning in test.warnings(translator.bundle.normalisation.get("script", "keep")):
            log.warning("%s", warning)
        translated = translate_set(translator, test.pairs, test.name)
        scores = results[test.name] = {
            **translated.score(),
            "overlap": None,
            "copy_bleu": translated.copy_bleu(),
            **translated.fault_rates(),
        }
        if all(corpora):
            seen = seen_in_training(test.pairs, corpora)
            scores |= {"overlap": int(seen.sum()), **translated.without(seen)}
    return results


def _read_tests(data: DataConfig, store: Store) -> list[SuppliedSet]:
    with tempfile.TemporaryDirectory() as scratch:
        tests = []
        for source in download(fetch_sources(data, store), Path(scratch))["sources"]:
            if not source["pairs"]:
                raise HanyingError(f"{source['origin']} holds no pairs to score.")
            shards = source_files(Path(scratch), "test", source["index"])
            tests.append(SuppliedSet.read(source["name"], "test", shards))
        return tests
