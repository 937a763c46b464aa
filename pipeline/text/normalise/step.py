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
    in_bulk: Callable[[list[str]], list[str]] | None = None  # the same as `rewrite` on each, sooner

    def rewrite_all(self, texts: list[str]) -> list[str]:
        return self.in_bulk(texts) if self.in_bulk else list(map(self.rewrite, texts))

    def rewrite(self, text: str) -> str:
        return self.change(text) if self.sees_spans else rewrite_prose(text, self.change)
