"""Cutting a line into what a model can translate, and joining the translations."""

import re

from hanying.pipeline.text.hidden import BREAK, CLOSING, OPENING, ORNAMENT, WORD
from hanying.pipeline.text.languages import HAN, Language

CLOSERS = "”’」』）)】\\]\"'"
OPENERS = ("“", "「", "『", '"')
# A title is matched whole, so that no sentence ends inside it.
ENDS = {
    "zh": re.compile(rf"《[^《》]{{0,200}}》|(?P<mark>[。！？!?]+|…+[。！？]*)(?P<closers>[{CLOSERS}{CLOSING}]*)"),
    "en": re.compile(rf"(?P<mark>[.!?…]+)(?P<closers>[{CLOSERS}{CLOSING}]*)(?= |[{ORNAMENT}]|[{OPENING}]+[A-Z])"),
}
CHINESE_START = re.compile(f" ?[{HAN}“「『{OPENING}{ORNAMENT}]")
NEXT_WORD = re.compile(rf"[ {ORNAMENT}]*(?:- )?[\"“‘'(\[{OPENING}]*([A-Za-z]+|[0-9{WORD}])")
TITLE = re.compile(
    r"(?i:\b(?:mrs?|ms|dr|prof|st|mt|vs|cf|gen|gov|sen|rep|rev|capt|col|lt|sgt|e\.g|i\.e|approx|resp|incl|esp))\.$"
)
BEFORE_A_NUMBER = re.compile(
    r"(?i:\b(?:nos?|figs?|vol|ch|pp?|sec|art|eq|ca?|max|min|jan|feb|mar|apr|aug|sept?|oct|nov|dec))\.$"
)
ABBREVIATION = re.compile(r"(?:(?<![\w'])[A-HJ-Za-hj-z]|\.[A-Za-z]|\b(?i:jr|sr|inc|ltd|co|corp|etc|al|dept))\.$")
# After an abbreviation, a capital may start a name. These start sentences.
STARTER = re.compile(
    "(?i:i|s?he|it|we|you|they|the|this|that|these|those|there|an?|my|our|your|his|her|their|but|and|so|then|if|in|when"
    "|what|where|why|who|how|do|did|don|does|is|are|can|let|please|however|now)"
)
# Where to cut a sentence that is too long, best first.
PAUSES = [re.compile(pause) for pause in (r"[。！？]+[”」]?|[.!?]\s", r"[；：]|[;:]\s", r"，|,\s", "、", r"\s")]
CLAUSE_PAUSES = PAUSES[:3]
JOINED_AS_IT_IS = re.compile(f"[ {BREAK}]")
LOOK_BACK = 40  # characters; it keeps the time linear


def sentence_ends(line: str, language: Language) -> list[int]:
    """Where a sentence ends and another starts, inside quotations too. Spans have to be hidden."""
    is_end = _ends_chinese_sentence if language == "zh" else _ends_english_sentence
    ends = [0]
    for found in ENDS[language].finditer(line):
        if found["mark"] and found.end() < len(line):
            before = line[max(ends[-1], found.start() - LOOK_BACK) : found.end("mark")]
            if has_words(before) and is_end(found, before):
                ends.append(found.end() - _opens_a_quotation(found))
    return ends[1:]


def _opens_a_quotation(found: re.Match[str]) -> bool:
    """Chinese has no space to tell which sentence a straight quote belongs to."""
    recent = found.string[max(0, found.end() - 50 * LOOK_BACK) : found.end()]
    return found[0][-1] == '"' and not found[0].isascii() and recent.count('"') % 2 == 1


def _ends_chinese_sentence(found: re.Match[str], before: str) -> bool:
    after = found.string[found.end() : found.end() + 2]
    if found["mark"][-1] == "。":
        return True
    if set(found["closers"]) & set(CLOSERS):  # “你好！”他说。
        return after.lstrip().startswith(OPENERS)
    return found["mark"][-1] in "！？" or bool(CHINESE_START.match(after))


def _ends_english_sentence(found: re.Match[str], before: str) -> bool:
    if not (start := NEXT_WORD.match(found.string, found.end())):
        return False
    word, mark, is_enclosed = start[1], found["mark"], bool(set(found["closers"]) & set(CLOSERS))
    if mark[-1] in "!?":  # "Hello!" Tom said.
        return not is_enclosed or start[0].lstrip().startswith(OPENERS)
    if mark != "." or is_enclosed:
        return word[0].isupper() or (mark == "." and not ABBREVIATION.search(before))
    if TITLE.search(before) or (BEFORE_A_NUMBER.search(before) and not word.isalpha()):
        return False
    is_initial = len(word) == 1 and found.string.startswith(".", start.end())
    return not ABBREVIATION.search(before) or (word[0].isupper() and not is_initial and bool(STARTER.fullmatch(word)))


def has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


def pause_in(text: str, pauses: list[re.Pattern[str]]) -> int | None:
    """The strongest one near the middle."""
    for margin in (len(text) // 5 + 1, len(text) // 20 + 1):
        for pause in pauses:
            if cuts := [found.end() for found in pause.finditer(text, margin, len(text) - margin)]:
                return min(cuts, key=lambda place: abs(place - len(text) // 2))
    return None


def join_sentences(sentences: list[str], language: Language) -> str:
    parts: list[str] = []
    for sentence in filter(None, sentences):
        seam = parts[-1][-1] + sentence[0] if parts else " "
        is_spaced = (language == "en" or seam.isascii()) and not JOINED_AS_IT_IS.search(seam)
        parts.append(f" {sentence}" if is_spaced else sentence)
    return "".join(parts)
