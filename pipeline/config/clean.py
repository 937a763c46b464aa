"""How the corpus is normalised, filtered and split."""

from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from hanying.pipeline.config.section import Section, base_folder

NORMALISATION = "normalisation.json"  # where a stage records what NormaliseConfig came to

OptionalRule = Literal[
    "too_long",
    "mojibake",
    "markup",
    "untranslated",
    "wrong_script",
    "length_ratio",
    "repetition",
    "numbers",
    "wrong_language",
    "duplicate",
    "misaligned",
]


class NormaliseConfig(Section):
    script: Literal["auto", "simplified", "traditional", "keep"] = "auto"
    """The script to write Chinese in. `auto` is simplified unless the corpus is nearly all traditional."""
    entities: bool = True
    """Turn HTML entities such as `&amp;` into their characters."""
    residue: bool = True
    """Undo subword marks such as `@@`, tokenised English, and the codes of subtitles."""
    widths: bool = True
    """Turn full-width letters and digits into ASCII, and radicals and ligatures into ordinary characters."""
    join_segmented: bool = True
    """Remove the spaces between the words of segmented Chinese. A space that marks a pause stays."""
    punctuation: bool = True
    """Give Chinese text Chinese punctuation, and English text English punctuation."""
    apostrophes: bool = True
    """Write the apostrophes of English as `'`."""


class SemanticConfig(Section):
    enabled: bool = False
    """Let a sentence encoder help the `misaligned` rule. It needs the `semantic` extra, and is slow without a GPU."""
    model: str | Path = "sentence-transformers/LaBSE"
    """The encoder: a sentence-transformers model on the Hugging Face Hub, or a folder."""

    @field_validator("model")
    @classmethod
    def _a_folder_counts_by_its_content(cls, model: str | Path, info: ValidationInfo) -> str | Path:
        return folder if (folder := base_folder(info) / Path(model).expanduser()).is_dir() else str(model)


class HoldOutConfig(Section):
    fraction: float = Field(0.04, gt=0, le=0.2)
    """The share of distinct Chinese sentences held out for validation, and again for test, if no set is given."""
    max_pairs: int = Field(1000, ge=1)
    """The most pairs in each held-out set."""


class CleanConfig(Section):
    normalise: NormaliseConfig = NormaliseConfig()
    hold_out: HoldOutConfig = HoldOutConfig()
    semantic: SemanticConfig = SemanticConfig()
    leaks: Literal["contained", "equal"] = "contained"
    """Whether a held-out sentence also leaks inside a longer line, or with other accents or list numbers."""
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
