"""Steps for both languages: whitespace, HTML entities and character widths."""

import html
import re
import unicodedata
from functools import partial
from html.entities import html5

from hanying.pipeline.text.normalise.step import Step
from hanying.pipeline.text.spans import enclosed, rewrite_prose

ODD_SPACES = "\t-\r\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
# Control and layout characters. The joiners U+200C and U+200D stay, because emoji and some names need them.
INVISIBLE = "\\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff"
UNSEEN = re.compile(f"[{INVISIBLE}]")
ODD_SPACE, SPACES = re.compile(f"[{ODD_SPACES}]"), re.compile("  +")

ENTITY = re.compile("&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")

# Full-width digits and letters, combining accents, compatibility ideographs, half-width marks, and so on.
ODD_WIDTHS = "０-９Ａ-Ｚａ-ｚ\u0300-\u036f\uf900-\ufaff｡-､\ufb00-\ufb06\u2e80-\u2fd5"
# Text that is copied from a PDF has ligatures, and radicals for the characters that they look like. NFKC lacks these.
RADICALS = str.maketrans(
    "⺠⻁⻄⻅⻆⻉⻋⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳", "民虎西见角贝车长门青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟"
)
USUAL_WIDTH = re.compile(
    "[０-９Ａ-Ｚａ-ｚ｡-､\ufb00-\ufb06\u2e80-\u2fd5]+|(?<=[0-9０-９])(?:％|．(?=[0-9０-９]))|(?<=[０-９])[：／－](?=[０-９])"
)


def _tidy_whitespace(text: str) -> str:
    if not text.isprintable():
        text = ODD_SPACE.sub(" ", UNSEEN.sub("", text))
    if "  " in text:
        collapse = partial(SPACES.sub, " ")
        text = rewrite_prose(text, collapse, with_spaces=False) if "  " in enclosed(text) else collapse(text)
    return text.strip()


def _unescape(entity: re.Match[str]) -> str:
    name = entity[0].removesuffix(";").rpartition(";")[2].removeprefix("&") + ";"  # however often it was escaped
    return html.unescape(f"&{name}") if name.startswith("#") else html5.get(name, f"&{name}")


def _usual_widths(text: str) -> str:
    # NFKC on the whole text would make Chinese punctuation ASCII.
    return unicodedata.normalize(
        "NFC", USUAL_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text.translate(RADICALS))
    )


WHITESPACE = Step("whitespace", f"[{ODD_SPACES}{INVISIBLE}]|  |^ | $", _tidy_whitespace, sees_spans=True)
ENTITIES = Step("entities", "&[#A-Za-z][A-Za-z0-9]{1,30};", partial(ENTITY.sub, _unescape))
WIDTHS = Step("widths", f"[{ODD_WIDTHS}％．]", _usual_widths)
