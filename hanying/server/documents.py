"""A request's text as the passages to translate, and the layout around them, which is kept as it is."""

import html
import re
from collections.abc import Iterable

from hanying.pipeline.text.sentences import has_words

LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
# No alternative can fail after a long scan, so that unclosed markup takes linear time.
MARKUP_OR_TEXT = re.compile(
    r"<!--.*?(?:-->|\Z)"
    r"|<(script|style|code|pre|textarea)\b.*?(?:</\1\s*>|\Z)"
    r"""|<[/!?a-z](?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*+>?"""
    r"|(?P<text>\S(?:\s*+(?:[^<\s]|<(?![/!?a-z])))*+)",
    re.DOTALL | re.IGNORECASE,
)


class Document:
    def __init__(self, text: str, is_html: bool = False) -> None:
        self.text, self.is_html = text, is_html
        if is_html:
            runs = (run for run in MARKUP_OR_TEXT.finditer(text) if run["text"] and has_words(html.unescape(run[0])))
            passages = {run.span(): " ".join(html.unescape(run[0]).split()) for run in runs}
        else:
            passages = {found.span(): found[0] for found in LINE.finditer(text)}
        self.spans, self.passages = list(passages), list(passages.values())

    def filled_with(self, translations: Iterable[str]) -> str:
        parts, position = [], 0
        for (start, end), translation in zip(self.spans, translations, strict=True):
            parts += [self.text[position:start], html.escape(translation, quote=False) if self.is_html else translation]
            position = end
        return "".join([*parts, self.text[position:]])
