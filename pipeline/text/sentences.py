"""Cutting a line into what a model can translate, and joining the translations."""

import re

from hanying.pipeline.text.languages import Language

# A quotation or an aside is matched whole, so that no sentence ends inside it.
ASIDE = r'“[^“”]*”|「[^「」]*」|（[^（）]*）|《[^《》]*》|\([^()]*\)|"[^"]*"'
MARKS_AND_ASIDES = re.compile(rf"{ASIDE}|[.!?。！？]+[”’」）)]*")
CLOSERS = "”’」）)\"'"
OPENERS = ("“", "「", '"')
ABBREVIATION = re.compile(
    r"(?:\b[A-Z]|\.[A-Za-z]|\b(?i:mrs?|ms|dr|prof|st|mt|jr|sr|vs|cf|gen|gov|sen|rep|rev|capt|col|lt|sgt|inc|ltd|co))\.$"
)
ENGLISH_START = re.compile(r"\s+[\"“‘'(]?[A-Z]")
# Where to cut a sentence that is too long, best first.
PAUSES = [re.compile(pause) for pause in (r"[。！？]+[”」]?|[.!?]\s", r"[；：]|[;:]\s", r"[，、]|,\s", r"\s")]


def split_sentences(line: str, language: Language) -> list[str]:
    ends = _ends_chinese_sentence if language == "zh" else _ends_english_sentence
    sentences, start = [], 0
    for found in MARKS_AND_ASIDES.finditer(line):
        # Looking back only so far keeps the time linear. A list's number, as in "1. Open it", has no words.
        recent = line[max(start, found.end() - 40) : found.end()]
        if (
            found.end() < len(line)
            and ends(found[0], recent, line[found.end() : found.end() + 8])
            and has_words(recent)
        ):
            sentences.append(line[start : found.end()].strip())
            start = found.end()
    return [sentence for sentence in (*sentences, line[start:].strip()) if sentence]


def _ends_chinese_sentence(found: str, before: str, after: str) -> bool:
    if found.startswith(("(", "（", "《")):
        return False
    mark = found.rstrip(CLOSERS)[-1:]
    if mark in ("！", "？") and found[-1] != mark:  # “你好！”他说。
        return after.lstrip().startswith(OPENERS)
    return mark in ("。", "！", "？") or (found in ("!", "?") and not after[0].isascii())


def _ends_english_sentence(found: str, before: str, after: str) -> bool:
    mark = found.rstrip(CLOSERS)[-1:]
    if mark in ("!", "?") and found[-1] != mark:  # "Hello!" Tom said.
        return after[0].isspace() and after.lstrip().startswith(OPENERS)
    return mark in (".", "!", "?") and bool(ENGLISH_START.match(after)) and not ABBREVIATION.search(before)


def has_words(text: str) -> bool:
    return any(map(str.isalpha, text))


def halve(text: str) -> list[str]:
    """Two shorter texts, cut at the strongest pause near the middle."""
    cut = middle = len(text) // 2
    for pause in PAUSES:
        if cuts := [found.end() for found in pause.finditer(text, len(text) // 5, len(text) * 4 // 5)]:
            cut = min(cuts, key=lambda place: abs(place - middle))
            break
    return [text[:cut].strip(), text[cut:].strip()]


def join_sentences(sentences: list[str], language: Language) -> str:
    if language == "en":
        return " ".join(filter(None, sentences))
    parts: list[str] = []
    for sentence in filter(None, sentences):
        parts.append(f" {sentence}" if parts and (parts[-1][-1] + sentence[0]).isascii() else sentence)
    return "".join(parts)
