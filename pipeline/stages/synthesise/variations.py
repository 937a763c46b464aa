"""New sentences from a few, for a model to translate: two that share a word trade their endings there."""

import random
import re
from collections import defaultdict

from hanying.pipeline.text.languages import HAN, Language

PIVOTS = {"zh": re.compile(f"(?=([{HAN}]{{2}}))"), "en": re.compile(r"(?<= )([a-z]+ )")}
TRIES_FOR_EACH = 4
LONGEST_SHARE = 1.3  # of the longer of the two


def variations(sentences: list[str], language: Language, count: int) -> list[str]:
    """Up to `count`, none of which is among the sentences."""
    pivots = [[(found[1], found.start()) for found in PIVOTS[language].finditer(text, 1)] for text in sentences]
    places = defaultdict(list)
    for text, own in zip(sentences, pivots, strict=True):
        for pivot, at in own:
            places[pivot].append((text, at))
    usable = [(text, own) for text, own in zip(sentences, pivots, strict=True) if own]
    known, made, chance = set(sentences), dict[str, None](), random.Random(0)
    for _ in range(TRIES_FOR_EACH * count if usable else 0):
        first, own = chance.choice(usable)
        pivot, end = chance.choice(own)
        second, start = chance.choice(places[pivot])
        text = first[:end] + second[start:]
        if text not in known and len(text) <= LONGEST_SHARE * max(len(first), len(second)):
            made[text] = None
            if len(made) == count:
                break
    return list(made)
