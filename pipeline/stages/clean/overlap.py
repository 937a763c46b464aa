"""Whether pairs share a sentence with other pairs: the one meaning of a leak."""

from collections.abc import Iterable, Iterator

import polars as pl
from xxhash import xxh3_64_intdigest

from hanying.pipeline.stages.clean.text import match_keys, normalise_column
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.pair_files import read_shard, split_files
from hanying.pipeline.system.files import read_json
from hanying.pipeline.text.languages import LANGUAGES, Language
from hanying.pipeline.text.normalise import Settings

Keys = dict[Language, pl.Series]

NO_LETTERS = xxh3_64_intdigest(b"")  # the key of a blank or of bare punctuation, which matches nothing


def sentence_keys(pairs: pl.DataFrame, language: Language, settings: Settings) -> list[pl.Series]:
    """The match keys of a language's column, and of each of its further references."""
    columns = [column for column in pairs if column.name.partition(".")[0] == language]
    return [match_keys(normalise_column(column, language, settings), language, settings) for column in columns]


def matches(keys: pl.Series, others: pl.Series) -> pl.Series:
    return keys.is_in(others.filter(others != NO_LETTERS).implode())


def training_keys(corpora: Iterable[Artifact]) -> Iterator[tuple[Settings, Keys]]:
    """The match keys of these clean versions' training splits, a shard at a time, and the settings behind them."""
    for clean in {one.digest("train"): one for one in corpora}.values():
        clean.check("train", "normalisation.json")
        settings = read_json(clean.path / "normalisation.json")
        for shard in map(read_shard, split_files(clean.path, "train")):
            yield settings, {language: match_keys(shard[language], language, settings) for language in LANGUAGES}


def seen_in_training(
    pairs: pl.DataFrame, corpora: Iterable[Artifact | None], apart_from: Artifact | None = None
) -> pl.Series:
    """True where a pair, raw or clean, matches a known training split on either side.

    `apart_from` is the clean version that held the pairs out, and so need not be read.
    """
    seen = pl.repeat(False, len(pairs), eager=True)
    others = (one for one in corpora if one and not (apart_from and one.digest("train") == apart_from.digest("train")))
    for settings, trained in training_keys(others):
        for language in LANGUAGES:
            for keys in sentence_keys(pairs, language, settings):
                seen |= matches(keys, trained[language])
    return seen.alias("seen")
