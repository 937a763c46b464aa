"""Removing old versions, and what interrupted stages left behind."""

import shutil
import uuid
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store.artifact import Artifact
from hanying.pipeline.store.claims import claims_lock, is_held, live_claims
from hanying.pipeline.store.folders import RESUMED, Store
from hanying.pipeline.store.lineage import built_from, direction_of, lineage, readable
from hanying.pipeline.store.names import all_promoted, predecessors
from hanying.pipeline.system.files import files_under

TRASH = "trash"


@dataclass(frozen=True)
class Garbage:
    path: Path
    size: int
    name: str | None  # of the config that built it; an unfinished folder has none


def collect_garbage(
    store: Store, keep: int, delete: bool = False, name: str | None = None, spare: Iterable[Artifact] = ()
) -> list[Garbage]:
    """All but the newest `keep` versions of each name, stage and direction, less whatever is still needed.

    With `name`, only that name's versions count as garbage.
    """
    with claims_lock(store):  # so no run can take up a version between the choice and its removal
        listed, versions = store.versions(), readable(store)
        if damaged := set(listed) - set(versions):
            raise HanyingError(f"gc cannot tell what {damaged.pop().path} needs. See `hanying verify`.")
        unfinished = list(store.root.glob("*/*.partial"))
        running = [folder for folder in unfinished if is_held(store.key_lock(folder.parent.name, folder.name))]
        roots = [*spare, *_newest(versions, keep), *_promoted(store, keep), *_in_use(store, versions, running)]
        roots += [version for version in versions if name not in (None, version.manifest.name)]
        needed = set(lineage(*roots))
        garbage = [
            Garbage(version.path, _size(version.path), version.manifest.name)
            for version in sorted(versions, key=lambda version: version.manifest.created)
            if version not in needed
        ]
        if name is None:
            garbage += [Garbage(folder, _size(folder), None) for folder in _abandoned(unfinished, running, keep)]
        if delete:
            garbage = [item for item in garbage if _move_to_trash(store, item.path)]
    if delete:
        for folder in store.root.glob(f"{TRASH}/*"):
            shutil.rmtree(folder, ignore_errors=True)
    return garbage


def _newest(versions: list[Artifact], keep: int) -> list[Artifact]:
    groups = defaultdict(list)
    for version in sorted(versions, key=lambda version: version.manifest.created, reverse=True):
        groups[version.manifest.name, version.stage, direction_of(version)].append(version)
    return [version for group in groups.values() for version in group[:keep]]


def _promoted(store: Store, keep: int) -> list[Artifact]:
    """The promoted models and the last `keep` before each, with their latest evaluations and exports."""
    lines = ([model, *predecessors(store, *name)[:keep]] for name, model in all_promoted(store).items())
    models = [model for line in lines for model in line]
    latest = (built_from(store, model, stage)[-1:] for model in models for stage in ("evaluate", "export"))
    return models + [version for versions in latest for version in versions]


def _in_use(store: Store, versions: list[Artifact], running: list[Path]) -> list[Artifact]:
    claims, keys = live_claims(store), tuple(folder.stem for folder in running)
    return [one for one in versions if one.id.startswith(keys) or any(claim.holds(one) for claim in claims)]


def _abandoned(unfinished: list[Path], running: list[Path], keep: int) -> list[Path]:
    """The newest that a run can resume stay."""
    idle = sorted((one for one in unfinished if one not in running and one.is_dir()), key=_last_write, reverse=True)
    kept = [one for stage in RESUMED for one in [one for one in idle if one.parent.name == stage][:keep]]
    return [folder for folder in idle if folder not in kept]


def _last_write(folder: Path) -> float:
    return max(path.stat().st_mtime for path in [folder, *folder.glob("*")])


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in files_under(folder).values())


def _move_to_trash(store: Store, folder: Path) -> bool:
    """One rename, so that a deletion cut short leaves nothing that looks like a version."""
    (store.root / TRASH).mkdir(exist_ok=True)
    with suppress(TimeoutError), store.key_lock(folder.parent.name, folder.name).acquire(blocking=False):
        folder.rename(store.root / TRASH / uuid.uuid4().hex)
        return True
    return False
