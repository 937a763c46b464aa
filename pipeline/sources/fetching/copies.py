"""Copies of remote files, under `<store>/cache/`. A copy is named by its digest, and never changes."""

import logging
import re
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from hanying.pipeline.config.credentials import identity, public_address
from hanying.pipeline.errors import HanyingError, NotFetchedError, writing_to
from hanying.pipeline.sources.fetching.located import LocatedFile
from hanying.pipeline.sources.fetching.web import DownloadError, Version, download_to
from hanying.pipeline.sources.names import FileName
from hanying.pipeline.store import Store
from hanying.pipeline.system.files import digest_file, digest_value, read_json, rename_durably, write_json

log = logging.getLogger(__name__)

WORTH_RESUMING_BYTES = 2**24  # a smaller part is not kept for the next run
WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<(\?xml|!--)[^>]*>\s*)*<(!doctype html|html|head|body)[\s>]", re.IGNORECASE)


def fetch_url(
    url: str,
    store: Store,
    offline: bool,
    sha256: str | None = None,
    immutable: bool = False,
    headers: dict[str, str] | None = None,
) -> LocatedFile:
    """The file at `url`, fetched again only if it has changed. After a fault that may pass, the last copy."""
    folder = store.root / "cache" / "downloads" / identity(url)[:16]
    sha256 = sha256 and sha256.lower()
    record = _record_in(folder, sha256)
    if not record or not (offline or immutable or sha256):
        if offline:
            raise NotFetchedError(f"{public_address(url)} has not been fetched yet")
        with writing_to(folder), store.building("fetch", folder.name):
            record = _refresh(url, folder, sha256, headers)
    name = unquote(public_address(url))
    if not FileName(name).suffixes and (offered := record["version"]["file_name"]):
        name = f"{name}/{offered.rpartition('/')[2]}"
    return LocatedFile(folder / record["sha256"], name, record["sha256"], is_copy=True)


def remembered(question: list[Any], ask: Callable[[], Any], store: Store, offline: bool) -> Any:
    """What an index says today; offline or if it is unreachable, what it last said. `question[0]` names the source."""
    file = store.root / "cache" / "answers" / f"{digest_value(question)[:16]}.json"
    if not offline:
        try:
            write_json(file, ask())
        except DownloadError as error:
            if not (error.may_pass and file.exists()):
                raise
            log.warning("%s Using the copy of %s that was fetched before.", error, question[0])
    try:
        return read_json(file)
    except FileNotFoundError, ValueError:
        raise NotFetchedError(f"{question[0]} has not been fetched yet") from None


def _record_in(folder: Path, sha256: str | None) -> dict[str, Any] | None:
    try:
        record = read_json(folder / "copy.json")
    except OSError, ValueError:
        return None
    return record if (folder / record["sha256"]).exists() and sha256 in (None, record["sha256"]) else None


def _refresh(url: str, folder: Path, sha256: str | None, headers: dict[str, str] | None) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    record, part = _record_in(folder, sha256), folder / "download.part"
    try:
        version = download_to(part, url, Version(**record["version"]) if record else None, headers)
        if version is None:
            assert record
            return record
        digest = _checked_digest(part, public_address(url), sha256)
    except DownloadError as error:
        if part.exists() and part.stat().st_size < WORTH_RESUMING_BYTES:
            part.unlink()
        if not (error.may_pass and record):
            raise
        log.warning("%s Using the copy that was fetched before.", error)
        return record
    finally:
        if not part.exists():
            part.with_suffix(".json").unlink(missing_ok=True)
    if not (folder / digest).exists():
        rename_durably(part, folder / digest)
    fresh = {"origin": public_address(url), "sha256": digest, "version": asdict(version)}
    write_json(folder / "copy.json", fresh)
    for file in folder.iterdir():  # the copy before this one stays, since another run may be reading it
        if file.name not in ("copy.json", digest, record and record["sha256"]):
            file.unlink()
    return fresh


def _checked_digest(part: Path, address: str, sha256: str | None) -> str:
    with part.open("rb") as file:
        head = file.read(4096)
    digest = digest_file(part)
    error: HanyingError
    if WEB_PAGE.match(head):
        error = DownloadError(f"{address} gave a web page (HTML), not a corpus. Is it a direct link to the file?")
    elif not head or (address.lower().endswith(".zip") and not zipfile.is_zipfile(part)):
        error = DownloadError(f"{address} gave a file that is empty, cut short or not what its name says.")
    elif sha256 and digest != sha256:
        error = HanyingError(f"{address} has the sha256 {digest}, but the config asks for {sha256}.")
    else:
        return digest
    part.unlink()
    raise error
