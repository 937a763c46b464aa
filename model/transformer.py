"""The encoder-decoder of Vaswani et al. (2017), "Attention Is All You Need".

S source tokens, T target tokens, B rows, D width, V vocabulary size. tokens.py explains the flat lists.
"""

from typing import cast

from torch import Tensor, nn

from hanying.model.attention import Memory
from hanying.model.cache import KeyValueCache
from hanying.model.embedding import Embedding, Generator
from hanying.model.layers import DecoderLayer, EncoderLayer
from hanying.model.shape import Shape
from hanying.model.tokens import Tokens, causal_mask, sentence_mask


class Transformer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.source_embedding = Embedding(shape.source_vocab, shape)
        self.target_embedding = Embedding(shape.target_vocab, shape)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        # Post-norm layers end in a LayerNorm already.
        self.encoder_norm = nn.LayerNorm(shape.width) if shape.norm == "pre" else nn.Identity()
        self.decoder_norm = nn.LayerNorm(shape.width) if shape.norm == "pre" else nn.Identity()
        self.generator = Generator(shape)
        if shape.share_embeddings:
            self.source_embedding.words.weight = self.target_embedding.words.weight
        if shape.tie_output:
            self.generator.linear.weight = self.target_embedding.words.weight

    def forward(self, source: Tokens, target: Tokens) -> Tensor:
        """-> [T, V], for each target token the log-probabilities of the one after it"""
        return self.generator(self.decode(target, self.encode(source), source))

    def encode(self, source: Tokens) -> Tensor:
        """-> [S, D]"""
        x, mask = self.source_embedding(source), sentence_mask(source, source)
        for layer in self.encoder:
            x = layer(x, source, mask)
        return self.encoder_norm(x)

    def remember(self, encoded: Tensor, source: Tokens) -> list[Memory]:
        """Each decoder layer's keys and values for the source, computed once a sentence."""
        return [cast(DecoderLayer, layer).cross_attention.remember(encoded, source) for layer in self.decoder]

    def decode(self, target: Tokens, encoded: Tensor, source: Tokens) -> Tensor:
        """All target positions at once, as in training. -> [T, D]"""
        x, target_mask, memory_mask = self.target_embedding(target), causal_mask(target), sentence_mask(target, source)
        for layer, memory in zip(self.decoder, self.remember(encoded, source), strict=True):
            x = layer(x, target, target_mask, memory, memory_mask)
        return self.decoder_norm(x)

    def decode_step(
        self,
        newest: Tokens,
        past_mask: Tensor | None,
        memories: list[Memory],
        memory_mask: Tensor | None,
        caches: list[KeyValueCache],
    ) -> Tensor:
        """Only the newest token of each hypothesis, as in search. -> [T, D]

        The caches hold only the past. Where hypotheses share a row, `past_mask` says which of it is each one's own.
        """
        x = self.target_embedding(newest)
        for layer, memory, cache in zip(self.decoder, memories, caches, strict=True):
            x = layer(x, newest, past_mask, memory, memory_mask, cache)
        return self.decoder_norm(x)
