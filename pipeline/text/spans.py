"""Protected spans: the parts of a text that are not prose. This is their one definition.

Python and Polars both run these patterns, so they have no look-around and no shorthand classes. Every repeat is
bounded, or ends at a brace, so that a huge line takes linear time.
"""

import re
import string
from collections.abc import Callable, Iterator
from itertools import batched
from typing import NamedTuple

_ADDRESS_END = r"""[^\x00-\x20<>"`，。！？；、（）“”「」【】]"""
_PATH_PART = r"[A-Za-z0-9_.@+~$%*-]{1,80}"
_PICTURE = "[\U0001f000-\U0001faff\u2600-\u27bf\u2b50\u2b55\u231a\u231b\u23e9-\u23fa]"
_HTML = "a|b|i|u|p|br|hr|em|strong|div|span|img|h[1-6]|li|ul|ol|table|tr|td|html|body"

IN_BRACES = "[^{}]*"  # what may stand between two braces, such as the branches of an ICU message and those of theirs
for _ in range(8):
    IN_BRACES = rf"(?:[^{{}}]|\{{{IN_BRACES}\}})*"
PHRASE_TAG = r"\{[0-9biu_^]{1,4}>|<[0-9biu_^]{1,4}\}"  # as in {1>bold<1}

# With its reStructuredText role, or as a reStructuredText link.
CODE = r"(?::[a-z]{1,20}(?::[a-z]{1,20})?:)?(?:``[^`]{1,300}``|`[^`]{1,300}`_{0,2})"
# The tags that are surely markup. A bare <name> may be a placeholder, which translators translate.
MARKUP = r"""(?i:</[a-z][a-z0-9:_-]{0,40}>|<[a-z][a-z0-9:_-]{0,40}(?: [^<>]{0,300}=[^<>]{0,300}| ?/)>"""
MARKUP += f"|<(?:{_HTML})>|<!--|<!doctype)"
KINDS = {
    "code": CODE
    + r"""|[A-Za-z_][A-Za-z0-9_.]{0,40}[(\[][^()\[\]"']{0,100}["'][^()\[\]]{0,100}[)\]]""",  # print("你好, 世界!")
    "link": r"!?\[[^\[\]]{0,300}\]\([^() ]{1,500}(?: \"[^\"]{0,200}\")?\)",
    "url": rf"(?:https?://|ftp://|www\.){_ADDRESS_END}{{0,2000}}[A-Za-z0-9/=#_&%~+\u4e00-\u9fff-]",
    "address": r"[A-Za-z0-9][A-Za-z0-9._%+-]{0,63}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){1,6}",
    "path": rf"(?:[A-Za-z]:|\\)(?:\\{_PATH_PART}){{1,30}}"
    rf"|(?:~|\.\.?)(?:/{_PATH_PART}){{1,30}}|(?:/{_PATH_PART}){{2,30}}",
    "placeholder": "|".join(
        (
            r"\{ ?[A-Za-z0-9_]{1,40}, ?(?:plural|select|selectordinal),"  # ICU
            rf"{IN_BRACES}\}}",
            PHRASE_TAG,
            r"%L(?:n|[0-9]{1,2})|%[0-9]{1,2}\$(?:[,(][0-9.]{0,5}[df]|[tT][A-Za-z])",  # Qt; Java
            r"\$[A-Za-z][A-Za-z0-9_]{0,40}\$|\$t\([A-Za-z0-9_.:-]{1,100}\)",  # browser extensions; i18next
            r"\{\{[^{}]{1,100}\}\}|[$%]?\{(?:[^{}\\][^{}]{0,100})?\}",
            r"%(?:\([A-Za-z0-9_]{1,40}\)|[0-9]{1,2}\$)?[-+#0]?[0-9]{0,3}(?:\.[0-9]{1,2})?"
            r"(?:ll?|hh?|z)?[sdiufFxXeEgGcpr@]",
            r"%[0-9]{1,2}|%[A-Z_]{3,40}%?",
        )
    ),
    "tag": r"</?[A-Za-z][A-Za-z0-9:_.-]{0,40}(?: [^<>]{0,300})?/?>",
    "emoji": f"(?:{_PICTURE}[\ufe0f\u200d]{{0,2}}){{1,20}}",
}
# Every span has one of these marks at its start, or after a few such letters. Searching for a mark is far quicker.
MARK = re.compile("[`\\[({<%$@/\\\\\u231a-\u2b55\U0001f000-\U0001faff]")
MARK_OR_WWW = re.compile(f"{MARK.pattern}|www\\.")
LEADING, MOST_LEADING = string.ascii_letters + string.digits + "_.:+-~$!", 64
SPAN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in KINDS.items()))
IN_BACKTICKS = re.compile("`(?:`[^`]{1,300}`|[^`]{1,300})`")
IN_BRACKETS = re.compile(r"""[(\[<](?:(?<=<)[^>]{0,400}|[^()\[\]"']{0,100}+["'][^()\[\]]{0,100})""")
ADDRESS = re.compile(KINDS["url"])
STAND_IN = "\U0010fffd"  # a private character, which no step of normalising touches


class Span(NamedTuple):
    kind: str
    start: int
    end: int


def find_spans(text: str) -> Iterator[Span]:
    search, position = (MARK_OR_WWW if "www." in text else MARK).search, 0
    while mark := search(text, position):
        at = mark.start()
        before = text[max(position, at - MOST_LEADING) : at]
        position = at + 1
        for start in range(at - len(before) + len(before.rstrip(LEADING)), position):
            inside_a_word = 0 < start < at and text[start].isalnum() and text[start - 1] in string.ascii_letters
            if not inside_a_word and (found := SPAN.match(text, start)) and not _is_prose(found):
                yield Span(str(found.lastgroup), start, position := found.end())
                break


def _is_prose(found: re.Match[str]) -> bool:
    """`he/she/it` is no path, and `50%off` has no placeholder."""
    before = found.string[found.start() - 1 : found.start()]
    return before.isascii() and (before.isalnum() if found[0][0] == "/" else found[0][0] == "%" and before.isdigit())


def enclosed(text: str) -> str:
    """A quick superset of the spans that can hold spaces or Chinese. Work that finds none there need not find spans."""
    parts = IN_BACKTICKS.findall(text) + IN_BRACKETS.findall(text)
    parts += ADDRESS.findall(text) if "//" in text or "www." in text else ()
    parts += [text[text.find("{") : text.rfind("}")]] if "{" in text else ()
    parts += [text[text.find("[") : text.rfind(")")]] if "](" in text else ()
    return "".join(parts)


def prose_of(text: str) -> str:
    """The text with a space for each span."""
    edges = [0, *(edge for span in find_spans(text) for edge in span[1:]), len(text)]
    return " ".join(text[start:end] for start, end in batched(edges, 2))


def rewrite_prose(text: str, rewrite: Callable[[str], str], with_spaces: bool = True) -> str:
    """Apply `rewrite` to a text in which each span, by default with the spaces around it, is one inert character."""
    if STAND_IN in text or not (spans := list(find_spans(text))):
        return rewrite(text)
    prose, kept, position = [], [], 0
    for _, start, end in spans:
        start -= with_spaces and start > position and text[start - 1] == " "
        end += with_spaces and text[end : end + 1] == " "
        prose.append(text[position:start])
        kept.append(text[start:end])
        position = end
    rewritten = rewrite(STAND_IN.join([*prose, text[position:]])).split(STAND_IN)
    if len(rewritten) != len(kept) + 1:  # an entity spelled the stand-in
        return text
    return "".join(part + span for part, span in zip(rewritten, [*kept, ""], strict=True))
