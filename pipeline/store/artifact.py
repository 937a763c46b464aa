"""One published version of a stage's output, and the manifest that describes it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.files import changed_files, digest_value, files_under, read_json

MANIFEST = "manifest.json"
FORMAT_VERSION = 1

Figures = dict[str, Any]


class FileEntry(TypedDict):
    size: int
    sha256: str


@dataclass(frozen=True)
class Manifest:
    format_version: int
    stage: str
    id: str
    key: str
    name: str  # of the config that built it
    created: str
    seconds: float
    revision: int
    settings: dict[str, Any]  # by dotted name, as they entered the key
    reads: dict[str, str]  # the digests that entered the key, such as "clean/train"
    inputs: dict[str, str]  # slot to id, or to `stage/id` if the slot is not named after that stage
    figures: Figures
    files: dict[str, FileEntry]
    versions: dict[str, str]
    hardware: dict[str, Any]


@dataclass(frozen=True)
class Artifact:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def stage(self) -> str:
        return self.path.parent.name

    @property
    def attempt(self) -> int:
        return int(self.id.rpartition("-")[2])

    @cached_property
    def manifest(self) -> Manifest:
        try:
            fields = read_json(self.path / MANIFEST)
            if fields["format_version"] > FORMAT_VERSION:
                raise HanyingError(f"{self.path} was written by a newer Hanying. Upgrade to open it.")
            return Manifest(**fields)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise HanyingError(f"{self.path / MANIFEST} is damaged. Delete its folder to rebuild it.") from error

    @cached_property
    def inputs(self) -> dict[str, Artifact]:
        """By slot, whether or not they are still stored."""
        ids = dict(self.manifest.inputs)
        if parent := self.manifest.figures.get("parent"):  # where 0.1.0 recorded it
            ids["parent"] = f"train/{parent}"
        root = self.path.parents[1]
        return {slot: Artifact(root / (one if "/" in one else f"{slot}/{one}")) for slot, one in ids.items()}

    @cached_property
    def is_readable(self) -> bool:
        """False if it was deleted, or its manifest is damaged. `verify` tells which."""
        try:
            return bool(self.manifest)
        except HanyingError:
            return False

    @classmethod
    def around(cls, folder: Path) -> Artifact | None:
        """The version that a model's folder lies in, in whichever store."""
        return cls(folder.parent) if (folder.parent / MANIFEST).is_file() and cls(folder.parent).is_readable else None

    def digest(self, part: str) -> str:
        """The content digest of one file or folder inside the artifact; "." is all of it."""
        return digest_value(self._digests(part))

    def check(self, *parts: str) -> None:
        """Refuse to go on if these parts are not as they were published."""
        digests = {name: digest for part in parts for name, digest in self._digests(part).items()}
        self._refuse(changed_files(self.path, digests))

    def json_if_any(self, name: str) -> Any:
        """For a file that earlier revisions of a stage did not write."""
        return read_json(self.path / name) if name in self.manifest.files else None

    def check_sizes(self) -> None:
        """The quick form, for a version that is only reported as cached."""
        sizes = {name: path.stat().st_size for name, path in files_under(self.path).items()}
        self._refuse([name for name, entry in self.manifest.files.items() if sizes.get(name) != entry["size"]])

    def _refuse(self, damaged: list[str]) -> None:
        if damaged:
            raise HanyingError(
                f"{self.path / damaged[0]} is missing or damaged. Restore it from a backup, or delete {self.path} "
                "and run again to rebuild it. `hanying verify` checks the whole store."
            )

    def _digests(self, part: str) -> dict[str, str]:
        return {name: entry["sha256"] for name, entry in self.manifest.files.items() if Path(name).is_relative_to(part)}
