"""Runs and servers in progress. Each holds a file lock, and lists the versions that it depends on."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store.artifact import Artifact
from hanying.pipeline.store.folders import Store, now, takes
from hanying.pipeline.system.files import read_json, write_json

if TYPE_CHECKING:
    from filelock import BaseFileLock


class NameBusyError(HanyingError):
    """Another run of the same name and direction is in progress."""


@dataclass
class Claim:
    store: Store
    label: str
    name: str | None  # a server has none
    lang: str | None
    owner: str | None = None  # the Prefect run, which may come back in another process
    since: str = field(default_factory=now)
    ids: list[str] = field(default_factory=list)

    def use(self, *artifacts: Artifact) -> None:
        """Keep these from gc until the run ends."""
        with claims_lock(self.store):
            if gone := [artifact.path for artifact in artifacts if not artifact.path.is_dir()]:
                raise HanyingError(f"{gone[0]} was deleted just now. Run again to rebuild it.")
            self.ids += [artifact.id for artifact in artifacts]
            self.write()

    def holds(self, version: Artifact) -> bool:
        """A run also holds all that is published while it lasts, since its stages may publish in other processes."""
        return version.id in self.ids or (self.name is not None and version.manifest.created >= self.since)

    def write(self) -> None:
        fields = {name: value for name, value in vars(self).items() if name not in ("store", "label")}
        write_json(self.store.root / "locks" / f"{self.label}.json", fields)


def claims_lock(store: Store) -> BaseFileLock:
    """Held for a moment by whoever reads or changes the claims."""
    return store.lock("claims")


@contextmanager
def claim_name(store: Store, name: str | None, lang: str | None, alone_as: str | None = None) -> Iterator[Claim]:
    """Runs by hand may share a name, as a sweep does. One that must be alone says who it is, and gives way."""
    claim = Claim(store, f"run-{uuid.uuid4().hex}", name, lang, alone_as)
    lock = store.lock(claim.label)
    with claims_lock(store):
        owners = {other.owner for other in live_claims(store) if (other.name, other.lang) == (name, lang)}
        if alone_as and owners and alone_as not in owners:
            raise NameBusyError(f"Another run of {name} ({lang}) is still in progress.")
        lock.acquire()
        claim.write()
    try:
        yield claim
    finally:
        with claims_lock(store):
            lock.release()
            _forget(store, claim.label)


def live_claims(store: Store) -> list[Claim]:
    """The claims whose process is alive; the others are removed. The caller holds `claims_lock`."""
    claims = []
    for file in store.root.glob("locks/run-*.json"):
        if is_held(store.lock(file.stem)):
            claims.append(Claim(store, file.stem, **read_json(file)))
        else:
            _forget(store, file.stem)
    return claims


def is_held(lock: BaseFileLock) -> bool:
    if free := takes(lock):
        lock.release()
    return not free


def _forget(store: Store, label: str) -> None:
    for suffix in ("json", "lock"):
        (store.root / "locks" / f"{label}.{suffix}").unlink(missing_ok=True)
