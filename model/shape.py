"""The sizes and options of a Transformer, and the special token ids. Importing this loads no torch."""

from dataclasses import dataclass, replace
from typing import Literal

PAD, SOS, EOS, UNK = 0, 1, 2, 3


@dataclass(frozen=True)
class Shape:
    """The defaults are the paper's base model, but for pre-norm."""

    source_vocab: int
    target_vocab: int
    encoder_layers: int = 6
    decoder_layers: int = 6
    width: int = 512
    heads: int = 8
    feed_forward: int = 2048
    dropout: float = 0.1
    norm: Literal["pre", "post"] = "pre"
    positions: Literal["sinusoidal", "learned"] = "sinusoidal"
    max_length: int = 256  # tokens in a sentence, EOS included
    share_embeddings: bool = False  # one table for source and target
    tie_output: bool = True  # the generator uses the target table
    # OPUS-MT's models need these two.
    activation: Literal["relu", "swish"] = "relu"
    biases: bool = False  # in every linear layer

    def has_layers_of(self, other: Shape) -> bool:
        """Whether the two differ at most in their vocabularies and their dropout."""
        return (
            replace(other, source_vocab=self.source_vocab, target_vocab=self.target_vocab, dropout=self.dropout) == self
        )
