"""Multi-head attention (section 3.2 of the paper).

T tokens, B rows, L columns (Lq of queries, Lk of keys), D width, H heads of size E = D / H.
A mask is true where a query may look.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hanying.model.cache import KeyValueCache
from hanying.model.products import Linear, product
from hanying.model.shape import Shape
from hanying.model.tokens import Tokens


def attention_weights(query: Tensor, key: Tensor, mask: Tensor | None) -> Tensor:
    """softmax(Q Kᵀ / √E): [B, H, Lq, E] and [B, H, Lk, E] -> [B, H, Lq, Lk], each query's weights summing to 1."""
    hidden = query.new_zeros(1, dtype=torch.float32) if mask is None else torch.where(mask, 0, -torch.inf)
    return hidden.add(product(query, key.contiguous(), transposed=True), alpha=query.shape[-1] ** -0.5).softmax(dim=-1)


class ScaledDotProduct(nn.Module):
    """`attention_weights(query, key, mask) @ value`, mostly in one kernel. Hook this module to see the weights."""

    def forward(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
        if query.is_cpu and query.requires_grad:  # there the kernel's gradient is slow, in bf16 by several times
            return product(attention_weights(query, key, mask), value)
        return F.scaled_dot_product_attention(query, key, value, mask)


def split_heads(x: Tensor, parts: int, heads: int) -> tuple[Tensor, ...]:
    """[B, L, parts * D] -> `parts` tensors of [B, H, L, E]"""
    return tuple(part.transpose(1, 2) for part in x.unflatten(2, (parts, heads, -1)).unbind(2))


def merge_heads(x: Tensor) -> Tensor:
    """[B, H, L, E] -> [B, L, D]"""
    return x.transpose(1, 2).flatten(2)


class SelfAttention(nn.Module):
    """Each token gathers from the tokens of its own sentence."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query_key_value = Linear(shape.width, 3 * shape.width, shape.biases)
        self.attend = ScaledDotProduct()
        self.output = Linear(shape.width, shape.width, shape.biases)

    def forward(self, x: Tensor, tokens: Tokens, mask: Tensor | None, cache: KeyValueCache | None = None) -> Tensor:
        query, key, value = split_heads(tokens.to_grid(self.query_key_value(x)), 3, self.heads)
        if cache is not None:
            key, value = cache.extend(key, value)
        return self.output(tokens.from_grid(merge_heads(self.attend(query, key, value, mask))))


class Memory(NamedTuple):
    """The encoded source, as one decoder layer's cross-attention sees it."""

    key: Tensor  # [B, H, Lk, E]
    value: Tensor


class CrossAttention(nn.Module):
    """Each target token gathers from the source sentence."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = Linear(shape.width, shape.width, shape.biases)
        self.key_value = Linear(shape.width, 2 * shape.width, shape.biases)
        self.attend = ScaledDotProduct()
        self.output = Linear(shape.width, shape.width, shape.biases)

    def remember(self, encoded: Tensor, source: Tokens) -> Memory:
        return Memory(*split_heads(source.to_grid(self.key_value(encoded)), 2, self.heads))

    def forward(self, x: Tensor, tokens: Tokens, memory: Memory, mask: Tensor | None) -> Tensor:
        # Where a sentence's hypotheses have rows of their own, they join one here, to share one copy of its memory.
        rows = tokens.to_grid(self.query(x)).view(memory.key.shape[0], -1, x.shape[1])
        (query,) = split_heads(rows, 1, self.heads)
        return self.output(tokens.from_grid(merge_heads(self.attend(query, memory.key, memory.value, mask))))
