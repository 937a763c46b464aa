"""A joint vocabulary holds both languages, but a model writes only one.

So the generator scores only a shortlist: the ids on the target side of the training data. That about halves the model's
largest product. The weights are stored whole, since fine-tuning may lengthen the list.
"""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING

from hanying.pipeline.text.tokenizers import Tokenizer

if TYPE_CHECKING:
    from hanying.model.transformer import Transformer


def narrowed(model: Transformer, shortlist: list[int] | None) -> Transformer:
    """A model whose target id i stands for `shortlist[i]`. It shares its other weights with the one given."""
    from torch import nn

    if not shortlist:
        return model
    model = copy.deepcopy(model, memo={id(weight): weight for weight in model.parameters()})
    words, linear = model.target_embedding.words, model.generator.linear
    words.weight = nn.Parameter(words.weight[shortlist])
    linear.weight = words.weight if model.shape.tie_output else nn.Parameter(linear.weight[shortlist])
    if linear.bias is not None:
        linear.bias = nn.Parameter(linear.bias[shortlist])
    words.num_embeddings = linear.out_features = len(shortlist)
    model.shape = replace(model.shape, target_vocab=len(shortlist), share_embeddings=False)
    return model


class TargetSpelling:
    """Turns the ids of a model that translates, narrowed or not, into text."""

    def __init__(self, tokenizer: Tokenizer, shortlist: list[int] | None) -> None:
        self.tokenizer, self.ids = tokenizer, shortlist or range(tokenizer.size)
        self.size = len(self.ids)

    def decode(self, sentences: list[list[int]]) -> list[str]:
        return self.tokenizer.decode([[self.ids[index] for index in ids] for ids in sentences])

    def pieces(self) -> list[str]:
        pieces = self.tokenizer.pieces()
        return [pieces[index] for index in self.ids]

    def labels(self, ids: list[int]) -> list[str]:
        return self.tokenizer.labels([self.ids[index] for index in ids])
