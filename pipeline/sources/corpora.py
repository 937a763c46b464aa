"""From fetched sources to corpora: archives opened, aligned files matched, and each read as one stream of rows."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from posixpath import commonpath, relpath
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from pydantic import ValidationError

from hanying.pipeline.config.data import ROLES, DataConfig, Role
from hanying.pipeline.config.mistakes import explain
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.fetching.fetch import FetchedSource, fetch_sources
from hanying.pipeline.sources.fetching.splits import paths_within, roles_of
from hanying.pipeline.sources.names import FileName
from hanying.pipeline.sources.readers.aligned import read_aligned
from hanying.pipeline.sources.readers.archives import Unpacker
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.formats import reader_for
from hanying.pipeline.sources.readers.rows import Batches, has_text
from hanying.pipeline.sources.readers.sides import Side, by_language, match_by_name
from hanying.pipeline.store import Store
from hanying.pipeline.text.languages import LANGUAGE_NAMES, LANGUAGES

log = logging.getLogger(__name__)

MOST_NAMED = 5
TEXTS = pl.exclude("line", "problem")


@dataclass(frozen=True)
class Part:
    """One file of pairs, or one group of aligned files."""

    documents: list[Document]
    read: Callable[[], Batches]

    def __str__(self) -> str:
        return " and ".join(map(str, self.documents))


@dataclass
class Corpus:
    name: str
    source: FetchedSource
    role: Role
    parts: list[Part] = field(default_factory=list)
    passed_over: list[NoPairsError] = field(default_factory=list)
    held_out: list[Corpus] = field(default_factory=list)  # the validation and test files that lay among its own
    rows_by_file: Counter[str] = field(default_factory=Counter)  # so far, in reading order

    @property
    def file_names(self) -> str:
        """For a message."""
        names = paths_within(self.source.located.files, [one.name for part in self.parts for one in part.documents])
        return ", ".join([*names[:MOST_NAMED], *["..."] * (len(names) > MOST_NAMED)])

    def rows(self) -> Batches:
        """Its rows up to the source's limit. Rows that are wholly blank are not pairs."""
        wanted, has_pairs = self.source.limit, False
        folder = commonpath(PurePosixPath(file.name).parent for file in self.source.located.files)
        for part, batch in self._all_rows():
            batch = batch[:wanted]
            self.rows_by_file[" and ".join(relpath(one.name, folder) for one in part.documents)] += len(batch)
            has_pairs = has_pairs or batch.select(is_whole().any()).item()
            yield batch
            if wanted is not None and (wanted := wanted - len(batch)) == 0:
                break
        if not has_pairs:
            raise next(iter(self.passed_over), HanyingError(f"{self.source.located.origin} holds no sentence pairs."))
        for refusal in self.passed_over[:MOST_NAMED]:
            log.warning("passed over: %s", refusal)
        if len(self.passed_over) > MOST_NAMED:
            log.warning("passed over %d more files", len(self.passed_over) - MOST_NAMED)

    def _all_rows(self) -> Iterator[tuple[Part, pl.DataFrame]]:
        for part in self.parts:
            malformed, examples = 0, list[str]()
            try:
                for batch in part.read():
                    batch = batch.filter(pl.any_horizontal(has_text(TEXTS)) | pl.col("problem").is_not_null())
                    problems = batch.select("line", "problem").drop_nulls()
                    malformed += len(problems)
                    examples += [
                        f"line {line:,} ({why})" for line, why in problems[: MOST_NAMED - len(examples)].rows()
                    ]
                    yield part, _a_row_for_each_translation(batch) if self.role == "train" else batch
            except NoPairsError as refusal:
                if part.documents[0].standing == "named":
                    raise
                self.passed_over.append(refusal)
            except RecursionError:
                raise HanyingError(f"{part} is nested too deeply to be a corpus.") from None
            finally:
                if malformed:
                    log.warning("%s: %s malformed, at %s", part, f"{malformed:,} row(s)", ", ".join(examples))


def is_whole() -> pl.Expr:
    return pl.col("problem").is_null() & has_text(pl.col("zh")) & has_text(pl.col("en"))


@contextmanager
def open_paths(paths: Sequence[Any], role: Role) -> Iterator[list[Corpus]]:
    """The corpora of sources that are given outside a config."""
    try:
        data = DataConfig.model_validate({role: list(paths)})
    except ValidationError as error:
        raise HanyingError(f"Cannot use that source:\n{explain(error)}") from None
    with open_corpora(getattr(fetch_sources(data, Store.default()), role), role) as corpora:
        yield corpora


@contextmanager
def open_corpora(sources: Sequence[FetchedSource], role: Role, scratch: Path | None = None) -> Iterator[list[Corpus]]:
    """One corpus for each source, in order; two sources that are each other's translation give one."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory(dir=scratch)))
        corpora = [Corpus(source.name or source.located.title, source, role) for source in sources]
        sides = [(side, corpus) for corpus in corpora for side in _add_files(corpus, folder, cleanup)]
        absorbed = _add_aligned_files(sides)
        corpora = [corpus for corpus in corpora if corpus.parts or id(corpus) not in absorbed]
        for corpus in corpora:
            _keep_own_role(corpus)
        if role == "test":
            corpora = [test_set for corpus in corpora for test_set in _test_sets(corpus)]
        _name_apart(corpora)
        for other in ROLES:
            _name_apart([one for corpus in corpora for one in corpus.held_out if one.role == other])
        yield corpora


def _add_files(corpus: Corpus, scratch: Path, cleanup: ExitStack) -> list[Side]:
    """Give the corpus its files of pairs, and return its files of one language."""
    sides = []
    for file in corpus.source.located.files:
        for document in Unpacker(scratch, cleanup).documents(file, corpus.source):
            try:
                reader = reader_for(document)
            except NoPairsError as refusal:
                if document.standing == "named":
                    raise
                if document.standing == "found":
                    corpus.passed_over.append(refusal)
                continue
            if isinstance(reader, Side):
                sides.append(reader)
            elif file.standing != "partner":
                corpus.parts.append(Part([document], reader))
    return sides


def _add_aligned_files(sides: list[tuple[Side, Corpus]]) -> set[int]:
    """Each group goes to the corpus of its first file. Returns the ids of the corpora that took part."""
    owner = dict(sides)
    partners = [side for side in owner if side.document.standing == "partner"]
    groups, unmatched = match_by_name([side for side in owner if side.document.standing != "partner"])
    unmatched = [side for side in unmatched if side.document.standing != "found" or not _is_notes(side)]
    busy = {id(owner[side]) for group in groups for side in group}
    alone = [side for side in unmatched if not owner[side].parts and id(owner[side]) not in busy]
    for two in _sole_pairs(alone):
        groups.append(two)
        unmatched = [side for side in unmatched if side not in two]
    with_partners, unmatched = match_by_name([*unmatched, *partners])
    groups += [group for group in with_partners if group[0] not in partners]
    position = {side: number for number, side in enumerate(owner)}
    for group in sorted(groups, key=lambda group: position[group[0]]):
        for files in _numbered_parts(group):
            owner[files[0]].parts.append(Part([side.document for side in files], partial(files[0].pair_up, files)))
    for side in unmatched:
        if side.document.standing == "partner":
            continue
        if side.by_itself:
            owner[side].parts.append(Part([side.document], side.by_itself))
        elif side.document.standing == "named":
            raise _no_partner(side)
        else:
            owner[side].passed_over.append(_no_partner(side))
    matched = {side.document.name for group in groups for side in group}
    return {id(corpus) for side, corpus in sides if side.document.name in matched}


def _is_notes(side: Side) -> bool:
    return FileName(side.document.name).is_notes


def _sole_pairs(sides: list[Side]) -> Iterator[list[Side]]:
    """One Chinese and one English file of a kind can be paired in only one way, whatever their names."""
    sides = [side for side in sides if side.document.standing == "named" or not side.by_itself]
    for pair_up in dict.fromkeys(side.pair_up for side in sides):
        alike = [side for side in sides if side.pair_up is pair_up]
        if sorted(side.language for side in alike) == sorted(LANGUAGES):
            yield alike


def _numbered_parts(group: list[Side]) -> list[list[Side]]:
    """As many aligned files of one language as of the other are parts, not further references."""
    chinese, english = by_language(group)
    if group[0].pair_up is read_aligned and len(chinese) == len(english):
        return [list(two) for two in zip(chinese, english, strict=True)]
    return [group]


def _no_partner(side: Side) -> NoPairsError:
    language = LANGUAGE_NAMES[side.language]
    if side.pair_up is read_aligned:
        return NoPairsError(
            f"{side.document} has one column, of {language}, and no file to pair it with. "
            "Give both files, named alike (train.zh and train.en), or put a tab between each text and its translation."
        )
    return NoPairsError(
        f"{side.document} has one language, {language}, and no file to pair it with. "
        "Give its translation too, or the folder that holds both."
    )


def _keep_own_role(corpus: Corpus) -> None:
    """Split a folder or an archive that has training files beside validation or test files."""
    found = [part for part in corpus.parts if part.documents[0].standing == "found"]
    roles = roles_of(paths_within(corpus.source.located.files, [part.documents[0].name for part in found]))
    by_role = {role: [part for part, own in zip(found, roles, strict=True) if own == role] for role in ROLES}
    if not by_role["train"] or not by_role[corpus.role] or len(set(roles)) == 1:
        return
    corpus.parts = by_role[corpus.role] + [part for part in corpus.parts if part.documents[0].standing != "found"]
    if corpus.role == "train":
        source = corpus.source.model_copy(update={"limit": None})
        for role in ROLES[1:]:
            if parts := by_role[role]:
                whole = Corpus(FileName(parts[0].documents[0].name).title, source, role, parts)
                corpus.held_out += _test_sets(whole) if role == "test" else [whole]


def _test_sets(corpus: Corpus) -> list[Corpus]:
    """A folder of several aligned test sets gives a score for each."""
    if len(corpus.parts) < 2 or any(len(part.documents) == 1 for part in corpus.parts):
        return [corpus]
    return [Corpus(FileName(part.documents[0].name).title, corpus.source, "test", [part]) for part in corpus.parts]


def _name_apart(corpora: list[Corpus]) -> None:
    taken = {"held-out"}
    for corpus in corpora:
        stem, number = corpus.name, 1
        while corpus.name.casefold() in taken:
            number += 1
            corpus.name = f"{stem}-{number}"
        taken.add(corpus.name.casefold())


def _a_row_for_each_translation(batch: pl.DataFrame) -> pl.DataFrame:
    """Further references are further pairs to train on."""
    frames = [batch.select("line", "zh", "en", "problem")]
    for name in batch.columns:
        if "." in name:
            further = batch.filter(has_text(pl.col(name))).with_columns(pl.col(name).alias(name.partition(".")[0]))
            frames.append(further.select(frames[0].columns))
    return frames[0] if len(frames) == 1 else pl.concat(frames).sort("line", maintain_order=True)
