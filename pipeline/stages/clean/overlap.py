"""Whether pairs share a sentence with other pairs: the one meaning of a leak."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl
from xxhash import xxh3_64_intdigest

from hanying.pipeline.config.clean import NORMALISATION
from hanying.pipeline.stages.clean.substrings import SHORTEST_BYTES, may_contain
from hanying.pipeline.stages.clean.text import loose_letters, match_keys, normalise_column
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.pair_files import read_shard, split_files
from hanying.pipeline.system.files import read_json
from hanying.pipeline.text.languages import LANGUAGES, Language
from hanying.pipeline.text.normalise import Settings

Keys = dict[Language, pl.Series]

# The fewest letters that count inside a longer line: with the other side there too, and alone. Less is a common phrase.
LETTERS = {"zh": (4, 10), "en": (10, 30)}
NO_LETTERS = xxh3_64_intdigest(b"")  # the key of a blank or of bare punctuation, which matches nothing


def sentence_keys(pairs: pl.DataFrame, language: Language, settings: Settings) -> list[pl.Series]:
    """The match keys of a language's column, and of each of its further references."""
    columns = [column for column in pairs if column.name.partition(".")[0] == language]
    return [match_keys(normalise_column(column, language, settings), language, settings) for column in columns]


def matches(keys: pl.Series, others: pl.Series) -> pl.Series:
    return keys.is_in(others.filter(others != NO_LETTERS).implode())


@dataclass(frozen=True)
class HeldOut:
    """Pairs to look for in other text, whole or inside longer lines."""

    texts: dict[Language, pl.DataFrame]  # `pair` and `text`, with a row for each reference
    settings: Settings

    @classmethod
    def of(cls, pairs: pl.DataFrame, settings: Settings) -> HeldOut:
        def letters(language: Language) -> Iterator[pl.DataFrame]:
            for column in (column for column in pairs if column.name.partition(".")[0] == language):
                text = loose_letters(normalise_column(column, language, settings), language, settings)
                yield pl.DataFrame({"text": text}).with_row_index("pair").filter(pl.col("text") != "")

        return cls({language: pl.concat(letters(language)) for language in LANGUAGES}, settings)

    def found_in(self, normalised: pl.DataFrame) -> pl.DataFrame:
        """Each `row` that has a `pair`: one side whole, or a long side inside it, or both sides inside it."""
        lines = pl.DataFrame(
            [loose_letters(normalised[side], side, self.settings) for side in LANGUAGES]
        ).with_row_index("row")
        lines = lines.filter(self._suspects(lines["zh"], "zh") | self._suspects(lines["en"], "en"))
        zh, en = (self._sightings(lines.select("row", line=language), language) for language in LANGUAGES)
        both = zh.join(en, on=["row", "pair"], how="semi")
        return pl.concat([zh.filter("enough"), en.filter("enough"), both]).select("row", "pair")

    def _suspects(self, lines: pl.Series, language: Language) -> pl.Series:
        texts, (shortest, telling) = self.texts[language]["text"], LETTERS[language]
        is_long = (texts.str.len_chars() >= telling) & (texts.str.len_bytes() >= SHORTEST_BYTES)
        suspects = lines.is_in(texts.implode()) | may_contain(lines, texts.filter(is_long))
        short = texts.filter((texts.str.len_chars() >= shortest) & ~is_long).to_list()
        # Two short sides count only together, so it is enough to look for one.
        return suspects | lines.str.contains_any(short) if short and language == "zh" else suspects

    def _sightings(self, lines: pl.DataFrame, language: Language) -> pl.DataFrame:
        sought, (shortest, telling) = self.texts[language], LETTERS[language]
        whole = lines.join(sought, left_on="line", right_on="text").select("row", "pair", enough=True)
        long = sought["text"].filter(sought["text"].str.len_chars() >= shortest).unique().implode()
        inside = lines.select("row", text=pl.col("line").str.extract_many(long, overlapping=True)).explode("text")
        inside = inside.join(sought, on="text").select("row", "pair", enough=pl.col("text").str.len_chars() >= telling)
        return pl.concat([whole, inside])


def training_shards(corpora: Iterable[Artifact]) -> Iterator[tuple[Settings, pl.DataFrame]]:
    """These clean versions' training splits, a shard at a time, and the settings behind them."""
    for clean in {one.digest("train"): one for one in corpora}.values():
        clean.check("train", NORMALISATION)
        settings = read_json(clean.path / NORMALISATION)
        yield from ((settings, read_shard(path)) for path in split_files(clean.path, "train"))


def seen_in_training(
    pairs: pl.DataFrame, corpora: Iterable[Artifact | None], apart_from: Artifact | None = None
) -> pl.Series:
    """True where a pair, raw or clean, is in a known training split.

    `apart_from` is the clean version that held the pairs out, and so need not be read.
    """
    seen = pl.repeat(False, len(pairs), eager=True)
    others = (one for one in corpora if one and not (apart_from and one.digest("train") == apart_from.digest("train")))
    for settings, shard in training_shards(others):
        seen = seen.scatter(HeldOut.of(pairs, settings).found_in(shard)["pair"], True)
    return seen.alias("seen")
