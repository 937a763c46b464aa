"""Whether pairs share a sentence with other pairs: the one meaning of a leak."""

import polars as pl
from xxhash import xxh3_64_intdigest

from hanying.pipeline.stages.clean.text import match_keys, normalise_column
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.pair_files import read_shard, split_files
from hanying.pipeline.system.files import read_json
from hanying.pipeline.text.languages import LANGUAGES, Language
from hanying.pipeline.text.normalise import Settings

NO_LETTERS = xxh3_64_intdigest(b"")  # the key of a blank or of bare punctuation, which matches nothing


def sentence_keys(pairs: pl.DataFrame, language: Language, settings: Settings) -> list[pl.Series]:
    """The match keys of a language's column, and of each of its further references."""
    columns = [column for column in pairs if column.name.partition(".")[0] == language]
    return [match_keys(normalise_column(column, language, settings), language, settings) for column in columns]


def matches(keys: pl.Series, others: pl.Series) -> pl.Series:
    return keys.is_in(others.filter(others != NO_LETTERS).implode())


def seen_in_training(pairs: pl.DataFrame, clean: Artifact) -> pl.Series:
    """True where a pair, raw or clean, matches the artifact's training split on either side."""
    settings = read_json(clean.path / "normalisation.json")
    wanted = {language: sentence_keys(pairs, language, settings) for language in LANGUAGES}
    seen = pl.repeat(False, len(pairs), eager=True)
    for path in split_files(clean.path, "train"):
        shard = read_shard(path)
        for language in LANGUAGES:
            trained = match_keys(shard[language], language, settings)
            for keys in wanted[language]:
                seen |= matches(keys, trained)
    return seen.alias("seen")
