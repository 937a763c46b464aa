"""The many ways in which files, columns and attributes say "Chinese" or "English"."""

import re
from functools import lru_cache

from hanying.pipeline.text.languages import Language

# In a name, a region is in capitals or well known: `en-PH` is English, but `en-fr` and `EN-ZH` are two languages.
_REGION = r"(?-i:(?!ZH|EN|CN|CH|ID)r?[A-Z]{2})|001|150"
_CHINESE = (
    r"(?:chinese|mandarin|zho|cmn|chi|chs|cht|zh[st]?|cn|ch)"
    rf"(?:[-_](?:han[st]|cn|tw|hk|mo|sg|my|chs|cht|{_REGION})(?![a-z]))*"
)
_ENGLISH = rf"(?:english|eng|en)(?:[-_](?:latn|us|gb|uk|ca|au|nz|ie|in|za|sg|hk|ph|ng|pk|ke|jm|zw|{_REGION})(?![a-z]))*"
TAG = re.compile(
    rf"(?P<zh>(?<![a-z]){_CHINESE}(?![a-z])|(?:[简簡繁正][体體])?(?:中文|[汉漢华華][语語]))"
    rf"|(?P<en>(?<![a-z]){_ENGLISH}(?![a-z])|英[文语語])",
    re.IGNORECASE,
)
TRADITIONAL = re.compile(
    r"(?<![a-z])(?:hant|r?tw|r?hk|r?mo|cht|zht|trad|traditional|taiwan)(?![a-z])|繁|正[体體]", re.IGNORECASE
)

# Words that head a column of sentences without naming its language.
_TEXT_WORDS = (
    r"source|src|target|tgt|trg|texts?|sentences?|sent|segment|translations?|translated|original|references?|ref"
    r"|input|output|content|phrase|term|word|string|msgid|msgstr|front|back|column|col|language|lang"
    r"|原文|[译譯]文|翻[译譯]|[参參]考|句子|例句|原句|[语語]句|文本|[内內]容|源|目[标標]|[语語]言|[术術][语語]|[词詞][语語汇条]|[单單][词詞]|[释釋][义義]"
)
_VARIETIES = r"simplified|simp|traditional|trad|prc|china|taiwan|united|states|kingdom|us|uk|[简簡繁正][体體]|中国|美国"
_FILLER = re.compile(rf"(?:{_TEXT_WORDS}|{_VARIETIES}|[\W\d_]|(?<![a-z])[a-d](?![a-z]))*+", re.IGNORECASE)


@lru_cache(maxsize=4096)
def language_named(label: str) -> Language | None:
    """The language of a tag or a heading such as `zh_Hans`, `translation.en`, `Chinese (Simplified)` or `英文句子`."""
    words = _words(label)
    languages = {match.lastgroup for match in TAG.finditer(words)}
    if len(languages) != 1 or not _FILLER.fullmatch(TAG.sub(" ", words)):
        return None
    return "zh" if "zh" in languages else "en"


@lru_cache(maxsize=4096)
def language_of_tag(tag: str) -> Language | None:
    """The language of a locale that a file declares, whatever its region, script or encoding: `zh_CN.UTF-8`."""
    language, *subtags = re.split(r"[-_.@]", tag.strip().lower())
    return None if {"yue", "wuu", "nan", "hak", "lzh", "pinyin"} & set(subtags) else language_named(language)


def heads_text(label: str) -> bool:
    """Whether a heading such as `source`, `sentence2` or `译文` announces sentences."""
    words = _words(label)
    return bool(language_named(label) or (re.search(_TEXT_WORDS, words, re.IGNORECASE) and _FILLER.fullmatch(words)))


def _words(label: str) -> str:
    """A nested field counts by its last named part, and camelCase is two words."""
    last = re.sub(r"^(?:\w+\.)+(?=[A-Za-z]{2})", "", label.strip()[:80])
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", last)
