"""How text becomes token ids."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hanying.pipeline.config.section import Auto, ExistingPath, Section


class VocabConfig(Section):
    kind: Literal["sentencepiece", "jieba"] = "sentencepiece"
    """Subword pieces, or whole words with Chinese segmented by jieba."""
    size: Annotated[int, Field(ge=1, le=1_000_000)] | Auto = "auto"
    """Pieces in each sentencepiece model, or words taken from each language. It shrinks to fit a small corpus."""
    joint: bool = False
    """One vocabulary, and so one embedding table, for both languages."""
    algorithm: Literal["bpe", "unigram"] = "bpe"
    """sentencepiece only: how pieces are learned."""
    min_count: int = Field(1, ge=1)
    """jieba only: rarer words become UNK."""
    user_dictionary: ExistingPath | None = None
    """jieba only: a file of terms to keep whole, one a line."""
    reuse: ExistingPath | None = None
    """A vocabulary folder to take instead of learning one. `train.init_from` sets it to the parent's."""
    extend: bool | None = None
    """Add the pieces that the corpus needs to a reused vocabulary. By default only fine-tuning does."""

    @model_validator(mode="after")
    def _dictionary_needs_jieba(self) -> Self:
        if self.user_dictionary and self.kind != "jieba":
            raise ValueError("user_dictionary needs vocab.kind=jieba")
        return self


class EncodeConfig(Section):
    max_length: int = Field(256, ge=4, le=1024)
    """The most tokens in a sentence, EOS included. Longer training pairs are left out and counted, never cut."""
