"""A text's translation in sentences, so that the page can mark each one and offer others for it."""

import re
from itertools import pairwise
from typing import Any

from hanying.pipeline.text.items import find_items, without
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.sentences import join_sentences, sentence_ends
from hanying.pipeline.translate.translator import Translator

PAIRED = {"“": "”", "「": "」", "『": "』", "（": "）", "(": ")"}


def by_sentence(
    translator: Translator, texts: list[str], terms: tuple[tuple[str, str], ...]
) -> list[list[dict[str, Any]]]:
    """Each sentence comes with what goes `before` it: line ends, indentation or a space."""

    def translated(text: str) -> list[dict[str, Any]]:
        parts: list[tuple[str | None, str]] = []
        for space, line in re.findall(r"(\s*)(\S[^\n]*)", text):
            is_known = line.strip() in translator.texts.memory
            first, *rest = [line] if is_known else _sentences(line, translator.source)
            parts += [(space, first), *((None, sentence) for sentence in rest)]
        results = translator.results([source.strip() for _, source in parts], terms=dict(terms))
        sentences: list[dict[str, Any]] = []
        for (before, source), found in zip(parts, (result.assessed() for result in results), strict=True):
            if before is None:
                seam = [sentences[-1]["text"][-1:], found.text[:1]]
                before = " " * (join_sentences(seam, translator.target) != "".join(seam))
            sentences.append({"before": before, "source": source.strip(), **found._asdict()})
        return sentences

    return list(map(translated, texts))


def _sentences(line: str, language: Language) -> list[str]:
    """What is inside quotation marks, brackets or a pair of tags stays together."""
    items = find_items(line, language)
    prose, tags = without(line, items), [(item.partner.start, item.end) for item in items if item.partner]

    def is_outside(end: int) -> bool:
        is_closed = all(prose.count(left, 0, end) <= prose.count(right, 0, end) for left, right in PAIRED.items())
        return is_closed and prose.count('"', 0, end) % 2 == 0 and not any(start < end < stop for start, stop in tags)

    ends = filter(is_outside, sentence_ends(prose, language))
    return [line[start:end] for start, end in pairwise([0, *ends, len(line)]) if line[start:end].strip()]
