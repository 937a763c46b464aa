"""Text in the right script but the wrong language. An identifier is slow, so it only sees what looks suspicious."""

from functools import cache
from typing import Any

import polars as pl

from hanying.pipeline.text.spans import prose_of

# The commonest words of English, and of the larger languages that share its letters, less any that both have.
ENGLISH = "the|and|that|this|with|you|your|are|have|not|from|she|they|what|which|when|would|been|were|his|for|of"
FOREIGN = (
    "le|la|les|des|du|un|une|est|et|je|tu|il|elle|nous|vous|ils|ne|pas|que|qui|ce|dans|sur|avec|au|mon|suis|de|en"
    "|el|los|las|una|es|por|para|con|del|yo|se|su|mi|muy|y|os|um|uma|eu|em|com|di|che|non|sono|gli|della|ho"
    "|der|das|den|dem|ein|eine|und|ist|nicht|ich|sie|wir|zu|mit|auf|er|het|een|ik|niet|zijn|van|och|jag|ikke|jeg|det"
    "|yang|dan|ini|itu|saya|tidak|nie|jest|bir|ve|ei|ja|mga|ang"
)
FEWEST_WORDS = 3
LANGUAGES = "en fr de es pt it nl sv da no fi pl cs sk ro hu tr id vi hr ca eo tl la sw".split()  # noqa: SIM905
MARGIN = 1.2  # in log-likelihood, for each square root of a byte: short, technical English often looks like Latin
CANTONESE = (
    "[嘅咗喺啲哋佢嚟冇嘢噉㗎喎啱咁乜睇嗰谂諗]|唔[系係好知会會使可得到该該想见見同]|[点點]解[你我佢]|而家[我你佢]"
)
JAPANESE = r"\p{Han}[はがをにのでとへもしすたてるれな]|です|ます"
QUOTED = "[《「『“（(][^》」』”）)]{0,100}[》」』”）)]"
CHARACTERS_PER_SIGN = 20


def is_not_mandarin(chinese: pl.Series) -> pl.Series:
    """Written Cantonese and Japanese, which share its characters. A title or a quotation may be in either."""
    found = chinese.str.contains(f"{CANTONESE}|{JAPANESE}")
    prose = chinese.filter(found).str.replace_all(QUOTED, "")
    signs = prose.str.count_matches(f"{CANTONESE}|{JAPANESE}")
    return found.scatter(found.arg_true(), (signs > 0) & (signs * CHARACTERS_PER_SIGN >= prose.str.len_chars()))


def could_be_foreign(english: pl.Series) -> pl.Series:
    hints = english.str.contains(
        rf"(?:^|[ (\"])(?i:{FOREIGN})[ ,.?!]|(?:^| )(?i:[cjldn]|qu)'[a-z]{{2}}|[À-ÖØ-öø-žạ-ỹ¿¡]"
    )
    rows = hints.arg_true()
    return hints.scatter(rows, ~english.gather(rows).str.contains(rf"(?i)\b(?:{ENGLISH})\b"))


def is_foreign(chinese: str, english: str) -> bool:
    words = [word for word in prose_of(english).split() if word.strip(".,;:!?") not in chinese]  # not the copied names
    if (
        len(words) < FEWEST_WORDS or 2 * sum(word[0].isupper() for word in words[1:]) > len(words) - 1
    ):  # a name or a title
        return False
    text = " ".join(words)
    ranked = _identifier().rank(text)
    return bool(ranked[0][1] - dict(ranked)["en"] > MARGIN * len(text) ** 0.5)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(LANGUAGES)
    return identifier
