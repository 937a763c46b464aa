"""The encoder and decoder layers (sections 3.1 and 3.3 of the paper). Each maps [T, D] to [T, D]."""

from torch import Tensor, nn

from hanying.model.attention import CrossAttention, Memory, SelfAttention
from hanying.model.cache import KeyValueCache
from hanying.model.dropout import Dropout
from hanying.model.products import Linear
from hanying.model.shape import Shape
from hanying.model.tokens import Tokens


class FeedForward(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.expand = Linear(shape.width, shape.feed_forward, shape.biases)
        self.activation = nn.SiLU() if shape.activation == "swish" else nn.ReLU(inplace=True)
        self.output = Linear(shape.feed_forward, shape.width, shape.biases)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.activation(self.expand(x)))


class Residual(nn.Module):
    """Wraps a block as x + block(norm(x)) (pre-norm), or as norm(x + block(x)) (post-norm, the paper's)."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.norm_first = shape.norm == "pre"
        self.norm = nn.LayerNorm(shape.width)
        self.dropout = Dropout(shape.dropout)

    def forward(self, block: nn.Module, x: Tensor, *context: object) -> Tensor:
        if self.norm_first:
            return x + self.dropout(block(self.norm(x), *context))
        return self.norm(x + self.dropout(block(x, *context)))


class EncoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.self_attention, self.around_self_attention = SelfAttention(shape), Residual(shape)
        self.feed_forward, self.around_feed_forward = FeedForward(shape), Residual(shape)

    def forward(self, x: Tensor, source: Tokens, mask: Tensor | None) -> Tensor:
        x = self.around_self_attention(self.self_attention, x, source, mask)
        return self.around_feed_forward(self.feed_forward, x)


class DecoderLayer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.self_attention, self.around_self_attention = SelfAttention(shape), Residual(shape)
        self.cross_attention, self.around_cross_attention = CrossAttention(shape), Residual(shape)
        self.feed_forward, self.around_feed_forward = FeedForward(shape), Residual(shape)

    def forward(
        self,
        x: Tensor,
        target: Tokens,
        target_mask: Tensor | None,
        memory: Memory,
        memory_mask: Tensor | None,
        cache: KeyValueCache | None = None,
    ) -> Tensor:
        x = self.around_self_attention(self.self_attention, x, target, target_mask, cache)
        x = self.around_cross_attention(self.cross_attention, x, target, memory, memory_mask)
        return self.around_feed_forward(self.feed_forward, x)
