"""Markdown, with tables and front matter. A wrapped paragraph comes back as one line."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.token import Token

from hanying.pipeline.translate.documents.html import rewrite_html
from hanying.pipeline.translate.documents.inline import Inline
from hanying.pipeline.translate.documents.passages import Translate
from hanying.pipeline.translate.documents.plain import LINE_ENDS, unwrapped

FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\r?\n(?=[\w#\"\[])(?s:.*?)\n\1[ \t]*(?:\r?\n|\Z)")
# Lines that extensions of Markdown give a meaning.
DIRECTIVE = re.compile(r":::|!!!|\?\?\?|\[![A-Za-z]+\]$|\[TOC\]$|\{[%{].*[%}]\}$|import .* from ['\"]")
HARD_BREAK = re.compile(r"(?:  |(?<!\\)\\|<br ?/?>)$")
SYNTAX = re.compile(
    r"(?P<word>(?P<ticks>`++).{1,2000}?(?<!`)(?P=ticks)(?!`)|<[A-Za-z][\w+.-]*[:@][^ <>]*>"
    r"|\$\$?(?=\S)[^$]{1,300}(?<=\S)\$\$?(?!\d)|\\[!-/:-@\[-`{-~]|\[\[[^\[\]]+\]\])"
    r"|(?P<break>^\[\^[^\] ]+\]: *| ?\{[#:.][^{}]*\}$)"
    r"|(?P<ornament>\[\^[^\] ]+\]|<!--.{0,2000}?-->|(?<!\w):[a-z0-9_+-]{2,40}:(?!\w)|!\[\]\([^()]*\))"
    r"|(?P<start>!?\[)(?P<label>(?:[^\[\]]|\[[^\[\]]*+\])*+)\](?P<target>\((?:[^()]|\([^()]*+\))*+\)|\[[^\[\]]*+\])?"
    r"|(?<!\w)(?P<lines>__?)(?=[^\s_])(?P<stressed>[^_]{1,300})(?<=\S)(?P=lines)(?!\w)"
)
MARKS = "\\`*_[]<|#"
STARTS_A_BLOCK = re.compile(r"^(\d{1,9}(?=[.)] )|(?=[-+>=~][ ~]))")


class Stretch(NamedTuple):
    """Of one line."""

    line: int
    start: int
    end: int


def rewrite_markdown(text: str, translate: Translate) -> str:
    parts, found = LINE_ENDS.split(text), dict[str, dict[str, object]]()
    lines, endings = parts[::2], [*parts[1::2], ""]
    skipped = matter[0].count("\n") if (matter := FRONT_MATTER.match(text)) else 0
    parser = MarkdownIt().enable("table").disable("inline")
    tokens = parser.parse("\n".join([""] * skipped + lines[skipped:]), found)
    changes, columns = [], dict[int, int]()
    for before, token in zip(tokens[-1:] + tokens, tokens, strict=False):
        if token.type not in ("inline", "html_block") or token.content.startswith("$$"):
            continue
        stretches = list(_stretches(token, lines, columns if before.tag in ("td", "th") else None))
        for passage in _passages(stretches, lines) if token.type == "inline" else filter(None, [stretches]):
            (first, start, _), (last, _, end) = passage[0], passage[-1]
            if token.type == "inline":
                old = unwrapped([lines[one.line][one.start : one.end] for one in passage])
                new = _translated(old, translate, first + 1, found.get("references", {}))
            else:
                old = _between(lines, endings, first, start, last, end)
                new = rewrite_html(old, translate, first + 1)
            if new != old:
                changes.append((first, start, last, end, new))
    for first, start, last, end, new in reversed(changes):
        lines[first], endings[first] = lines[first][:start] + new + lines[last][end:], endings[last]
        lines[first + 1 : last + 1] = endings[first + 1 : last + 1] = [""] * (last - first)
    return "".join(line + ending for line, ending in zip(lines, endings, strict=True))


def _between(lines: list[str], endings: list[str], first: int, start: int, last: int, end: int) -> str:
    return ("".join(lines[number] + endings[number] for number in range(first, last)) + lines[last][:end])[start:]


def _stretches(token: Token, lines: list[str], columns: dict[int, int] | None) -> Iterator[Stretch]:
    """Where a token's content stands, between the marks of lists and quotes. `columns` follows the cells of a table."""
    for number, content in enumerate(token.content.split("\n"), token.map[0] if token.map else 0):
        content = content.strip() if columns is None else content.replace("|", "\\|")
        if content:
            start = (
                lines[number].rfind(content) if columns is None else lines[number].find(content, columns.get(number))
            )
            if start >= 0:
                if columns is not None:
                    columns[number] = start + len(content)
                yield Stretch(number, start, start + len(content))


def _passages(stretches: list[Stretch], lines: list[str]) -> Iterator[list[Stretch]]:
    passage: list[Stretch] = []
    for stretch in stretches:
        content = lines[stretch.line][stretch.start : stretch.end]
        is_directive = DIRECTIVE.match(content)
        if passage and (is_directive or content.startswith("[^")):
            yield passage
            passage = []
        if not is_directive:
            breaks = stretch != stretches[-1] and HARD_BREAK.search(lines[stretch.line])
            passage.append(stretch._replace(end=stretch.end - bool(breaks and breaks[0] == "\\")))
            if breaks:
                yield passage
                passage = []
    if passage:
        yield passage


def _translated(text: str, translate: Translate, line: int, references: Collection[str]) -> str:
    inline = Inline[str]()
    _read(text, inline, references)
    if not (parts := inline.translated(translate, line)):
        return text
    prose = "".join(inline.parts)
    escapes = {ord(mark): f"\\{mark}" for mark in MARKS if mark not in prose}
    written = "".join(part.translate(escapes) if isinstance(part, str) else part.content for part in parts)
    return written if STARTS_A_BLOCK.match(text) else STARTS_A_BLOCK.sub(r"\1\\", written)


def _read(text: str, inline: Inline[str], references: Collection[str]) -> None:
    position = 0
    for found in SYNTAX.finditer(text):
        inline.add_text(text[position : found.start()])
        position = found.end()
        if found["lines"]:  # between Chinese characters, only stars stress
            stars = "*" * len(found["lines"])
            _read(stars + found["stressed"] + stars, inline, references)
        elif found["start"]:
            target = found["target"] or ""
            if target in ("", "[]") and normalizeReference(found["label"]) in references:
                target = f"[{found['label']}]"
            inline.add("opening", found["start"])
            _read(found["label"], inline, references)
            inline.add("closing", f"]{target}")
        else:
            inline.add("word" if found["word"] else "break" if found["break"] else "ornament", found[0])
    inline.add_text(text[position:])
