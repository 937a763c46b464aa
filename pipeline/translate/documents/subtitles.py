"""SRT, WebVTT and ASS. Only the dialogue is rewritten, since pysubs2 would not write back notes, names and settings."""

import html
import re
from itertools import count, groupby, takewhile

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.columns import script_of
from hanying.pipeline.sources.readers.subtitles import VTT_READING, event_lines, kind_of
from hanying.pipeline.text.sentences import PAUSES, pause_in
from hanying.pipeline.translate.documents.inline import Inline
from hanying.pipeline.translate.documents.passages import Translate
from hanying.pipeline.translate.documents.plain import LINE_ENDS, unwrapped

CODES = {
    "ass": re.compile(r"(\{[^{}]*\}|\\h)"),
    "srt": re.compile(r"(\{\\[^{}]*\}|[♪♫]+)"),
    "vtt": re.compile(r"(<[^<>]*>|[♪♫]+)"),
}
ASS_DIALOGUE = re.compile(r"(\s*Dialogue:(?:[^,]*,){9})(.*)")
DRAWING = re.compile(r"\{[^{}]*\\p[1-9]")
NEW_SPEAKER = re.compile(r"(?:<[^<>v]*>|\{[^{}]*\})*(?:[-–—]|<v[ .])")
LONGEST_LINE = {"en": 42, "zh": 20}  # characters


def rewrite_subtitles(text: str, translate: Translate) -> str:
    parts = LINE_ENDS.split(text)
    lines, kind = parts[::2], kind_of(text)
    if not (events := list(event_lines(translate.name, "\n".join(lines), kind))) and text.strip() not in ("", "WEBVTT"):
        raise HanyingError(f"{translate.name} holds no subtitles: it has no line with a start and an end.")
    for number, following in zip(events, [*events[1:], len(lines) + 2], strict=False):
        if kind != "ass":
            spoken = list(takewhile(str.strip, lines[number : following - 1]))
            spoken = (
                spoken[:-1] if spoken and number + len(spoken) == following - 1 and spoken[-1].isdigit() else spoken
            )
            if spoken:
                written = parts[2 * number - 1].join(_cue(spoken, kind, translate, number + 1))
                parts[2 * number : 2 * (number + len(spoken)) - 1] = [written, *[""] * (2 * len(spoken) - 2)]
        elif (found := ASS_DIALOGUE.fullmatch(lines[number - 1])) and not DRAWING.search(found[2]):
            spoken = re.split(r"\\[Nn]", found[2])
            if (translated := _cue(spoken, kind, translate, number)) != spoken:
                parts[2 * number - 2] = found[1] + r"\N".join(translated)
    return "".join(parts)


def _cue(lines: list[str], kind: str, translate: Translate, place: int) -> list[str]:
    """Lines belong together unless the speaker or the language changes."""
    turns, turn = count(1), 0
    keys = [
        (
            turn := next(turns) if NEW_SPEAKER.match(line) else turn,
            script_of(CODES[kind].sub("", VTT_READING.sub("", line))),
        )
        for line in lines
    ]
    groups = groupby(zip(keys, lines, strict=True), key=lambda keyed: keyed[0])
    return [line for _, group in groups for line in _turn([line for _, line in group], kind, translate, place)]


def _turn(lines: list[str], kind: str, translate: Translate, place: int) -> list[str]:
    inline, is_open = Inline[str](), False
    for number, part in enumerate(CODES[kind].split(VTT_READING.sub("", unwrapped(lines)))):
        if not number % 2:
            inline.add_text(html.unescape(part) if kind == "vtt" else part)
        elif part[0] == "{":  # styles are switched on and off, so they keep their order
            inline.add("closing" if is_open else "opening", part)
            is_open = not is_open
        else:
            inline.add("closing" if part[:2] == "</" else "opening" if re.match("<[a-z]", part) else "ornament", part)
    if not (parts := inline.translated(translate, place)):
        return lines
    codes = (part.content for part in parts if not isinstance(part, str))
    shown = "".join(part if isinstance(part, str) else "\0" for part in parts)
    if len(lines) > 1 and len(shown) > LONGEST_LINE[translate.target] and (at := pause_in(shown, PAUSES)):
        shown = f"{shown[:at].rstrip()}\n{shown[at:]}"
    shown = html.escape(shown, quote=False) if kind == "vtt" else shown.replace("-->", "->")
    return re.sub("\0", lambda _: next(codes), shown).split("\n")
