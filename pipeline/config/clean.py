"""How the corpus is normalised, filtered and split."""

from typing import Literal

from pydantic import Field

from hanying.pipeline.config.section import Section

OptionalRule = Literal[
    "too_long",
    "mojibake",
    "markup",
    "untranslated",
    "wrong_script",
    "length_ratio",
    "repetition",
    "numbers",
    "duplicate",
]


class NormaliseConfig(Section):
    script: Literal["auto", "simplified", "traditional", "keep"] = "auto"
    """The script to write Chinese in. `auto` is simplified unless the corpus is nearly all traditional."""
    entities: bool = True
    """Turn HTML entities such as `&amp;` into their characters."""
    widths: bool = True
    """Turn full-width letters and digits into ASCII, and compose accented letters."""
    join_segmented: bool = True
    """Remove the spaces between Chinese words."""
    punctuation: bool = True
    """Give Chinese text Chinese punctuation, and English text English punctuation."""


class HoldOutConfig(Section):
    fraction: float = Field(0.04, gt=0, le=0.2)
    """The share of distinct Chinese sentences held out for validation, and again for test, if no set is given."""
    max_pairs: int = Field(1000, ge=1)
    """The most pairs in each held-out set."""


class CleanConfig(Section):
    normalise: NormaliseConfig = NormaliseConfig()
    hold_out: HoldOutConfig = HoldOutConfig()
    skip: tuple[OptionalRule, ...] = ()
    """Rules to turn off, such as `[markup, numbers]`."""
    max_zh_characters: int = Field(500, ge=1)
    """`too_long`: the most characters on the Chinese side."""
    max_en_words: int = Field(250, ge=1)
    """`too_long`: the most words on the English side."""
    max_word_characters: int = Field(200, ge=1, le=1000)
    """`too_long`: the most characters in one English word or address."""
    min_han_share: float = Field(0.04, ge=0, le=1)
    """`wrong_script`: the least share of the Chinese side's letters, code aside, that are Chinese characters."""
    min_latin_share: float = Field(0.7, ge=0, le=1)
    """`wrong_script`: the least share of the English side's letters that are Latin."""
    max_length_ratio: float = Field(3.0, gt=1)
    """`length_ratio`: how many times longer one side may be, counting a Chinese character as three letters."""
    max_repeats: int = Field(4, ge=2, le=100)
    """`repetition`: how many times in a row a word or phrase may come when the other side does not repeat."""
