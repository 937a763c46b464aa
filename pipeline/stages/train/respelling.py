"""Subword dropout (after Provilkov et al. 2020): now and then, a piece is spelled as the two that it is made of.

A small corpus then also teaches the short pieces in which new words will be spelled.
"""

import numpy as np

from hanying.model.shape import PAD
from hanying.pipeline.stages.encode.corpus import Sentences
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.text.tokenizers import Tokenizer

TARGET_SHARE = 1 / 6  # of the source's rate; a model that learns many spellings wavers between them as it writes


class Respelling:
    def __init__(self, source: Tokenizer, target: Tokenizer, rate: float, max_length: int) -> None:
        self.halves = np.array(source.halves()), np.array(target.halves())
        self.rate, self.max_length = rate, max_length

    def __call__(self, pairs: Pairs, random: np.random.Generator) -> Pairs:
        source = self._respell(pairs.source, self.halves[0], self.rate, random)
        return Pairs(source, self._respell(pairs.target, self.halves[1], self.rate * TARGET_SHARE, random))

    def _respell(self, sentences: Sentences, halves: np.ndarray, rate: float, random: np.random.Generator) -> Sentences:
        ids, offsets, split = sentences.ids, sentences.offsets, np.ones(len(sentences.ids), bool)
        while split.any():  # the halves of a split piece may split in turn
            lengths = np.diff(offsets)
            has_room = np.repeat(2 * lengths < self.max_length, lengths)
            split &= has_room & (halves[ids, 0] != PAD) & (random.random(len(ids)) < rate)
            counts, parts = 1 + split, halves[ids[split]].ravel()
            ids, split, offsets = ids.repeat(counts), split.repeat(counts), np.append(0, counts.cumsum())[offsets]
            ids[split] = parts
        return Sentences(ids, offsets)
