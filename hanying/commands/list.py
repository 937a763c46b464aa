"""`hanying list`: the promoted models, and every version in the store."""

import argparse
import json
import logging
from typing import Any

from hanying.commands.tables import format_size, format_time, print_table
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import direction_of, readable
from hanying.pipeline.store.names import all_promoted, default_name

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", nargs="?", choices=STAGES, metavar="STAGE", help="list only this stage's versions")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    store = Store.default()
    stages = [args.stage] if args.stage else STAGES
    versions = [v for stage in stages for v in sorted(readable(store, stage), key=lambda v: v.manifest.created)]
    if damaged := sum(len(store.versions(stage)) for stage in stages) - len(versions):
        log.warning("%d more cannot be read; `hanying verify` names them", damaged)
    models = [
        {"name": name, "lang": lang, "id": model.id, "default": (name, lang) == default_name(store)}
        for (name, lang), model in all_promoted(store).items()
    ]
    rows = [_describe(version) for version in versions]
    if args.json:
        print(json.dumps({"models": models, "artifacts": rows}, ensure_ascii=False))
    elif not rows:
        print(f"{store.root} has no such artifacts yet. `hanying run` builds them.")
    else:
        marked = [(m["name"], m["lang"], m["id"], "default" if m["default"] else "") for m in models]
        print_table("Promoted models", marked)
        shown = [row | {"created": format_time(row["created"]), "size": format_size(row["size"])} for row in rows]
        print_table(f"Artifacts in {store.root}", [list(row.values()) for row in shown])


def _describe(version: Artifact) -> dict[str, Any]:
    manifest = version.manifest
    return {
        "stage": version.stage,
        "id": version.id,
        "name": manifest.name,
        "lang": direction_of(version),
        "created": manifest.created,
        "size": sum(entry["size"] for entry in manifest.files.values()),
        "note": _headline(version),
    }


def _headline(version: Artifact) -> str:
    figures = version.manifest.figures
    match version.stage:
        case "download":
            return f"{sum(source['pairs'] for source in figures['sources']):,} pairs"
        case "clean":
            return f"{figures['train']:,} training pairs, {figures['rejected']:,} rejected"
        case "synthesise":
            return f"{figures['pairs']:,} pairs: {', '.join(dict.fromkeys(one['kind'] for one in figures['sources']))}"
        case "train":
            return f"{figures['steps']:,} steps, validation BLEU {figures['valid_bleu']:.1f}"
        case "evaluate":
            scores = ", ".join(f"{name} BLEU {score['bleu']:.1f}" for name, score in figures["scores"].items())
            return f"{scores}, of {version.manifest.inputs['train']}"
        case "export":
            return f"of {version.manifest.inputs['train']}"
    return ""
