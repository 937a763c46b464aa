"""The guarantee: whatever a model wrote, each item ends up in the translation once, and tags nest as they should."""

import re
from collections.abc import Iterator

from hanying.pipeline.text.hidden import HIDDEN, Hidden
from hanying.pipeline.text.items import Item
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.numbers import FIGURE
from hanying.pipeline.translate.prose.notation import SPARE

NUMBER = re.compile(FIGURE)
GAPS = {"en": re.compile(r" |[.!?]*$"), "zh": re.compile(r"(?<![A-Za-z0-9.,%])(?!$)|[。！？]*$")}
LEFT_BY_A_SPARE = re.compile(f" ?{SPARE}+(?=[ .,;:!?]|$)|{SPARE}+")
TAGS = ("opening", "closing")


def settle(source: str, output: str, hidden: Hidden, target: Language) -> tuple[str, set[Item]]:
    """The output with all of the source's items, and those of them that had to be placed by rule."""
    items = hidden.within(source)
    placed = {item for item in items if hidden.characters[item] not in output}
    for item in items:
        if item in placed:
            output = _with(item, source, output, hidden, target)
    output = LEFT_BY_A_SPARE.sub("", output).strip()
    for ordered in _groups_out_of_order(items, hidden.within(output)):
        placed |= set(ordered)
        output = _in_order(output, [hidden.characters[item] for item in ordered])
    return output, placed


def _with(item: Item, source: str, output: str, hidden: Hidden, target: Language) -> str:
    character = hidden.characters[item]
    if item.value is not None:  # the model may have written another number
        for number in NUMBER.finditer(output):
            if number[0] not in NUMBER.findall(source):
                return output[: number.start()] + character + output[number.end() :]
    if SPARE in output and item.kind not in TAGS:
        return output.replace(SPARE, character, 1)
    place = source.index(character)
    earlier = [output.find(one) + 1 for one in HIDDEN.findall(source, 0, place)]
    share = len(source[:place].strip()) / max(1, len(source.rstrip(".。!?！？")) - 1)
    aim = max([round(share * len(output.rstrip(".。!?！？"))), *earlier[-1:]])
    at = min([0, *(gap.start() for gap in GAPS[target].finditer(output))], key=lambda gap: abs(gap - aim))
    at = max([at, *earlier[-1:]]) if item.kind == "closing" else at
    if target == "en" and item.kind not in TAGS:
        character = f" {character}" if at else f"{character} "
    return output[:at] + character + output[at:]


def _groups_out_of_order(source: list[Item], output: list[Item]) -> Iterator[list[Item]]:
    tags, written = ([item for item in side if item.kind in TAGS] for side in (source, output))
    if tags != written and (_parents(tags) is None or _parents(tags) != _parents(written)):
        yield tags
    positional, written = ([item for item in side if item.goes_by_position] for side in (source, output))
    if positional != written:
        yield positional


def _parents(tags: list[Item]) -> dict[Item, Item | None] | None:
    """For each opening, the one that it lies in. None unless all are paired and nested."""
    parents: dict[Item, Item | None] = {}
    unclosed: list[Item] = []
    for tag in tags:
        if tag.kind == "opening":
            parents[tag] = unclosed[-1] if unclosed else None
            unclosed.append(tag)
        elif not unclosed or unclosed.pop() is not tag.partner:
            return None
    return None if unclosed else parents


def _in_order(output: str, characters: list[str]) -> str:
    coming = iter(characters)
    return re.sub(f"[{''.join(characters)}]", lambda _: next(coming), output)
