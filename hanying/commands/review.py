"""What a file's run ends with: the passages that a person should check first."""

from collections import Counter

from hanying.commands.console import printable
from hanying.pipeline.translate.files import TranslatedPassage, trust

MOST_SHOWN, MOST_CHARACTERS = 10, 100
FLAGS = {
    "loop": "a loop was cut",
    "number": "a number was placed by rule",
    "span": "a span was placed by rule",
    "term": "a term was placed by rule",
    "length": "an odd length",
}


def review(passages: list[TranslatedPassage]) -> str:
    if not passages:
        return "There was nothing to translate."
    origins, flagged = Counter(one.origin for one in passages), sum(bool(one.flags) for one in passages)
    lines = [
        f"Passages: {origins['model']:,} by the model, {origins['memory']:,} from the memory, "
        f"{origins['copied']:,} copied. Flagged: {flagged:,}."
    ]
    distinct = {one.source: one for one in reversed(passages) if one.origin == "model"}
    lines += ["Check these first (--json lists all):"] * bool(distinct)
    for one in sorted(distinct.values(), key=trust)[:MOST_SHOWN]:
        why = "; ".join([f"confidence {one.confidence:.2f}", *(FLAGS[flag] for flag in one.flags)])
        lines += [f"  {one.file}, {one.place}: {why}", f"    {_shortened(one.source)}", f"    {_shortened(one.text)}"]
    return "\n".join(map(printable, lines))


def _shortened(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]}…"
