"""Steps for both languages: whitespace, HTML entities and character widths."""

import html
import re
import unicodedata
from html.entities import html5

from hanying.pipeline.text.normalise.step import CODE_SPAN, Step, substitute

# U+2581 is sentencepiece's own sign for a space.
ODD_SPACES = "\t-\r\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u2581\u3000"
# Control and layout characters. The joiners U+200C and U+200D stay, because emoji and some names need them.
INVISIBLE = "\\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
UNSEEN = re.compile(f"[{INVISIBLE}]")
SPACES = re.compile("  +")

ENTITY = "&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});"

# Full-width digits and letters, combining accents, compatibility ideographs and half-width Chinese marks.
ODD_WIDTHS = "０-９Ａ-Ｚａ-ｚ\u0300-\u036f\uf900-\ufaff｡-､"
USUAL_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ｡-､]+|(?<=[0-9０-９])(?:％|．(?=[0-9０-９]))|(?<=[０-９])[：／－](?=[０-９])")


def _tidy_whitespace(text: str) -> str:
    if not text.isprintable():
        text = " ".join(UNSEEN.sub("", text).split())
    return SPACES.sub(" ", text.replace("\u2581", " ")).strip()


def _unescape(entity: str) -> str:
    name = entity.removesuffix(";").rpartition(";")[2].removeprefix("&") + ";"  # however often it was escaped
    return html.unescape(f"&{name}") if name.startswith("#") else html5.get(name, f"&{name}")


def _usual_widths(text: str) -> str:
    # NFKC on the whole text would make Chinese punctuation ASCII.
    return unicodedata.normalize("NFC", USUAL_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text))


WHITESPACE = Step(f"[{ODD_SPACES}{INVISIBLE}]|  |^ | $", _tidy_whitespace)
ENTITIES = Step("&[#A-Za-z][A-Za-z0-9]{1,30};", lambda text: substitute(ENTITY, _unescape, text, sparing=CODE_SPAN))
WIDTHS = Step(f"[{ODD_WIDTHS}％．]", _usual_widths)
