"""What a step of normalisation is."""

from collections.abc import Callable
from dataclasses import dataclass

from hanying.pipeline.text.spans import rewrite_prose


@dataclass(frozen=True)
class Step:
    name: str
    # Only texts that match this are rewritten. Polars runs it too, so: no look-around, and no \s, \d or \w.
    trigger: str
    change: Callable[[str], str]
    sees_spans: bool = False  # if not, they are hidden from it

    def rewrite(self, text: str) -> str:
        return self.change(text) if self.sees_spans else rewrite_prose(text, self.change)
