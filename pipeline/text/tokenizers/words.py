"""Word vocabularies: Chinese is segmented by jieba; Latin words, numbers and punctuation stay whole tokens.

A token that is written against the one before it, where a space would be usual, starts with a joiner; one written after
an unusual space starts with a space mark. So `U.S.`, `don't` and `我用 New York` all come back as they were.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from hanying.model.shape import PAD, UNK
from hanying.pipeline.text.languages import HAN, Language
from hanying.pipeline.text.tokenizers.jieba_cutter import shared_cutter

SPECIALS = ("<pad>", "<s>", "</s>", "<unk>")
JOINER, SPACE = "￭", "▁"

LETTER = rf"[^\W{HAN}]"
TOKEN = rf"[{HAN}]+|\d+(?:[.,:]\d+)+|(?<={LETTER})['’](?:s|t|d|m|re|ve|ll)\b|{LETTER}+|\S"
STARTS_WITH_HAN = re.compile(f"[{HAN}]")
WIDE = re.compile(f"[{HAN}\u3000-\u303f\uff00-\uffef]")
CLINGS_LEFT = re.compile(r"[.,!?;:%)\]}”’…/-]|'\w")
CLINGS_RIGHT = frozenset("([{“‘$/-")


def usually_spaced(left: str, right: str, language: Language) -> bool:
    if WIDE.match(left) or WIDE.match(right) or left in CLINGS_RIGHT or CLINGS_LEFT.match(right):
        return False
    return language == "en" or (left[-1].isalnum() and right[0].isalnum())


class Segmenter:
    def __init__(self, language: Language, terms: Sequence[str] = ()) -> None:
        self.language = language
        self.terms = frozenset(terms)
        self.term_pattern = re.compile(
            f"({'|'.join(map(_as_pattern, sorted(terms, key=len, reverse=True))) or '(?!)'})"
        )
        self.token_pattern = re.compile(rf"(\s*)({TOKEN})")

    def split(self, text: str) -> list[str]:
        tokens: list[str] = []
        previous = ""
        for spaced, word in self._words(text.replace(JOINER, " ").replace(SPACE, " ")):
            usual = not previous or spaced == usually_spaced(previous, word, self.language)
            tokens.append(word if usual else (SPACE if spaced else JOINER) + word)
            previous = word
        return tokens

    def join(self, tokens: Sequence[str]) -> str:
        text = previous = ""
        for token in tokens:
            word = token.lstrip(JOINER + SPACE)
            if previous and (token[0] == SPACE or (token == word and usually_spaced(previous, word, self.language))):
                text += " "
            text, previous = text + word, word
        return text

    def _words(self, text: str) -> Iterator[tuple[bool, str]]:
        """Each word, and whether a space comes before it."""
        parts = self.term_pattern.split(text) if self.terms else [text]
        for index, part in enumerate(parts):
            if index % 2:
                yield parts[index - 1][-1:].isspace(), part
                continue
            for space, run in self.token_pattern.findall(part):
                for word in shared_cutter().cut(run) if STARTS_WITH_HAN.match(run) else (run,):
                    yield bool(space), word
                    space = ""


def _as_pattern(term: str) -> str:
    """A Latin term matches only as a whole word."""
    before, after = (bool(re.match(LETTER, edge)) for edge in (term[0], term[-1]))
    return f"(?<!{LETTER})" * before + re.escape(term) + f"(?!{LETTER})" * after


class WordTokenizer:
    encodes_words_apart = False  # a token's mark depends on the one before

    def __init__(self, words: list[str], language: Language, terms: Sequence[str]) -> None:
        self.words = words
        self.size = len(words)
        self.ids = {word: index for index, word in enumerate(words)}
        self.segmenter = Segmenter(language, terms)

    def encode(self, texts: list[str]) -> list[list[int]]:
        # A word that is unknown with its mark may be known without it.
        find, marks = self.ids.get, JOINER + SPACE
        return [
            [find(token) or find(token.lstrip(marks), UNK) for token in self.segmenter.split(text)] for text in texts
        ]

    def decode(self, sentences: list[list[int]]) -> list[str]:
        return [self.segmenter.join([self.words[index] for index in ids if index >= UNK]) for ids in sentences]

    def pieces(self) -> list[str]:
        return list(self.words)

    def spelling(self, piece: str) -> list[int]:
        return self.encode([piece])[0] or [UNK]

    def halves(self) -> list[tuple[int, int]]:
        return [(PAD, PAD)] * self.size

    def labels(self, ids: list[int]) -> list[str]:
        return [self.words[index].lstrip(JOINER + SPACE) for index in ids]


def count_words(texts: list[str], language: Language, terms: Sequence[str]) -> Counter[str]:
    segmenter = Segmenter(language, terms)
    return Counter(token for text in texts for token in segmenter.split(text))


def most_frequent(counts: Counter[str], size: int, min_count: int) -> list[str]:
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    return [word for word in ranked[:size] if counts[word] >= min_count]
