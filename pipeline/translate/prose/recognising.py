"""Which language a text is in, if any. Given a URL, code or the wrong language, a model would invent a sentence."""

import re
from collections import Counter
from collections.abc import Sequence

from hanying.pipeline.text.items import find_items, without
from hanying.pipeline.text.languages import HAN, Language

HAN_CHARACTER, LATIN_WORD = re.compile(f"[{HAN}]"), re.compile("[A-Za-z]+")
ENGLISH = re.compile(r"[A-Za-z]{2}|\bI\b")
PROGRAM = re.compile(
    r"(?:>>>|\$ |#include|#define|#!) ?\S|[\w.\[\]]+ ?[-+*/:]?= ?\S+(?: [-+*/%] \S+)*$|[\w.]+\(.*\);?$(?<!\(s\))"
    r"|(?:def|class|function) [\w.]+ ?[(:{]|import [a-z_][\w.]*(?: as \w+|(?:, \w+)+)?;?$|from [\w.]+ import \w"
    r"|(?:for|if|elif|while|with) .*[\w)\]][(\[=<>].*[:{]$|(?:var|let|const|int) \w+ =|[\w.\[\]]+ = [\w.]*[(\[{\"']"
    r"|(?:sudo )?(?:git|pip3?|npm|npx|apt|apt-get|docker|conda|cd|ls|mkdir|curl|chmod|make|python3?|rm|cp|mv) "
    r"(?:(?:install|clone|commit|checkout|push|pull|add|status|run|build|update)\b|\S*[-/.~]\w).*(?<![a-z][.?!:])$"
    r"|(?:SELECT .* FROM|INSERT INTO|DELETE FROM) .*;$|.*\w\(.*\)(?:;| ?\{)$"
)
LONGEST_STATEMENT = 300  # characters
SAMPLE_LINES = 300


def has_prose(text: str, language: Language) -> bool:
    """Of a text whose items are hidden. Chinese quotes English freely, and English quotes only a little Chinese."""
    if language == "zh":
        return bool(HAN_CHARACTER.search(text))
    is_chinese = not text.isascii() and len(HAN_CHARACTER.findall(text)) > len(LATIN_WORD.findall(text)) / 2 + 1
    return bool(ENGLISH.search(text)) and not is_chinese


def is_code(line: str) -> bool:
    return len(line) <= LONGEST_STATEMENT and bool(PROGRAM.match(line))


def language_of_most(texts: Sequence[str]) -> Language | None:
    lines = [line.strip()[:2000] for text in texts[:: len(texts) // SAMPLE_LINES + 1] for line in text.split("\n", 20)]
    votes = Counter(filter(None, map(_language_of, lines)))
    return max(votes, key=lambda language: (votes[language], language)) if votes else None


def _language_of(line: str) -> Language | None:
    prose = "" if is_code(line) else without(line, [item for item in find_items(line, "zh") if item.value is None])
    chinese, english = len(HAN_CHARACTER.findall(prose)), len(LATIN_WORD.findall(prose))
    return "zh" if 2 * chinese > english else "en" if ENGLISH.search(prose) else None
