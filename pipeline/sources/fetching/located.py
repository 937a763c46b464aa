"""What every kind of source comes down to: files on this machine."""

from dataclasses import dataclass, field
from pathlib import Path

from hanying.pipeline.sources.names import Standing


@dataclass(frozen=True)
class LocatedFile:
    path: Path
    name: str  # its own path or public address, which may show its format and language
    sha256: str
    standing: Standing = "named"
    is_copy: bool = False  # of a remote file, in the store's cache


@dataclass(frozen=True)
class Located:
    title: str
    origin: str  # free of credentials
    files: tuple[LocatedFile, ...]
    held_out: dict[str, Located] = field(default_factory=dict)  # the splits that it brings along, by role
