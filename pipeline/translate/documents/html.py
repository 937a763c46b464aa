"""HTML. Only passages and a few attributes are rewritten, so all else stays as it was typed."""

import html
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from itertools import accumulate
from typing import Literal, NamedTuple

from hanying.pipeline.sources.tags import language_of_tag
from hanying.pipeline.translate.documents.inline import Inline, Role
from hanying.pipeline.translate.documents.passages import Translate

PHRASES = re.compile(
    "a|abbr|b|bd[io]|big|cite|data|del|dfn|em|font|i|ins|mark|q|s|small|span|strike|strong|su[bp]|time|u"
)
WORDS = re.compile("code|kbd|samp|var|tt|math|input")
KEPT = re.compile("code|kbd|samp|var|tt|math|svg|pre|script|style|textarea|rt|rp")
VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")
ENDED_BY_THE_NEXT = re.compile("p|li|d[td]|t[dhr]|option")
ATTRIBUTE = re.compile(r"""(\s)([\w:-]+)(\s*=\s*)("[^"]*"|'[^']*'|[^\s>]+)""")
PROSE_ATTRIBUTES = ("alt", "title", "placeholder", "aria-label", "label")
PROSE_META = re.compile("(?i:(?:og:|twitter:)?(?:description|title)|keywords)")
CHARSET = re.compile(r"""(?i:(?<=charset=)(["']?)(?!utf-)[\w-]+)""")
LONG_REFERENCE = re.compile("&#0*([0-9]{1,8})[0-9]*")  # Python refuses to read thousands of digits


class Token(NamedTuple):
    kind: Literal["start", "end", "text", "other"]
    raw: str
    line: int
    name: str = ""
    attributes: dict[str, str | None] = {}  # noqa: RUF012

    @property
    def is_void(self) -> bool:
        return bool(VOID.fullmatch(self.name)) or self.raw.endswith("/>")

    @property
    def says_no(self) -> bool:
        classes = (self.attributes.get("class") or "").split()
        return (self.attributes.get("translate") or "").lower() == "no" or "notranslate" in classes


class _Tokeniser(HTMLParser):
    def tokens(self, text: str) -> list[Token]:
        self.found: list[tuple[Token, int]] = []
        self.feed(text.replace("&", "_"))  # references are read later
        self.close()
        line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        starts = [line_starts[token.line - 1] + column for token, column in self.found]
        tokens = [Token("other", text[: starts[0] if starts else None], 1)]
        for (token, _), start, end in zip(self.found, starts, [*starts[1:], len(text)], strict=False):
            tokens.append(token._replace(raw=text[start:end]))
        return tokens

    def _note(self, token: Token) -> None:
        line, column = self.getpos()
        if token.kind != "text" or not self.found or self.found[-1][0].kind != "text":
            self.found.append((token._replace(line=line), column))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._note(Token("start", "", 0, tag, dict(attrs)))

    handle_startendtag = handle_starttag

    def handle_endtag(self, tag: str) -> None:
        self._note(Token("end", "", 0, tag))

    def handle_data(self, data: str) -> None:
        self._note(Token("text", "", 0))

    def handle_comment(self, data: str) -> None:
        self._note(Token("other", "", 0))

    handle_decl = handle_pi = unknown_decl = handle_comment  # type: ignore[assignment]


def rewrite_html(text: str, translate: Translate, first_line: int = 1) -> str:
    parts, run = [], list[Token]()
    for token in _with_kept_elements_whole(_Tokeniser().tokens(text)):
        token = token._replace(line=token.line + first_line - 1)
        if token.kind == "start":
            token = token._replace(raw=_with_attributes(token, translate))
        is_inline = token.kind == "text" or _role(token)
        if not is_inline or _is_next_in_a_menu(token, run):
            parts.append(_passage(run, translate))
            run = []
        if is_inline:
            run.append(token)
        else:
            parts.append(token.raw)
    return "".join([*parts, _passage(run, translate)])


def _role(token: Token) -> Role | None:
    """None for what no sentence runs through."""
    if PHRASES.fullmatch(token.name) and token.kind != "other" and not token.is_void:
        return "opening" if token.kind == "start" else "closing"
    if token.name == "br":
        return "break"
    if token.name in ("img", "svg", "wbr") or token.raw.startswith("<!--"):
        return "ornament"
    return "word" if WORDS.fullmatch(token.name) or PHRASES.fullmatch(token.name) else None


def _is_next_in_a_menu(token: Token, run: list[Token]) -> bool:
    """Links with no words between them are no sentence."""
    if (token.kind, token.name) != ("start", "a"):
        return False
    last = [one for one in run[-2:] if one.kind != "text" or one.raw.strip(" \t\r\n|·")][-1:]
    return [(one.kind, one.name) for one in last] == [("end", "a")]


def _with_kept_elements_whole(tokens: list[Token]) -> Iterator[Token]:
    position = 0
    while position < len(tokens):
        first, end = tokens[position], position + 1
        if first.kind == "start" and (first.says_no or KEPT.fullmatch(first.name)):
            end = end if first.is_void else _end_of(tokens, position)
            first = first._replace(kind="other", raw="".join(token.raw for token in tokens[position:end]))
        yield first
        position = end


def _end_of(tokens: list[Token], start: int) -> int:
    name, inside = tokens[start].name, dict[str, int]()
    for position in range(start + 1, len(tokens)):
        token = tokens[position]
        if token.kind == "start" and not token.is_void:
            is_nested = any(inside.get(holder) for holder in ("ul", "ol", "dl", "table"))
            if token.name == name and ENDED_BY_THE_NEXT.fullmatch(name) and not is_nested:
                return position
            inside[token.name] = inside.get(token.name, 0) + 1
        elif token.kind == "end":
            if not inside.get(token.name):
                return position + (token.name == name)
            inside[token.name] -= 1
    return len(tokens)


def _with_attributes(tag: Token, translate: Translate) -> str:
    names = set(PROSE_ATTRIBUTES)
    if tag.name == "meta" and PROSE_META.fullmatch(tag.attributes.get("name") or tag.attributes.get("property") or ""):
        names.add("content")
    if tag.name == "input" and tag.attributes.get("type") in ("submit", "button", "reset"):
        names.add("value")

    def rewritten(attribute: re.Match[str]) -> str:
        space, name, equals, quoted = attribute.groups()
        new = value = _unescaped(quoted[1:-1] if quoted[0] in "\"'" else quoted)
        if name.lower() in names:
            new = translate(value, tag.line)
        elif (
            name.lower() in ("lang", "xml:lang")
            and translate.known
            and language_of_tag(value) not in (None, translate.target)
        ):
            new = translate.target_tag(None)
        return (
            attribute[0] if new == value else f'{space}{name}{equals}"{html.escape(new, False).replace('"', "&quot;")}"'
        )

    raw = ATTRIBUTE.sub(rewritten, tag.raw)
    return CHARSET.sub(r"\1utf-8", raw) if tag.name == "meta" else raw


def _passage(run: list[Token], translate: Translate) -> str:
    raw, inline = "".join(token.raw for token in run), Inline[str]()
    for token in run:
        if role := _role(token):
            inline.add(role, token.raw)
        else:
            inline.add_text(re.sub(r"[ \t\r\n]+", " ", _unescaped(token.raw)))
    line = next(
        (token.line + token.raw[: -len(token.raw.lstrip())].count("\n") for token in run if token.raw.strip()), 0
    )
    if not (parts := inline.translated(translate, line)):
        return raw
    written = "".join(html.escape(part, quote=False) if isinstance(part, str) else part.content for part in parts)
    return raw.replace(raw.strip(" \t\r\n"), written.strip(" "), 1)


def _unescaped(text: str) -> str:
    return html.unescape(LONG_REFERENCE.sub(r"&#\1", text))
