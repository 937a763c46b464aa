"""Checking every stored file against its manifest."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store.artifact import MANIFEST, Artifact
from hanying.pipeline.store.folders import ID_PATTERN, Store
from hanying.pipeline.store.names import read_record
from hanying.pipeline.system.files import digest_file, files_under
from hanying.pipeline.system.progress import report_progress

LEFT_BY_FILE_MANAGERS = {".DS_Store", "Thumbs.db", "desktop.ini"}


def verify_store(store: Store) -> dict[Artifact, list[str]]:
    """Every version, with what is wrong with it."""
    versions = [Artifact(folder) for folder in sorted(store.root.glob("*/*")) if ID_PATTERN.fullmatch(folder.name)]
    found: dict[Artifact, list[str]] = {}
    with ThreadPoolExecutor(4) as pool:
        for version, problems in zip(versions, pool.map(damage_in, versions), strict=True):
            found[version] = problems
            report_progress("verify", len(found) / len(versions))
    return found


def damaged_records(store: Store) -> list[Path]:
    """The files of names and decisions that cannot be read."""
    kinds = {"names/*.*.json": ["id"], "names/default.json": ["name", "lang"], "names/given/*.json": ["name"]}
    damaged = []
    for pattern, keys in (kinds | {"decisions/*/*.json": ["won", "reason"]}).items():
        for path in sorted(store.root.glob(pattern)):
            try:
                read_record(path, *keys)
            except HanyingError:
                damaged.append(path)
    return damaged


def damage_in(version: Artifact) -> list[str]:
    try:
        return list(_problems(version))
    except HanyingError:
        return [f"{MANIFEST} is missing, damaged or from a newer Hanying"]
    except OSError as error:
        return [f"{error.filename} cannot be read: {error.strerror}"]


def _problems(version: Artifact) -> Iterator[str]:
    manifest, files = version.manifest, files_under(version.path)
    if (manifest.stage, manifest.id) != (version.stage, version.id):
        yield f"{MANIFEST} describes {manifest.stage}/{manifest.id}"
    for name, entry in manifest.files.items():
        if name not in files:
            yield f"{name} is missing"
        elif files[name].stat().st_size != entry["size"] or digest_file(files[name]) != entry["sha256"]:
            yield f"{name} has changed"
    for name in sorted(files.keys() - manifest.files.keys() - {MANIFEST}):
        if Path(name).name not in LEFT_BY_FILE_MANAGERS:
            yield f"{name} is not in the manifest"
