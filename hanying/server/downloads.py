"""Translated files, kept in memory for a while under names that nobody can guess."""

import secrets
import time
from typing import NamedTuple

SECONDS_KEPT = 30 * 60
MOST_BYTES = 200_000_000  # beyond it, the oldest go early


class Download(NamedTuple):
    name: str
    content: bytes
    expires: float


class Downloads:
    def __init__(self) -> None:
        self.by_key: dict[str, Download] = {}

    def add(self, name: str, content: bytes) -> str:
        size = len(content) + sum(len(download.content) for download in self.by_key.values())
        for key, download in list(self.by_key.items()):
            if size > MOST_BYTES or download.expires < time.monotonic():
                size -= len(self.by_key.pop(key).content)
        key = f"{secrets.token_urlsafe(18)}.{name}"
        self.by_key[key] = Download(name, content, time.monotonic() + SECONDS_KEPT)
        return key

    def get(self, key: str) -> Download | None:
        download = self.by_key.get(key)
        return download if download and download.expires > time.monotonic() else None
