"""SRT, WebVTT and ASS: both languages in one file, or a file for each."""

import html
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import partial

import pysubs2
from pysubs2.formats import get_format_class

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.names import FileName
from hanying.pipeline.sources.readers.bilingual import is_japanese
from hanying.pipeline.sources.readers.columns import script_of, share_in
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.rows import Batches, Pair, in_batches
from hanying.pipeline.sources.readers.sides import Reader, Side, best_two
from hanying.pipeline.sources.readers.text import whole_text
from hanying.pipeline.sources.readers.timing import Cue, common_offset, matched_by_time
from hanying.pipeline.text.languages import LANGUAGES, Language

log = logging.getLogger(__name__)

MOST_BYTES = 2**25
ASS_EVENT = re.compile(r"^[ \t]*(?:Dialogue|Comment):", re.MULTILINE)
OVERRIDE_TAG = re.compile(r"\{\\[^{}]*\}")
VTT_READING = re.compile(r"<rt(?:\.[^<>]*)?>[^<]*(?:</rt>)?")
VTT_ANNOTATION = re.compile(rf"<\d[\d:.]*>|{VTT_READING.pattern}")  # the first is the time of a word
CHINESE_MARK = re.compile("[，。！？；：、…]")

warnings.filterwarnings("ignore", module=r"pysubs2\.")  # about styles, and times of day in the dialogue


def open_subtitles(document: Document) -> Reader | Side:
    cues = _cues(document)
    lines = [text for cue in cues for text in cue.texts]
    if is_japanese([text for text in lines if script_of(text) == "zh"]):
        raise NoPairsError(f"{document} is in Japanese, not in Chinese and English.")
    counts = [sum(language in map(script_of, cue.texts) for cue in cues) for language in LANGUAGES]
    if 2 * min(counts) > max(counts):
        return partial(_read_bilingual, document)
    language: Language = "zh" if share_in("zh", lines) >= 0.5 else "en"
    if FileName(document.name).language == "zh" and language == "en":
        raise NoPairsError(f"{document} is named as Chinese but holds little of it.")
    return Side(document, language, read_by_time)


def read_by_time(sides: Sequence[Side]) -> Batches:
    documents = [side.document for side in best_two(sides)]
    chinese, english = map(_cues, documents)
    label = " and ".join(map(str, documents))
    offset = common_offset(chinese, english)
    pairs = [] if offset is None else list(_timed_pairs(label, chinese, english, offset))
    if 3 * len(pairs) < min(len(chinese), len(english)):
        raise NoPairsError(f"{label} have few times in common. Are they subtitles for the same release of one film?")
    if offset:
        log.warning("%s: the English is timed %+.2f s from the Chinese; allowing for that", label, offset / 1000)
    return in_batches(pairs)


def _read_bilingual(document: Document) -> Batches:
    """A cue holds both languages, or each language has cues of its own."""
    pairs: list[Pair] = []
    alone: dict[Language, list[Cue]] = {"zh": [], "en": []}
    for cue in _cues(document):
        texts = _by_language(cue.texts)
        if len(texts) == 2:
            pairs.append((cue.line, _joined_chinese(texts["zh"]), " ".join(texts["en"]), None))
        else:
            alone[next(iter(texts))].append(cue)
    pairs += _timed_pairs(str(document), alone["zh"], alone["en"])
    return in_batches(sorted(pairs, key=lambda pair: pair[0]))


def _by_language(lines: list[str]) -> dict[Language, list[str]]:
    """A line without letters goes with the one above it."""
    texts: dict[Language, list[str]] = {}
    language: Language = next(filter(None, map(script_of, lines)), "en")
    for line in lines:
        language = script_of(line) or language
        texts.setdefault(language, []).append(line)
    return texts


def _timed_pairs(label: str, chinese: list[Cue], english: list[Cue], offset: int = 0) -> Iterator[Pair]:
    left_out = len(chinese) + len(english)
    for group in matched_by_time(chinese, english, offset):
        left_out -= sum(map(len, group))
        zh, en = ([text for cue in cues for text in cue.texts] for cues in group)
        yield group[0][0].line, _joined_chinese(zh), " ".join(en), None
    if left_out:
        log.info("%s: left out %s subtitle(s) without a translation", label, f"{left_out:,}")


def _joined_chinese(lines: list[str]) -> str:
    """Subtitles without punctuation mark a pause by a break. In others, a break only wraps the line."""
    if not any(map(CHINESE_MARK.search, lines)):
        return " ".join(lines)
    return re.sub(r"(?<=[!-~])\n(?=[!-~])|\n(?=-)", " ", "\n".join(lines)).replace("\n", "")


def _cues(document: Document) -> list[Cue]:
    text = re.sub(r"\r*\n|\r", "\n", whole_text(document, MOST_BYTES))
    kind = kind_of(text)
    text = _only_cues(text) if kind == "vtt" else text
    try:
        events = pysubs2.SSAFile.from_string(text, format_=kind).events
    except (ValueError, TypeError, pysubs2.Pysubs2Error) as error:
        raise HanyingError(f"{document} is not valid {kind.upper()} ({str(error)[:80]}).") from error
    cues = [
        Cue(line, event.start, event.end, texts)
        for line, event in zip(event_lines(document.name, text, kind), events, strict=True)
        if (texts := _spoken_lines(event, kind))
    ]
    if not cues:
        raise NoPairsError(f"{document} holds no subtitles.")
    return cues


def kind_of(text: str) -> str:
    if "[Events]" in text or ("-->" not in text and ASS_EVENT.search(text)):
        return "ass"
    return "vtt" if text.lstrip().startswith("WEBVTT") else "srt"


def _only_cues(text: str) -> str:
    """pysubs2 would take WebVTT's notes and cue names for dialogue. The lines keep their numbers."""
    lines, in_cue = [], False
    for line in VTT_ANNOTATION.sub("", text).split("\n"):
        in_cue = "-->" in line or (in_cue and bool(line))
        lines.append(line if in_cue else "")
    return "\n".join(lines)


def event_lines(name: str, text: str, kind: str) -> Iterator[int]:
    """The line of each event, which pysubs2 does not keep."""
    timestamp = getattr(get_format_class(kind), "TIMESTAMP", None)
    for number, line in enumerate(text.split("\n"), 1):
        if timestamp is None:
            if line.strip().startswith(("Dialogue:", "Comment:")):
                yield number
        elif len(timestamp.findall(line)) == 2:
            yield number
        elif "-->" in line and line.lstrip()[0].isdigit():  # its text would join the cue above
            raise HanyingError(f"{name}, line {number:,}: these are not two times as {kind.upper()} writes them.")


def _spoken_lines(event: pysubs2.SSAEvent, kind: str) -> list[str]:
    if event.is_comment or (r"\p" in event.text and event.is_drawing):
        return []
    # Only ASS hides everything between braces.
    text = event.plaintext if kind == "ass" else OVERRIDE_TAG.sub("", event.text).replace(r"\N", "\n")
    text = html.unescape(text) if kind == "vtt" else text.replace(r"\h", " ")
    return [stripped for line in text.split("\n") if (stripped := line.strip(" \t\xa0\u3000\u200e\u200f\ufeff"))]
