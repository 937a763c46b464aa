"""What a newly trained model was made from, for its card."""

from pathlib import Path
from typing import Any

from hanying.pipeline.config.credentials import public_address
from hanying.pipeline.config.data import Source
from hanying.pipeline.graph.job import Job
from hanying.pipeline.graph.other_models import named_models
from hanying.pipeline.stages.encode.corpus import RUNS
from hanying.pipeline.store.artifact import Artifact, Figures
from hanying.pipeline.store.lineage import own_versions
from hanying.pipeline.translate.card import Provenance, read_provenance


def provenance_of(job: Job, figures: Figures) -> Provenance:
    """It has no date, time or local path: the same training gives the same bundle, and a bundle is for passing on."""
    config, encode = job.config, job.inputs["encode"]
    runs = encode.json_if_any(RUNS) or []
    synthetic = own_versions(encode).get("synthesise")
    licences = {one["name"]: one.get("licence") for one in synthetic.manifest.figures["sources"]} if synthetic else {}
    described = zip(encode.manifest.figures.get("sources", ()), runs, figures["weights"], strict=False)
    sources = [
        {"name": name, "kind": run["kind"], "pairs": run["pairs"], "weight": weight, "licence": licences.get(name)}
        | _whence(config.data.trained_on.get(run["given"]))
        for name, run, weight in described
    ]
    models = {slot: _of_other(folder, job.inputs.get(slot)) for slot, folder in named_models(config).items()}
    training = {name: figures[name] for name in ("parameters", "steps", "epochs", "valid_bleu")}
    return {"name": config.name, "lang": config.lang, "training": training, "sources": sources, "models": models}


def _of_other(folder: Path, stored: Artifact | None) -> Provenance:
    """A model of 0.1.0 has no card, but the store may know its sources."""
    record = read_provenance(folder) | ({"id": stored.id} if stored else {})
    if stored and not record["sources"] and (download := own_versions(stored).get("download")):
        read = (one for one in download.manifest.figures["sources"] if one["role"] == "train")
        sources = [{"name": one["name"], "kind": "real", "pairs": one["pairs"], "weight": 1} for one in read]
        return record | {"name": stored.manifest.name, "sources": sources}
    return record


def _whence(source: Source | None) -> dict[str, Any]:
    if source is None:
        return {}
    address = public_address(source.path) if source.scheme else None
    return {"address": address, "fingerprint": source.fingerprint, "licence": source.licence}
