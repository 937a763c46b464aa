"""Zip, tar, gz, bz2, xz and zst, known by their first bytes. A member's name never becomes a path on disk."""

import re
import shutil
import tarfile
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.names import ARCHIVES, FileName, Wanted, may_hold_pairs
from hanying.pipeline.sources.readers.document import DamagedError, Document, opener_of

if TYPE_CHECKING:
    from hanying.pipeline.config.data import ReadOptions
    from hanying.pipeline.sources.fetching.located import LocatedFile

DECOMPRESSORS = {rb"\x1f\x8b": "gzip", rb"BZh\d": "bz2", rb"\xfd7zXZ": "lzma", rb"\x28\xb5\x2f\xfd": "compression.zstd"}
MOST_LAYERS = 5
MOST_MEMBERS = 100_000
MOST_EXPANSION = 200  # text shrinks about 4 times
ALWAYS_ALLOWED_BYTES = 2**28


def most_unpacked_bytes(packed_bytes: int) -> int:
    return max(ALWAYS_ALLOWED_BYTES, MOST_EXPANSION * packed_bytes)


class Unpacker:
    """Lists the documents in one file. They can be read until `cleanup` closes."""

    def __init__(self, scratch: Path, cleanup: ExitStack, wanted: Wanted = may_hold_pairs) -> None:
        self.scratch, self.cleanup, self.wanted = scratch, cleanup, wanted
        self.members = self.unpacked_bytes = 0

    def documents(self, file: LocatedFile, options: ReadOptions) -> Iterator[Document]:
        most_bytes = most_unpacked_bytes(file.path.stat().st_size)
        return self.unpack(Document(file.name, opener_of(file.path), options, file.standing, most_bytes))

    def unpack(self, document: Document, layer: int = 0) -> Iterator[Document]:
        if layer > MOST_LAYERS:
            raise HanyingError(f"{document} lies more than {MOST_LAYERS} archives deep. Unpack it first.")
        head = document.head
        if module := next((module for magic, module in DECOMPRESSORS.items() if re.match(magic, head)), None):
            inner = [replace(document, opener=partial(_decompressed, document, module))]
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            inner = self._zip_members(document)
        elif head[257:262] == b"ustar":
            inner = self._tar_members(document)
        elif any(suffix in FileName(document.name).suffixes for suffix in ARCHIVES):
            raise DamagedError(document.name, "it does not start as an archive does")
        else:
            inner = [document]
        for member in sorted(inner, key=lambda member: member.name):
            yield from [member] if member is document else self.unpack(member, layer + 1)

    def _zip_members(self, document: Document) -> list[Document]:
        try:
            archive = zipfile.ZipFile(self.cleanup.enter_context(document.opener()))
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise DamagedError(document.name, "its list of files is missing") from error
        for entry in archive.infolist():
            self._count(document, entry.file_size)
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # a workbook, or another office file
            return [document]
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        return [
            _member(document, entry.filename, partial(_zip_entry, document, archive, entry))
            for entry in entries
            if self.wanted(entry.filename) or len(entries) == 1
        ]

    def _tar_members(self, document: Document) -> list[Document]:
        """A tar file can only be read from start to end, so its members are set aside under names of our own."""
        members = []
        with document.open() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            for entry in archive:
                self._count(document, entry.size)
                if entry.isfile() and self.wanted(entry.name) and (content := archive.extractfile(entry)):
                    copy = self.scratch / uuid.uuid4().hex
                    with copy.open("wb") as file:
                        shutil.copyfileobj(content, file, 2**20)
                    members.append(_member(document, entry.name, opener_of(copy)))
            # tarfile takes a missing header for the end, and stops short of a compressed stream's checksum.
            stream.read(2**20)
            if stream.tell() < archive.offset + tarfile.BLOCKSIZE:
                raise DamagedError(document.name, "its end marker is missing")
        return members

    def _count(self, document: Document, size: int) -> None:
        self.members += 1
        self.unpacked_bytes += size
        document.check_size(self.unpacked_bytes)
        if self.members > MOST_MEMBERS:
            raise HanyingError(f"{document} holds more than {MOST_MEMBERS:,} files. Unpack it first.")


def _member(archive: Document, name: str, opener: Callable[[], Any]) -> Document:
    return replace(archive, name=f"{archive.name}/{name.removeprefix('./')}", opener=opener, standing="found")


@contextmanager
def _decompressed(document: Document, module: str) -> Iterator[IO[bytes]]:
    with document.opener() as packed, import_module(module).open(packed) as stream:
        yield stream


def _zip_entry(document: Document, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(entry)
    except RuntimeError as error:
        raise HanyingError(f"{document} has a password, or an unusual compression. Unpack it first.") from error
    except (zipfile.BadZipFile, OSError, ValueError) as error:
        raise DamagedError(document.name, error) from error
