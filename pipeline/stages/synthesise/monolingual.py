"""Monolingual sources as sentences, each with its language, its file and its line."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import polars as pl

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.fetching.fetch import FetchedSource
from hanying.pipeline.sources.names import may_hold_text
from hanying.pipeline.sources.readers.archives import Unpacker
from hanying.pipeline.sources.readers.document import NoPairsError
from hanying.pipeline.sources.readers.rows import Batches
from hanying.pipeline.stages.synthesise.texts_in_files import texts_in
from hanying.pipeline.text.languages import HAN, LANGUAGES, Language
from hanying.pipeline.text.sentences import sentence_ends
from hanying.pipeline.translate.documents.passages import UnsupportedError

log = logging.getLogger(__name__)

PARAGRAPH_BYTES = 100  # a shorter text stays whole
STRAY_SHARE = 0.02  # less of a language than this is headings and quotations
TEXT = pl.col("text")
HAN_COUNT, WORD_COUNT = TEXT.str.count_matches(f"[{HAN}]"), TEXT.str.count_matches("[A-Za-z]+")
# One word alone is more likely a column's name or a key than a sentence.
LANGUAGE = (
    pl.when(2 * HAN_COUNT > WORD_COUNT)
    .then(pl.lit("zh"))
    .when(TEXT.str.contains(r"[A-Za-z]\S*\s+\S|^[A-Z][a-z]+[.!?]$"))
    .then(pl.lit("en"))
)


def languages_in(sources: Sequence[FetchedSource]) -> list[Language]:
    """Those that some source has more than traces of."""
    found = set()
    for source in sources:
        counts = pl.concat(batch["language"].value_counts() for batch in _texts(source)).group_by("language").sum()
        found |= set(counts.filter(pl.col("count") > STRAY_SHARE * pl.sum("count"))["language"])
    return [language for language in LANGUAGES if language in found]


def sentences_in(source: FetchedSource, language: Language) -> Batches:
    """Up to the source's limit."""
    wanted = source.limit
    for batch in _texts(source):
        batch = batch.filter(language=language).drop("language")
        parts = [_sentences(text, language) for text in batch["text"]]
        yield (batch := batch.with_columns(text=pl.Series(parts, dtype=pl.List(pl.String))).explode("text")[:wanted])
        if wanted is not None and (wanted := wanted - len(batch)) == 0:
            return


def _sentences(text: str, language: Language) -> list[str]:
    ends = sentence_ends(text, language) if len(text.encode()) > PARAGRAPH_BYTES else []
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)])]


def _texts(source: FetchedSource) -> Batches:
    has_text = False
    with TemporaryDirectory() as scratch, ExitStack() as cleanup:
        for file in source.located.files:
            for document in Unpacker(Path(scratch), cleanup, may_hold_text).documents(file, source):
                try:
                    for batch in texts_in(document):
                        batch = batch.with_columns(
                            TEXT.str.strip_chars(), file=pl.lit(PurePosixPath(document.name).name)
                        )
                        batch = batch.with_columns(language=LANGUAGE).drop_nulls()
                        has_text = has_text or bool(len(batch))
                        yield batch
                except (NoPairsError, UnsupportedError) as refusal:
                    if document.standing == "named":
                        raise
                    log.warning("passed over: %s", refusal)
    if not has_text:
        raise HanyingError(f"{source.located.origin} holds no Chinese or English text.")
