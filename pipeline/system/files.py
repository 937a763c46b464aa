"""Digests, JSON files, and writes that survive a crash."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any


def digest_value(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_files(paths: Iterable[Path]) -> list[str]:
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(digest_file, paths))


def files_under(folder: Path) -> dict[str, Path]:
    """Every file below `folder`, by its relative name, in order."""
    return dict(sorted((path.relative_to(folder).as_posix(), path) for path in folder.rglob("*") if path.is_file()))


def digest_path(path: Path) -> str:
    if path.is_dir():
        return digest_value({name: digest_file(file) for name, file in files_under(path).items()})
    return digest_file(path)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_json_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write_json(path: Path, value: Any) -> None:
    """Replace `path` in one step: a reader sees the old value or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    draft.write_bytes(json.dumps(value, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n")
    rename_durably(draft, path)


def rename_durably(draft: Path, final: Path) -> None:
    """Flush a file or a folder to disk, then give it its final name."""
    for path in [*draft.rglob("*"), draft]:
        flush(path)
    draft.replace(final)
    flush(final.parent)


def flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def changed_files(folder: Path, digests: dict[str, str]) -> list[str]:
    """The names in `digests` whose file is missing, or has another digest."""
    present = [name for name in digests if (folder / name).is_file()]
    found = dict(zip(present, digest_files(folder / name for name in present), strict=True))
    return [name for name, digest in digests.items() if found.get(name) != digest]
