"""Drills: small changes to each draw of pairs, which teach what people's text has and a corpus may lack.

A word and its translation become a stand-in, or get a pair of tags. And stand-ins swap their numbers, so that only
copying gets them right.
"""

import re

import numpy as np

from hanying.model.shape import PAD
from hanying.pipeline.stages.encode.corpus import Sentences
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.links import english_partners
from hanying.pipeline.system.arrays import counting_up
from hanying.pipeline.text.languages import HAN, Direction, Language
from hanying.pipeline.text.numbers import COUNTS
from hanying.pipeline.text.stand_ins import CLOSINGS, NUMBERS, OPENINGS, STAND_INS, WORDS, YEARS
from hanying.pipeline.text.tokenizers import Tokenizer, stand_in_ids

MARKED_SHARE = 0.2  # of the pairs that have no stand-in
LINK_SHARE = 0.7  # of such a pair's words whose translation is known
TAGGED_SHARE = 0.3  # of those words; the rest are replaced
SHUFFLES = 256
MOST_LINKS = len(OPENINGS)
FIRST_WORD, FIRST_NUMBER, FIRST_OPENING = (STAND_INS.index(pool) for pool in (WORDS, NUMBERS, OPENINGS))
# A stand-in is nearly always a noun, and these never are.
GRAMMAR = re.compile(
    "(?i:s?he|you|we|they|his|her|him|our|the|and|but|not|too|very|this|that|can|will|for|with|from|was|are|why|who|how"
    "|what|when|where|because|please|should|must|never|also|already|than|don|one|your|their|them)"
)


class Vocabulary:
    """What drills need to know of each id."""

    def __init__(self, tokenizer: Tokenizer, language: Language) -> None:
        texts = tokenizer.decode([[index] for index in range(tokenizer.size)])
        spelled = tokenizer.pieces()
        starts_word = [ids == [index] for index, ids in enumerate(tokenizer.encode(texts))]
        if language == "zh":
            self.is_word = np.array([bool(re.fullmatch(f"[{HAN}]+", piece)) for piece in spelled])
        else:
            nouns = [bool(re.fullmatch("[A-Za-z]{3,}", text)) and not GRAMMAR.fullmatch(text) for text in texts]
            self.is_word = np.logical_and(nouns, starts_word)
        self.goes_on = np.array([text[:1].isalpha() for text in texts]) & ~np.array(starts_word) & (language == "en")
        self.is_count = np.array([text.lower() in COUNTS for text in texts])
        self.stand_ins = np.array(stand_in_ids(tokenizer))
        self.number = np.full(tokenizer.size, -1)
        self.number[self.stand_ins] = np.arange(len(STAND_INS))
        lone = tokenizer.encode([WORDS[0]])[0]
        self.space = lone[0] if language == "en" and len(lone) > 1 else PAD

    @property
    def ids(self) -> list[int]:
        """All that drills may add to a sentence."""
        return [*self.stand_ins.tolist(), self.space]


class Drills:
    def __init__(self, corpus: Pairs, source: Tokenizer, target: Tokenizer, lang: Direction, max_length: int) -> None:
        self.step, self.longest = 1 if lang == "zh2en" else -1, max_length - 3 * MOST_LINKS
        chinese, english = (source, target)[:: self.step]
        self.zh, self.en = Vocabulary(chinese, "zh"), Vocabulary(english, "en")
        self.target_ids = (self.zh, self.en)[:: self.step][1].ids
        zh, en = (corpus.source, corpus.target)[:: self.step]
        self.partners = english_partners(zh, en, self.zh.is_word, self.en.is_word)
        random = np.random.default_rng(0)
        self.shuffles = np.array([_shuffle(random) for _ in range(SHUFFLES)])

    def __call__(self, pairs: Pairs, random: np.random.Generator) -> Pairs:
        zh, en = (pairs.source, pairs.target)[:: self.step]
        sides = _Side(zh, self.zh), _Side(en, self.en)
        shuffles = self.shuffles[random.integers(SHUFFLES, size=len(pairs))]
        marked = (random.random(len(pairs)) < MARKED_SHARE) & (pairs.lengths().max(axis=0) <= self.longest)
        marked[sides[0].sentence[sides[0].stand_ins]] = False

        places = self._links(*sides, marked, random)
        sentences = sides[0].sentence[places[0]]
        tagged = random.random(len(sentences)) < TAGGED_SHARE
        first = np.where(self.en.is_count[en.ids[places[1]]], FIRST_NUMBER, FIRST_WORD)
        numbers = np.where(tagged, FIRST_OPENING, first) + _ranks(sentences)
        for side, at in zip(sides, places, strict=True):
            side.shuffle(shuffles)
            side.mark(at, shuffles[sentences, numbers], tagged)
        return Pairs(*(side.sentences() for side in sides[:: self.step]))

    def _links(self, zh: _Side, en: _Side, marked: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
        """The places, on each side, of some of the words that occur once in a marked pair, as their translations do."""
        zh_places = np.flatnonzero(marked[zh.sentence] & (self.partners[zh.ids] != PAD))
        en_places = np.flatnonzero(marked[en.sentence] & ~np.append(self.en.goes_on[en.ids[1:]], False))
        keys, places = [], []
        for side, at, words in ((zh, zh_places, self.partners[zh.ids[zh_places]]), (en, en_places, en.ids[en_places])):
            unique, first, counts = np.unique(side.sentence[at] * len(self.en.number) + words, True, False, True)
            keys.append(unique[counts == 1])
            places.append(at[first[counts == 1]])
        _, in_zh, in_en = np.intersect1d(keys[0], keys[1], assume_unique=True, return_indices=True)
        kept = np.flatnonzero(random.random(len(in_zh)) < LINK_SHARE)
        kept = kept[_ranks(zh.sentence[places[0][in_zh[kept]]]) < MOST_LINKS]
        return [places[0][in_zh[kept]], places[1][in_en[kept]]]


class _Side:
    """Each token has four cells: a space, an opening tag, itself and a closing tag. PAD is nothing."""

    def __init__(self, sentences: Sentences, vocabulary: Vocabulary) -> None:
        self.ids, self.offsets, self.vocabulary = sentences.ids, sentences.offsets, vocabulary
        self.sentence = np.arange(len(sentences)).repeat(np.diff(self.offsets))
        self.stand_ins = np.flatnonzero(vocabulary.number[self.ids] >= 0)
        self.cells = np.full((len(self.ids), 4), PAD, self.ids.dtype)
        self.cells[:, 2] = self.ids

    def shuffle(self, shuffles: np.ndarray) -> None:
        numbers = shuffles[self.sentence[self.stand_ins], self.vocabulary.number[self.ids[self.stand_ins]]]
        self.cells[self.stand_ins, 2] = self.vocabulary.stand_ins[numbers]

    def mark(self, places: np.ndarray, numbers: np.ndarray, tagged: np.ndarray) -> None:
        ids, is_first = self.vocabulary.stand_ins, places == self.offsets[self.sentence[places]]
        self.cells[places[~tagged | is_first], 0] = self.vocabulary.space
        self.cells[places, 2 - tagged] = ids[numbers]
        self.cells[places[tagged], 3] = ids[numbers[tagged] + len(OPENINGS)]

    def sentences(self) -> Sentences:
        filled = np.flatnonzero(self.cells != PAD)
        return Sentences(self.cells.ravel()[filled], filled.searchsorted(4 * self.offsets))


def _ranks(ordered: np.ndarray) -> np.ndarray:
    """Each value's place among those that equal it."""
    return counting_up(np.unique(ordered, return_counts=True)[1])


def _shuffle(random: np.random.Generator) -> np.ndarray:
    """A new number for each stand-in, within its kind. A closing stays with its opening."""
    orders = {pool: random.permutation(len(pool)) for pool in (WORDS, NUMBERS, YEARS, OPENINGS)}
    return np.concatenate(
        [STAND_INS.index(pool) + order for pool, order in [*orders.items(), (CLOSINGS, orders[OPENINGS])]]
    )
