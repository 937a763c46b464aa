"""From token ids to vectors and back (sections 3.4 and 3.5 of the paper). T tokens, D width, V vocabulary size."""

import torch
from torch import Tensor, nn

from hanying.model.dropout import Dropout
from hanying.model.products import Linear
from hanying.model.shape import Shape
from hanying.model.tokens import Tokens


def sinusoids(length: int, width: int) -> Tensor:
    """PE[p, 2i] = sin(p / 10000^(2i/D)) and PE[p, 2i+1] = cos(p / 10000^(2i/D))"""
    angles = torch.arange(length)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


class Positions(nn.Module):
    """Adds a vector for each token's place in its sentence: fixed sinusoids, or a table learned from that start."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        table = sinusoids(shape.max_length, shape.width)
        self.table = nn.Parameter(table) if shape.positions == "learned" else nn.Buffer(table, persistent=False)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        return x + self.table.index_select(0, positions)


class Embedding(nn.Module):
    def __init__(self, vocab_size: int, shape: Shape) -> None:
        super().__init__()
        self.scale = shape.width**0.5
        self.words = nn.Embedding(vocab_size, shape.width)
        self.positions = Positions(shape)
        self.dropout = Dropout(shape.dropout)

    def forward(self, tokens: Tokens) -> Tensor:
        """-> [T, D]"""
        return self.dropout(self.positions(self.words(tokens.ids) * self.scale, tokens.positions))


class Generator(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.linear = Linear(shape.width, shape.target_vocab, shape.biases)

    def forward(self, x: Tensor) -> Tensor:
        """[T, D] -> [T, V], the log-probability of each next token"""
        return self.linear(x).log_softmax(dim=-1, dtype=torch.float32)
