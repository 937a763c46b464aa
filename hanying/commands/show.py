"""`hanying show`: what one version's manifest says."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from hanying.commands.tables import format_size, format_time, print_table
from hanying.pipeline.store import Store
from hanying.pipeline.store.names import all_promoted, find_version
from hanying.pipeline.system.progress import format_duration

MOST_FILES_SHOWN = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="an id or its start, or a name for its promoted model")
    parser.add_argument("--json", action="store_true", help="print the whole manifest")


def run(args: argparse.Namespace) -> None:
    store = Store.default()
    version = find_version(store, args.id)
    manifest = version.manifest
    if args.json:
        print(json.dumps({**asdict(manifest), "path": str(version.path)}, ensure_ascii=False))
        return
    facts = [
        ("path", version.path),
        ("built", f"{format_time(manifest.created)} for {manifest.name}, in {format_duration(manifest.seconds)}"),
        *(("promoted", f"{name} ({lang})") for (name, lang), model in all_promoted(store).items() if model == version),
        ("hardware", ", ".join(f"{key} {value}" for key, value in manifest.hardware.items())),
        ("software", ", ".join(f"{key} {value}" for key, value in manifest.versions.items())),
    ]
    print_table(f"{version.stage} {version.id}", facts)
    print_table(
        "Inputs", [(slot, one.id, "" if one.is_readable else "deleted") for slot, one in version.inputs.items()]
    )
    print_table("Settings", manifest.settings.items())
    print_table("Figures", _flatten(manifest.figures))
    files = [(name, format_size(entry["size"])) for name, entry in manifest.files.items()]
    more = [(f"and {len(files) - MOST_FILES_SHOWN} more", "")] if len(files) > MOST_FILES_SHOWN else []
    print_table("Files", files[:MOST_FILES_SHOWN] + more)


def _flatten(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(item, f"{name}.{key}".removeprefix("."))
    else:
        yield name, f"{value:.6g}" if isinstance(value, float) else value
