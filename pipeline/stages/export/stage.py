"""The export stage, and the one way that an export folder gets made."""

import logging
import shutil
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from hanying.pipeline.errors import HanyingError, needs_libraries
from hanying.pipeline.store.artifact import Artifact, Figures
from hanying.pipeline.store.folders import Store
from hanying.pipeline.store.lineage import built_from
from hanying.pipeline.system.files import digest_file, read_json, write_json
from hanying.pipeline.text.languages import source_and_target
from hanying.pipeline.text.tokenizers import load_tokenizer
from hanying.pipeline.translate.bundle import (
    CONFIG,
    EXPORT,
    VOCAB,
    WEIGHTS,
    check_model,
    export_format,
    load_transformer,
    read_bundle,
    read_pieces,
    write_checksums,
)
from hanying.pipeline.translate.card import read_provenance, with_licences, write_card
from hanying.pipeline.translate.engines.engine import load_engine

if TYPE_CHECKING:
    from hanying.pipeline.config.export import ExportConfig

log = logging.getLogger(__name__)

LIBRARIES = {"onnx": ("torch", "onnx", "onnxscript", "onnxruntime"), "ctranslate2": ("torch", "ctranslate2")}


def export(config: ExportConfig, licences: dict[str, str] | None, train: Artifact, out: Path) -> Figures:
    return {
        kind: export_model(train.path / "model", kind, config.int8 and kind == "ctranslate2", out / kind, licences)
        for kind in dict.fromkeys(config.formats)
    }


def export_model(folder: Path, kind: str, int8: bool, out: Path, licences: dict[str, str] | None = None) -> Figures:
    """Write the bundle in `folder` to the new folder `out`, and return the figures of its check."""
    if export_format(folder):
        raise HanyingError(f"{folder} is an export already. Give the model that it was made from.")
    if int8 and kind != "ctranslate2":
        raise HanyingError("ONNX exports are float32. For int8, use --format ctranslate2.")
    if missing := [library for library in LIBRARIES[kind] if not find_spec(library)]:
        raise HanyingError(
            f"Exporting to {kind} needs libraries that are not installed: pip install {' '.join(missing)}"
        )
    from hanying.pipeline.stages.export.check import check_export, probe_sources

    log.info("Exporting to %s%s", kind, " (int8)" if int8 else "")
    check_model(folder)
    bundle, model = read_bundle(folder), load_transformer(folder)
    source, _ = source_and_target(bundle.lang)
    with needs_libraries("Exporting"):
        probes = probe_sources(load_tokenizer(folder / VOCAB, source), source, bundle.shape)
    shutil.copytree(folder / VOCAB, out / VOCAB, copy_function=shutil.copyfile)
    config = read_json(folder / CONFIG)
    if kind == "onnx":
        from hanying.pipeline.stages.export.to_onnx import write_onnx

        write_onnx(model, out)
    else:
        from hanying.pipeline.stages.export.to_ctranslate2 import write_ctranslate2

        source_pieces, target_pieces = read_pieces(folder, bundle)
        write_ctranslate2(model, source_pieces, target_pieces, int8, out)
        config |= read_json(out / CONFIG)  # CTranslate2's file has the same name, and each reader takes its own keys
    write_json(out / CONFIG, config)
    description = {
        "format": kind,
        "precision": "int8" if int8 else "float32",
        "weights_sha256": digest_file(folder / WEIGHTS),
        "check": check_export(load_engine(out), model, probes, int8),
    }
    write_json(out / EXPORT, description)
    write_checksums(out)
    write_card(out, with_licences(read_provenance(folder), licences or {}) | _scores(folder))
    return description


def _scores(folder: Path) -> Figures:
    """The latest in the store that the model lies in."""
    model = Artifact.around(folder)
    evaluations = built_from(Store(model.path.parents[1]), model, "evaluate") if model else []
    return {"scores": evaluations[-1].manifest.figures["scores"]} if evaluations else {}
