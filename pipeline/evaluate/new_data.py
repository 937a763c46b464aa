"""Scoring an existing model on test sets that were no part of its run."""

import logging
import operator
import tempfile
from functools import reduce
from pathlib import Path
from typing import Any

from hanying.pipeline.bundle import WEIGHTS
from hanying.pipeline.clean.overlap import seen_in_training
from hanying.pipeline.clean.supplied import SuppliedSet
from hanying.pipeline.config.data import DataConfig
from hanying.pipeline.download.fetch import fetch_sources
from hanying.pipeline.download.stage import download
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.evaluate.sets import translate_set
from hanying.pipeline.export.stage import DESCRIPTION
from hanying.pipeline.files import digest_file, read_json
from hanying.pipeline.pair_files import source_files
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.artifact import MANIFEST
from hanying.pipeline.store.lineage import training_data
from hanying.pipeline.translate.engine import export_format
from hanying.pipeline.translate.translator import Translator

log = logging.getLogger(__name__)


def evaluate_new_data(translator: Translator, data: DataConfig, store: Store) -> dict[str, dict[str, Any]]:
    """Each test set's scores. "overlap" counts its pairs that the model trained on, or is None if that is unknown."""
    corpora = training_corpora(translator.folder, store)
    results = {}
    for test in _read_tests(data, store):
        for warning in test.warnings(translator.bundle.normalisation.get("script", "keep")):
            log.warning("%s", warning)
        translated = translate_set(translator, test.pairs, test.name)
        scores = results[test.name] = {**translated.score(), "overlap": None}
        if corpora:
            seen = reduce(operator.or_, (seen_in_training(test.pairs, clean) for clean in corpora))
            scores["overlap"] = int(seen.sum())
            if seen.any() and not seen.all():
                scores["without_overlap"] = translated.only((~seen).arg_true().to_list()).score()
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


def training_corpora(folder: Path, store: Store) -> list[Artifact]:
    """The clean artifacts behind a model and behind all that it was fine-tuned from; none if any is lost."""
    if (folder.parent / MANIFEST).is_file():  # a model or an export inside a store, which need not be the default one
        store = Store(folder.parent.parent.parent)
    train = _train_artifact(folder, store)
    corpora = training_data(store, train) if train else []
    return [corpus for corpus in corpora if corpus] if all(corpora) else []


def _train_artifact(folder: Path, store: Store) -> Artifact | None:
    """A copy or an export is traced by the digest of its weights."""
    if export_format(folder):
        digest = read_json(folder / DESCRIPTION)["weights_sha256"] if (folder / DESCRIPTION).is_file() else None
    else:
        digest = digest_file(folder / WEIGHTS)
    trained = store.versions("train")
    return next((one for one in trained if one.manifest.files[f"model/{WEIGHTS}"]["sha256"] == digest), None)
