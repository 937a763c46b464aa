"""Steps that give each language its own punctuation, and Chinese its own spacing."""

import re

from hanying.pipeline.text.languages import HAN
from hanying.pipeline.text.normalise.step import Step

WIDE_MARKS = "，。！？；：、（）《》〈〉「」『』【】"  # these carry their own space
SHARED_MARKS = "“”‘’…—·"  # English uses these too
CLOSERS = "”’）》」』】"

GAP = re.compile(
    f" (?:(?<=[{WIDE_MARKS}] )|(?=[{WIDE_MARKS}])|(?<=[{HAN}] )(?=[{SHARED_MARKS}])"
    f"|(?<=[{SHARED_MARKS}] )(?=[{HAN}])|(?<=[—…] )(?=[—…]))"
)
BETWEEN_WORDS = re.compile(f" (?<=[{HAN}] )(?=[{HAN}])")
# Subtitles write a pause as a space. A segmenter also parts marks from words, and leaves only short words.
PARTED_MARK = re.compile(f" [，。！？、；](?: |$)|[{HAN}] [,.!?](?: |$)")
PARTED_ASCII = re.compile(f" (?<=[{HAN}{CLOSERS}] )([,.!?;:])(?= |$)")
LONGEST_WORD, USUAL_WORD, FEWEST_WORDS = 4, 2.2, 4
WORD = re.compile(f"[{HAN}]+")


def is_segmented(text: str) -> bool:
    if not (gaps := len(BETWEEN_WORDS.findall(text))):
        return False
    words = list(map(len, WORD.findall(text)))
    only_words = gaps + 1 >= FEWEST_WORDS and max(words) <= LONGEST_WORD and sum(words) <= USUAL_WORD * len(words)
    return only_words or bool(PARTED_MARK.search(text))


def join_words(text: str) -> str:
    """For a text that is known to be segmented."""
    return GAP.sub("", BETWEEN_WORDS.sub("", PARTED_ASCII.sub(lambda mark: mark[1], text)))


JOIN_SEGMENTED = Step(
    "join_segmented",
    f"[{WIDE_MARKS}] [^`:]|[^`] [{WIDE_MARKS}]|[{HAN}] [{HAN}{SHARED_MARKS}]|[{SHARED_MARKS}] [{HAN}]|[—…] [—…]",
    lambda text: join_words(text) if is_segmented(text) else GAP.sub("", text),
)

TO_CHINESE = str.maketrans(",.!?;:()", "，。！？；：（）")
AFTER_CHINESE = f"(?<=[{HAN}{CLOSERS}])"
ASCII_MARK = "|".join(
    (
        rf"{AFTER_CHINESE}(?:, ?| ,(?! )| ?(?:[!?]++|[;:])$)",
        rf"{AFTER_CHINESE}(?:[!?]++(?![A-Za-z_]{{0,30}}=)|[;:](?![:=/\\)(-])) ?",  # not != or ?id=1, :: or :-)
        # not 文件.txt or 一. 引言
        rf"{AFTER_CHINESE}(?<!^[一二三四五六七八九十])(?: ?\.(?:$|(?=[{CLOSERS}]))|\. (?!\.))",
        rf"(?<=[A-Za-z0-9%])(?<!&amp)(?<!&[lg]t)(?<!&quot|&nbsp)[,;!?] ?(?=[{HAN}])",
        r"(?<=[A-Za-z0-9])[!?]++$",
        rf"(?<![A-Za-z0-9_])\( ?[{HAN}][{HAN}{WIDE_MARKS} ]{{0,100}}\)",
    )
)
# A mark between spaces is left: unless the text is segmented, it is being named, as in 用 ! 强制执行.
MARKS = re.compile(f"(?=[ !(,.:;?])(?:{ASCII_MARK})")  # the look-ahead lets most characters pass at one test
HAS_HAN = WORD.search


def _chinese_marks(text: str) -> str:
    if not HAS_HAN(text):
        return text
    return MARKS.sub(_in_chinese, text)


def _in_chinese(marks: re.Match[str]) -> str:
    return marks[0].replace(" ", "").translate(TO_CHINESE)


CHINESE_MARKS = Step(
    "punctuation", f"[{HAN}{CLOSERS}](?:[,.!?;:)]| [,.!?;:)]+(?: |$)| ,)|[,;!?] ?[{HAN}]|[!?]$", _chinese_marks
)

TO_ENGLISH = str.maketrans("，、。！？；：（）", ",,.!?;:()")
STRAY_MARK = re.compile(" ?([，、。！？；：）]+)|（ ?")


def _english_marks(text: str) -> str:
    def respace(found: re.Match[str]) -> str:
        if not found[1]:
            return " ("
        before, after = text[found.start() - 1 : found.start()], text[found.end() : found.end() + 1]
        spaced = (after.isalnum() or after == "“") and not (before.isdigit() and after.isdigit())
        return found[1].translate(TO_ENGLISH) + " " * spaced

    return text if HAS_HAN(text) else STRAY_MARK.sub(respace, text)  # quoted Chinese keeps its marks


ENGLISH_MARKS = Step("punctuation", "[，、。！？；：（）]", _english_marks)

IN_A_WORD, AT_A_WORDS_END = re.compile("(?<=[A-Za-z0-9])[’ʼ](?=[A-Za-z])"), re.compile("(?<=[A-Za-z])’")


def _plain_apostrophes(text: str) -> str:
    text = IN_A_WORD.sub("'", text)
    return text if "‘" in text else AT_A_WORDS_END.sub("'", text)  # else it may close a quotation


APOSTROPHES = Step("apostrophes", "[A-Za-z0-9][’ʼ]", _plain_apostrophes)
