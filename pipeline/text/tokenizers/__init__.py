"""Vocabularies: learning them, and turning text into token ids and back. PAD, SOS, EOS and UNK are 0 to 3 in all."""

from pathlib import Path
from typing import Protocol

from hanying.model.shape import UNK
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.files import read_json
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.stand_ins import STAND_INS

DESCRIPTION = "vocab.json"


class Tokenizer(Protocol):
    size: int
    encodes_words_apart: bool  # a text's ids are those of its space-separated words, one after another

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Ids without SOS or EOS."""

    def decode(self, sentences: list[list[int]]) -> list[str]:
        """Detokenised text, always one line each."""

    def pieces(self) -> list[str]:
        """A distinct name for each id."""

    def spelling(self, piece: str) -> list[int]:
        """The ids that stand here for a piece of a larger vocabulary."""

    def halves(self) -> list[tuple[int, int]]:
        """For each id, two that together spell the same text, or (PAD, PAD)."""

    def labels(self, ids: list[int]) -> list[str]:
        """A readable label for each token of a sentence."""


def load_tokenizer(folder: Path, language: Language) -> Tokenizer:
    try:
        description = read_json(folder / DESCRIPTION)
        table = "joint" if description["joint"] else language
        if description["kind"] == "jieba":
            from hanying.pipeline.text.tokenizers.words import WordTokenizer

            return WordTokenizer(description["words"][table], language, description["terms"])
        if description["kind"] == "marian":
            from hanying.pipeline.text.tokenizers.listed import ListedSubwordTokenizer

            model, start = (folder / f"{language}.model").read_bytes(), description["start"].get(language, [])
            return ListedSubwordTokenizer(
                model, description["words"][table], start, language == "zh" and "tuned" in description
            )
        from hanying.pipeline.text.tokenizers.subwords import SubwordTokenizer

        return SubwordTokenizer((folder / f"{table}.model").read_bytes())
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        raise HanyingError(f"The vocabulary in {folder} is missing or damaged: {error}") from error


def is_joint(folder: Path) -> bool:
    return read_json(folder / DESCRIPTION)["joint"]


def stand_in_ids(tokenizer: Tokenizer) -> list[int]:
    """In the order of STAND_INS. A list of words from version 0.1.0 has none, and neither has a Marian model."""
    ids = [sentence[-1] if sentence else UNK for sentence in tokenizer.encode(list(STAND_INS))]
    return ids if UNK not in ids and len(set(ids)) == len(ids) else []
