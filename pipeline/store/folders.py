"""Where versions live, how they are found, and how one gets published."""

import logging
import os
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hanying.pipeline.errors import NOT_IN_THE_LOCALE, HanyingError
from hanying.pipeline.store.artifact import FORMAT_VERSION, MANIFEST, Artifact, Manifest
from hanying.pipeline.store.provenance import library_versions
from hanying.pipeline.system.files import digest_files, files_under, rename_durably, write_json
from hanying.pipeline.system.hardware import usable_cores

if TYPE_CHECKING:
    from filelock import BaseFileLock

log = logging.getLogger(__name__)

RESUMED = ("synthesise", "train")  # the stages that go on from what an interrupted run left
KEY_PREFIX = 12
ID_PATTERN = re.compile(rf"[0-9a-f]{{{KEY_PREFIX}}}-\d+")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def takes(lock: BaseFileLock) -> bool:
    """Acquire it, unless that means waiting."""
    try:
        return bool(lock.acquire(blocking=False))
    except TimeoutError:
        return False


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def default(cls) -> Store:
        root = Path(os.environ.get("HANYING_ARTIFACTS") or "artifacts").expanduser().absolute()
        if re.search("[\udc80-\udcff]", str(root)):
            raise HanyingError(f"The path {root} {NOT_IN_THE_LOCALE}.")
        return cls(root)

    def versions(self, stage: str = "*", prefix: str = "") -> list[Artifact]:
        """Published versions whose id starts with `prefix`, in no particular order."""
        folders = (manifest.parent for manifest in self.root.glob(f"{stage}/{prefix}*/{MANIFEST}"))
        return [Artifact(folder) for folder in folders if ID_PATTERN.fullmatch(folder.name)]

    def current(self, stage: str, key: str) -> Artifact | None:
        """The highest attempt for `key`."""
        return max(self.versions(stage, key[:KEY_PREFIX]), key=lambda artifact: artifact.attempt, default=None)

    def find(self, reference: str) -> Artifact:
        """The version that an id, the start of an id, or `stage/id` stands for."""
        stage, _, prefix = reference.rstrip("/").rpartition("/")
        matches = [
            artifact
            for artifact in self.versions()
            if prefix and artifact.id.startswith(prefix) and Path(stage).name in ("", artifact.stage)
        ]
        matches = [artifact for artifact in matches if artifact.id == prefix] or matches
        if not matches:
            raise HanyingError(f"{self.root} has no artifact {reference}. `hanying list` shows what it has.")
        if len(matches) > 1:
            raise HanyingError(f"{reference} could be any of {', '.join(sorted(match.id for match in matches))}.")
        return matches[0]

    def lock(self, name: str) -> BaseFileLock:
        """A lock that the operating system frees when its process dies."""
        from filelock import FileLock  # slow to import, and readers never lock

        folder = self.root / "locks"
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / f"{name}.lock")

    def key_lock(self, stage: str, key: str) -> BaseFileLock:
        return self.lock(f"{stage}-{key[:KEY_PREFIX]}")

    @contextmanager
    def building(self, stage: str, key: str) -> Iterator[None]:
        """Be the only writer of `key`."""
        lock = self.key_lock(stage, key)
        if not takes(lock):
            log.info("%s: waiting for another run that is building the same thing", stage)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def partial(self, stage: str, key: str) -> Path:
        return self.root / stage / f"{key[:KEY_PREFIX]}.partial"

    def publish(self, stage: str, key: str, **description: Any) -> Artifact:
        """Turn the key's partial folder into its next attempt. The caller holds the key's lock."""
        partial = self.partial(stage, key)
        (partial / MANIFEST).unlink(missing_ok=True)
        latest, files = self.current(stage, key), files_under(partial)
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            stage=stage,
            id=f"{key[:KEY_PREFIX]}-{latest.attempt + 1 if latest else 1}",
            key=key,
            created=now(),
            files={
                name: {"size": path.stat().st_size, "sha256": digest}
                for (name, path), digest in zip(files.items(), digest_files(files.values()), strict=True)
            },
            versions=library_versions(),
            hardware={"system": platform.system(), "machine": platform.machine(), "cores": usable_cores()},
            **description,
        )
        write_json(partial / MANIFEST, asdict(manifest))
        final = partial.with_name(manifest.id)
        shutil.rmtree(final, ignore_errors=True)  # the remains of a half-deleted version, which has no manifest
        rename_durably(partial, final)
        return Artifact(final)
