"""How a sentence's items are written for a model, and found again in what it writes."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import cycle

from hanying.pipeline.text.hidden import HIDDEN, Hidden
from hanying.pipeline.text.items import Item
from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.numbers import FIGURE
from hanying.pipeline.text.spans import MARK, find_spans
from hanying.pipeline.text.stand_ins import STAND_IN, spaced_for_a_model, stand_ins_for
from hanying.pipeline.translate.prose.decoys import Decoy

SPARE = "\0"  # where the model put something that stands for no item
CONTROLS = re.compile(f"[\0-\x1f]|{HIDDEN.pattern}")
A_YEAR = "1990"
NEVER_PROSE, SYNTAX = "{}<>`", "%*\\[]"
SUSPECT = re.compile(f"{MARK.pattern}|[{NEVER_PROSE}]")


class Notation:
    """With stand-ins, or if there are `decoys` with those."""

    def __init__(self, body: str, hidden: Hidden, language: Language, decoys: Sequence[Decoy] = ()) -> None:
        self.body, self.hidden, self.is_taught, self.items = body, hidden, not decoys, hidden.within(body)
        self.text, self.spellings = body, dict[Item, Decoy]()
        if self.items:
            taught = {item: (one, one) for item, one in stand_ins_for(self.items).items()}
            self.spellings = self._among(decoys) if decoys else taught
            text = HIDDEN.sub(lambda found: self.spellings.get(hidden.items[found[0]], ("", ""))[0], body)
            self.text = " ".join(text.split()) if decoys else spaced_for_a_model(text, language)

    def read(self, output: str) -> str:
        """The output, with each item that it has hidden as in the source."""
        if not self.items and output.isprintable() and not SUSPECT.search(output):
            return output
        waiting: dict[str, deque[Item]] = defaultdict(deque)
        for item, (_, spelling) in self.spellings.items():
            waiting[spelling].append(item)
        decoys = (rf"(?<![0-9][.,])(?<![0-9]){re.escape(one)}(?![.,]?[0-9])" for one in waiting)
        pattern = STAND_IN if self.is_taught else re.compile("|".join(decoys) or "(?!)")
        output = CONTROLS.sub(lambda found: found[0] * (self.is_taught and bool(STAND_IN.match(found[0]))), output)
        return pattern.sub(
            lambda found: self.hidden.characters[waiting[found[0]].popleft()] if waiting[found[0]] else SPARE,
            self._without_inventions(output),
        )

    def _without_inventions(self, output: str) -> str:
        """A tag or a placeholder of the model's own would break a program, as would half of one."""
        for _, start, end in reversed(list(find_spans(output))):
            output = output[:start] + ("".join(STAND_IN.findall(output[start:end])) or SPARE) + output[end:]
        marks = [*NEVER_PROSE, *(mark for mark in SYNTAX if mark in self.hidden.marks)]
        return output.translate({ord(mark): None for mark in marks if mark not in self.body})

    def _among(self, decoys: Sequence[Decoy]) -> dict[Item, Decoy]:
        """A number is spelled as itself, and a date as a year. Tags and emoji are left out, and placed by rule."""
        written = self.hidden.as_written(self.body)
        free = cycle([decoy for decoy in decoys if decoy[0] not in written] or decoys)

        def spelled(item: Item) -> Decoy:
            if item.value is not None and re.fullmatch(FIGURE, item.text):
                return item.text, item.text
            return (A_YEAR, A_YEAR) if item.kind == "year" else next(free)

        return {item: spelled(item) for item in self.items if item.kind not in ("opening", "closing", "ornament")}
