"""The download stage: every source's rows as Parquet shards, which no later edit of the source can change."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from hanying.pipeline.config.data import ROLE_NAMES, ROLES
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.corpora import Corpus, open_corpora
from hanying.pipeline.sources.fetching.fetch import FetchedData
from hanying.pipeline.sources.fetching.located import LocatedFile
from hanying.pipeline.sources.readers.document import DamagedError
from hanying.pipeline.store.artifact import Figures
from hanying.pipeline.store.pair_files import SOURCES, write_shard
from hanying.pipeline.system.files import digest_files, write_json
from hanying.pipeline.system.progress import report_progress

log = logging.getLogger(__name__)

SHARD_ROWS = 250_000
SHARD_BYTES = 128 * 2**20


def download(data: FetchedData, out: Path) -> Figures:
    files = [file for role in ROLES for source in getattr(data, role) for file in source.located.files]
    try:
        sources = _store_rows(data, out)
    except DamagedError as error:
        for file in files:
            if file.is_copy and error.label.startswith(file.name):
                file.path.unlink(missing_ok=True)  # so that the next run fetches it again
        raise
    _check_unchanged(files)
    return {"pairs": sum(source["pairs"] for source in sources), "sources": sources}


def _store_rows(data: FetchedData, out: Path) -> list[Figures]:
    sources: list[Figures] = []
    files = []
    with ExitStack() as cleanup:
        for corpus in _corpora(data, out, cleanup):
            role, origin = corpus.role, corpus.source.located.origin
            pairs = _write_shards(corpus.rows(), out / role, len(sources), corpus.name)
            use = "" if role == "train" else f" ({ROLE_NAMES[role]})"
            log.info("download: %s pairs from %s%s", f"{pairs:,}", origin, use)
            given = next((f"train.{number}" for number, one in enumerate(data.train) if one is corpus.source), None)
            files.append({"name": corpus.name, "given": given, "files": corpus.rows_by_file})
            whence = {"origin": origin, "sha256": corpus.source.content.removeprefix("sha256:")}
            sources.append({"index": len(sources), "name": corpus.name, "role": role, **whence, "pairs": pairs})
    write_json(out / SOURCES, files)
    return sources


def _corpora(data: FetchedData, scratch: Path, cleanup: ExitStack) -> Iterator[Corpus]:
    """A training folder's own validation and test files take those roles, unless the config names others."""
    training = cleanup.enter_context(open_corpora(data.train, "train", scratch))
    yield from training
    for role in ROLES[1:]:
        named = cleanup.enter_context(open_corpora(getattr(data, role), role, scratch))
        own = [one for corpus in training for one in corpus.held_out if one.role == role]
        for corpus in own:
            use = f"is left out, since data.{role} is set" if named else f"is {ROLE_NAMES[role]} data"
            log.info(
                "download: in %s, %s %s, and is not trained on", corpus.source.located.origin, corpus.file_names, use
            )
        yield from named or own


def _write_shards(batches: Iterable[pl.DataFrame], folder: Path, index: int, name: str) -> int:
    """Each shard is written while the next is read."""
    rows = 0
    writing: Future[None] | None = None
    with ThreadPoolExecutor(1) as writer:
        for number, shard in enumerate(_shards(batches)):
            if writing:
                writing.result()
            path = folder / f"{index:03d}-{number:05d}.parquet"
            writing = writer.submit(write_shard, shard, path)
            rows += len(shard)
            report_progress("download", 0, f"{rows:,} pairs read from {name}")
        if writing:
            writing.result()
    report_progress("download", 1)
    return rows


def _shards(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    rows = size = 0
    for batch in batches:
        while len(batch):
            part, batch = batch[: SHARD_ROWS - rows], batch[SHARD_ROWS - rows :]
            waiting.append(part)
            rows += len(part)
            size += sum(int(part[language].str.len_bytes().sum()) for language in ("zh", "en"))
            if rows == SHARD_ROWS or size >= SHARD_BYTES:
                yield pl.concat(waiting, how="diagonal")
                waiting, rows, size = [], 0, 0
    if waiting:
        yield pl.concat(waiting, how="diagonal")


def _check_unchanged(files: list[LocatedFile]) -> None:
    """The key holds the digests that were taken before the files were read."""
    for file, digest in zip(files, digest_files(file.path for file in files), strict=True):
        if digest != file.sha256:
            if file.is_copy:
                file.path.unlink()
            raise HanyingError(f"{file.name} changed while it was being read, so nothing was stored. Run again.")
