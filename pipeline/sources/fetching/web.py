"""One HTTP download: conditional, resumed where it broke off, and retried."""

import logging
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from email.message import Message
from http.client import responses
from pathlib import Path

import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from hanying.pipeline import __version__
from hanying.pipeline.config.credentials import public_address, with_credentials
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.system.progress import format_duration, report_progress

log = logging.getLogger(__name__)

# Some corpus sites refuse the names of HTTP libraries. Ranges count the bytes as sent, so those must not be recoded.
HEADERS = {"User-Agent": f"Mozilla/5.0 (compatible; hanying/{__version__})", "Accept-Encoding": "identity"}
TIMEOUTS = (10, 60)  # seconds to connect, and of silence
PAUSES = (0.5, 1, 2, 4)  # seconds before each retry; they start over while the download advances
LONG_PAUSES = (5, 60, 300)  # and then these, if nobody is waiting for the message
LONGEST_WAIT = 600  # a server that asks for more is given up on
MOST_ATTEMPTS = 100
PASSING_STATUSES = {408, 416, 425, 429}  # and every fault of the server's
MOST_BYTES = 2**37

unattended = ContextVar("unattended", default=False)


class DownloadError(HanyingError):
    def __init__(self, message: str, may_pass: bool = False, wait: float = 0) -> None:
        super().__init__(message)
        self.may_pass, self.wait = may_pass, wait


@dataclass(frozen=True)
class Version:
    """What the server says about the file."""

    etag: str | None = None
    modified: str | None = None
    file_name: str | None = None


def download_to(
    part: Path, url: str, known: Version | None = None, headers: dict[str, str] | None = None
) -> Version | None:
    """Fill `part` with the file at `url`, going on from what it holds. None means that `known` is still current."""
    return retried(
        lambda: _attempt(part, url, known, headers or {}), lambda: part.stat().st_size if part.exists() else 0
    )


def retried[T](attempt: Callable[[], T], progress: Callable[[], int] = lambda: 0) -> T:
    """Try again after each fault that may pass, and no sooner than the server asks."""
    pauses = PAUSES + LONG_PAUSES * unattended.get()
    attempts = failures = furthest = 0
    while True:
        try:
            return attempt()
        except DownloadError as error:
            size = progress()
            attempts, failures, furthest = attempts + 1, 0 if size > furthest else failures, max(furthest, size)
            if not error.may_pass or failures == len(pauses) or attempts == MOST_ATTEMPTS or error.wait > LONGEST_WAIT:
                raise
            log.info("%s Trying again in %s.", error, format_duration(pause := max(pauses[failures], error.wait)))
            time.sleep(pause)
            failures += 1


def _attempt(part: Path, url: str, known: Version | None, extra_headers: dict[str, str]) -> Version | None:
    begun = part.with_suffix(".json")  # the version that the part is the start of
    validator = read_json(begun) if begun.exists() and part.exists() else None
    start = part.stat().st_size if validator else 0
    headers = {**HEADERS, **extra_headers}
    if start:
        headers |= {"Range": f"bytes={start}-", "If-Range": str(validator)}
    elif known and known.etag:
        headers["If-None-Match"] = known.etag
    elif known and known.modified:
        headers["If-Modified-Since"] = known.modified
    try:
        with requests.get(with_credentials(url), headers=headers, stream=True, timeout=TIMEOUTS) as response:
            if response.status_code == 304 and known:
                return None
            version = _version_of(response)
            resumed = response.status_code == 206
            span = re.fullmatch(rf"bytes {start}-\d+/(\d+)", response.headers.get("Content-Range", ""))
            if response.status_code == 416 or (resumed and (not span or _validator(version) != validator)):
                part.unlink(missing_ok=True)
                raise _failure(url, "the server could not go on from where it broke off", may_pass=True)
            if response.status_code not in (200, 206):
                raise refusal(url, response.status_code, response.headers)
            if not resumed:
                part.write_bytes(b"")
                write_json(begun, None if "Content-Encoding" in response.headers else _validator(version))
            length = response.headers.get("Content-Length", "")
            total = int(span[1]) if resumed and span else int(length) if length.isdecimal() else 0
            _receive(response, part, url, total)
            return version
    except requests.RequestException as error:  # its own text quotes the address, secrets and all
        raise _failure(url, *_explain(error)) from None


def _receive(response: requests.Response, part: Path, url: str, total: int) -> None:
    task = f"fetching {public_address(url).rpartition('/')[2]}"
    reported = time.monotonic()
    with part.open("ab") as file:
        for chunk in response.iter_content(2**16) if total <= MOST_BYTES else ():
            file.write(chunk)
            if file.tell() > MOST_BYTES:
                break
            if time.monotonic() - reported > 0.5:
                report_progress(task, min(file.tell() / total, 0.99) if total else 0, f"{file.tell() / 1e6:,.0f} MB")
                reported = time.monotonic()
        size = file.tell()
    report_progress(task, 1)
    if max(size, total) > MOST_BYTES:
        part.unlink()
        raise _failure(url, f"it is over the limit of {MOST_BYTES // 2**30} GiB")
    if size < total and "Content-Encoding" not in response.headers:
        raise _failure(url, "the connection broke before the whole file had come", may_pass=True)


def _version_of(response: requests.Response) -> Version:
    disposition = Message()
    disposition["Content-Disposition"] = response.headers.get("Content-Disposition", "")
    return Version(response.headers.get("ETag"), response.headers.get("Last-Modified"), disposition.get_filename())


def _validator(version: Version) -> str | None:
    """Only a strong ETag or a date can guard a range."""
    return version.etag if version.etag and not version.etag.startswith("W/") else version.modified


def _explain(error: requests.RequestException) -> tuple[str, bool]:
    if isinstance(error, requests.exceptions.SSLError):
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        return "its certificate could not be verified" if untrusted else "the secure connection broke", not untrusted
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the connection broke before the whole file had come", True
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server is unreachable or does not answer", True
    return f"the address or the reply is not valid ({type(error).__name__})", False


def refusal(url: str, status: int, headers: Mapping[str, str]) -> DownloadError:
    cure = "; check the credentials" if status in (401, 403) else ""
    error = _failure(
        url, f"HTTP {status} {responses.get(status, '')}{cure}", status in PASSING_STATUSES or status >= 500
    )
    with suppress(InvalidHeader):
        error.wait = Retry().parse_retry_after(headers.get("Retry-After", "0"))
    return error


def _failure(url: str, cause: str, may_pass: bool = False) -> DownloadError:
    return DownloadError(f"Cannot download {public_address(url)}: {cause}.", may_pass)
