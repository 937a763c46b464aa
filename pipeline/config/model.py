"""The shape of the Transformer."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hanying.pipeline.config.section import Auto, Section

Layers = Annotated[int, Field(ge=1, le=64)]


class ModelConfig(Section):
    encoder_layers: Layers | Auto = "auto"
    """Layers in the encoder."""
    decoder_layers: Layers | Auto = "auto"
    """Layers in the decoder."""
    width: Annotated[int, Field(ge=8, le=8192, multiple_of=2)] | Auto = "auto"
    """The size of each token's vector."""
    heads: Annotated[int, Field(ge=1)] | Auto = "auto"
    """Attention heads; they must divide the width."""
    feed_forward: Annotated[int, Field(ge=1, le=65536)] | Auto = "auto"
    """The inner size of the feed-forward blocks."""
    dropout: Annotated[float, Field(ge=0, le=0.9)] | Auto = "auto"
    """Applied to the embeddings and to each block's output."""
    norm: Literal["pre", "post"] = "pre"
    """LayerNorm before each block, or after its residual sum as in the paper."""
    positions: Literal["sinusoidal", "learned"] = "sinusoidal"
    """Fixed or trained position vectors."""
    tie_output: bool = True
    """The generator uses the target embedding's weights."""

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width != "auto" and self.heads != "auto" and self.width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide the width {self.width}")
        return self
