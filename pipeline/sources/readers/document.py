"""One file to be read, wherever it lies, and the ways in which reading it can fail."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.names import Standing

if TYPE_CHECKING:
    from hanying.pipeline.config.data import ReadOptions

DAMAGE: tuple[type[Exception], ...] = (
    EOFError,
    OSError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)
with suppress(ImportError):  # an optional part of Python
    from compression.zstd import ZstdError

    DAMAGE += (ZstdError,)

HEAD_BYTES = 2**18
CHUNK_BYTES = 2**22
MOST_BYTES = 2**38
SEPARATORS = b"\n\r\t,;|<[{="
BYTES_FOR_A_SEPARATOR = 32  # of what may be unpacked


class NoPairsError(HanyingError):
    """The file is sound, but it is no Chinese-English corpus. In a folder or an archive, it is passed over."""


class DamagedError(HanyingError):
    def __init__(self, label: str, cause: object) -> None:
        super().__init__(f"{label} is damaged or cut short ({cause}). Get a fresh copy of it.")
        self.label = label

    def __reduce__(self) -> tuple[type[HanyingError], tuple[str]]:
        return HanyingError, (str(self),)


@dataclass(frozen=True, eq=False)
class Document:
    name: str  # a path, which for an archive's member starts with the archive's
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    options: ReadOptions | None = None
    standing: Standing = "named"
    most_bytes: int = MOST_BYTES

    def __str__(self) -> str:
        return self.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.opener() as stream:
            try:
                yield stream
            except DAMAGE as error:
                if getattr(error, "errno", None):  # the disk's fault, not the file's
                    raise
                raise DamagedError(self.name, error) from error

    @property
    def head(self) -> bytes:
        return _head_of(self)

    def chunks(self) -> Iterator[bytes]:
        size = separators = 0
        most_separators = self.most_bytes // BYTES_FOR_A_SEPARATOR
        with self.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                size += len(chunk)
                self.check_size(size)
                # Each empty row or element costs far more than its bytes. Only a packed file can get this large.
                if 2 * size > most_separators:
                    count = len(chunk) - len(chunk.translate(None, SEPARATORS))
                    separators += count if 5 * count > len(chunk) else 0
                if separators > most_separators:
                    raise HanyingError(
                        f"{self} unpacks to over {most_separators:,} rows, cells or elements with next to no text, "
                        "the limit for a file of its size. If it is a real corpus, unpack it first."
                    )
                yield chunk

    def check_size(self, size: int) -> None:
        if size > self.most_bytes:
            raise HanyingError(
                f"{self} unpacks to more than {self.most_bytes // 2**20:,} MiB, the limit for a file of its size. "
                "If it is a real corpus, unpack it first."
            )


def opener_of(path: Path) -> Callable[[], IO[bytes]]:
    return lambda: path.open("rb")


@lru_cache(maxsize=4)  # not kept on each document: a folder may have thousands
def _head_of(document: Document) -> bytes:
    with document.open() as stream:
        return stream.read(HEAD_BYTES)
