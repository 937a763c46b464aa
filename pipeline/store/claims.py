"""Runs in progress. Each holds a file lock in its config's name, and lists the versions that it depends on."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store.artifact import Artifact
from hanying.pipeline.store.folders import Store, takes
from hanying.pipeline.system.files import read_json, write_json

if TYPE_CHECKING:
    from filelock import BaseFileLock


class NameBusyError(HanyingError):
    """Another run of the same name and direction is in progress."""


@dataclass
class Claim:
    store: Store
    label: str
    name: str
    lang: str
    ids: list[str] = field(default_factory=list)

    def use(self, *artifacts: Artifact) -> None:
        """Keep these from gc until the run ends."""
        with claims_lock(self.store):
            if gone := [artifact.path for artifact in artifacts if not artifact.path.is_dir()]:
                raise HanyingError(f"{gone[0]} was deleted just now. Run again to rebuild it.")
            self.ids += [artifact.id for artifact in artifacts]
            self.write()

    def write(self) -> None:
        fields = {"name": self.name, "lang": self.lang, "ids": self.ids}
        write_json(self.store.root / "locks" / f"{self.label}.json", fields)


def claims_lock(store: Store) -> BaseFileLock:
    """Held for a moment by whoever reads or changes the claims."""
    return store.lock("claims")


@contextmanager
def claim_name(store: Store, name: str, lang: str, alone: bool = False) -> Iterator[Claim]:
    """Runs by hand may share a name, as a sweep does. A run that must be `alone` gives way to any other."""
    claim = Claim(store, f"run-{uuid.uuid4().hex}", name, lang)
    lock = store.lock(claim.label)
    with claims_lock(store):
        others = live_claims(store)
        if alone and any((other.name, other.lang) == (name, lang) for other in others):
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
