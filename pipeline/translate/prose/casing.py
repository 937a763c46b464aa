"""English as the model's corpus writes it. The usual way to write a word is the one with the fewest pieces."""

import re
from functools import lru_cache

from hanying.model.shape import UNK
from hanying.pipeline.text.tokenizers import Tokenizer

WORD = re.compile(r"[A-Za-z]+(?:'[A-Za-z]+)?")
SHOUTED = re.compile(r"\b[A-Z]{3,}\b")
FIRST_LETTER = re.compile(r"""^[ "'“‘(]*[a-z]""")
SHORT_WORD = 3  # letters; a title may leave these in lower case
UNKNOWN_PIECES = 100


class Casing:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.usual = lru_cache(2**16)(self._usual)
        self.has_curly_quotes = self._rarity("“") < self._rarity('"')

    def ordinary(self, sentence: str) -> str:
        """Capitals, title case and lower case become the case of an ordinary sentence."""
        if sentence.isupper() or sentence.islower() or _is_a_title(sentence):
            return _capitalised(WORD.sub(self._recased, sentence))
        sentence = SHOUTED.sub(self._calmed, sentence)
        return _capitalised(sentence) if sentence[-1] in ".?!" else sentence

    def continued(self, clause: str) -> str:
        """A clause that the model wrote as a sentence."""
        first = WORD.match(clause)
        return (
            self._recased(first) + clause[first.end() :] if first and first[0][1:] == first[0][1:].lower() else clause
        )

    def _recased(self, found: re.Match[str]) -> str:
        stem, apostrophe, ending = found[0].partition("'")
        return self.usual(stem) + apostrophe + ending.lower()

    def _calmed(self, found: re.Match[str]) -> str:
        usual = self.usual(found[0])
        return usual if self._pieces(usual) == 1 and self._pieces(found[0]) > 2 else found[0]

    def _usual(self, word: str) -> str:
        if word in ("i", "I"):
            return "I"
        spellings = [word.lower(), word.capitalize(), word.upper()]
        best = min(spellings, key=self._pieces)
        # Of a word that the vocabulary has in no form, a capital may mark a name.
        return word if self._pieces(best) >= self._pieces(word) > 2 and not word.isupper() else best

    def _pieces(self, word: str) -> int:
        (ids,) = self.tokenizer.encode([word])
        return len(ids) + UNKNOWN_PIECES * (UNK in ids)

    def _rarity(self, mark: str) -> tuple[int, int]:
        """Pieces are numbered by frequency."""
        return self._pieces(f"a{mark}"), self.tokenizer.encode([f"a{mark}"])[0][-1]


def _is_a_title(sentence: str) -> bool:
    if " " not in sentence or sentence[1:].islower():
        return False
    words = WORD.findall(sentence)
    lower = [word for word in words if word[0].islower()]
    return len(words) > 1 and 2 * len(lower) < len(words) and all(len(word) <= SHORT_WORD for word in lower)


def _capitalised(sentence: str) -> str:
    return FIRST_LETTER.sub(lambda start: start[0].upper(), sentence)
