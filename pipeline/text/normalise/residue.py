"""Undoing what other tools leave in a corpus: subword marks, tokenised English and the codes of subtitles."""

import re

from hanying.pipeline.text.languages import HAN
from hanying.pipeline.text.normalise.step import Step

PIECE = "\u2581"  # sentencepiece's sign for a space
SUBTITLE_CODE = re.compile(
    r"\{\\(?:an?\d|fn|fs|[1-4]?c&|[bius][01]|pos\(|move\(|fade?\(|bord|shad|blur|be\d|alpha|[1-4]a&|fr|r[}\\])[^{}]{0,200}\}?"
)
SUBTITLE_BREAK = re.compile(rf"(?<![\\{{\"'])\\N(?![{{\"'])|(?<=[{HAN}，。！？])\\h")
JOINT = re.compile(r"(?<=\S)@@(?: |$)| @(?=[-,.]@ )|(?<= @[-,.])@ ")
IS_TOKENISED = re.compile(r" (?<=[A-Za-z0-9\"')] )(?:[.?!](?: \")?$|(?:n't|'(?:s|t|d|m|re|ve|ll))(?: |$))").search
LOOSE = re.compile(r" (?=(?:[.,?!;:%)]+|n't|'(?:s|t|d|m|re|ve|ll))\"?(?: |$))|(?<= [($]) |(?<=^[($]) ")
QUOTATION = re.compile(r'(?<!\S)" ([^"]{1,500}) "(?![^ .,?!])')


def _without_codes(text: str) -> str:
    text = SUBTITLE_BREAK.sub(" ", SUBTITLE_CODE.sub("", text))
    if text.startswith(PIECE) or f" {PIECE}" in text:
        text = text.replace(" ", "")
    return JOINT.sub("", text)


def _detokenised(text: str) -> str:
    return LOOSE.sub("", QUOTATION.sub(r'"\1"', text)) if IS_TOKENISED(text) else text


CODES = Step("residue", rf"\{{\\|\\[Nh]|@@|@[-,.]@|{PIECE}", _without_codes)
TOKENISED = Step("residue", r""" [.?!](?: ")?$| n't| '[stdmrvl]""", _detokenised)
PIECES = Step("whitespace", PIECE, lambda text: text.replace(PIECE, " "), sees_spans=True)
