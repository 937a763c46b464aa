"""Whether the numbers on the two sides contradict each other.

Numbers are first matched by their significant digits, which is lenient with dates, lists and ranges. Two that match so
must then have the same value: 1.5亿 is 150 million, and 70亿 is not 70 billion.
"""

import re

from hanying.pipeline.text.numbers import (
    CHINESE_AMOUNT,
    CHINESE_DIGITS,
    ENGLISH_AMOUNT,
    UNIT,
    chinese_amount,
    english_amount,
)

NUMBER = re.compile(r"[0-9]+(?:[,， ][0-9]{3}(?![0-9]))*(?:[.·][0-9]+)?")
DIGITS = re.compile("[0-9]+")
SHORT_YEAR = re.compile("(?<![0-9])(?:19|20)([0-9]{2})(?![0-9])")
NOT_DIGITS = re.compile("[^0-9]")
# Units that translators convert: clock times, discounts, decades and centuries, eras and measures.
CONVERTED = re.compile(
    r"[0-9] ?(?:[点點折成里斤]|[时時](?![间間])|年代|世[纪紀]|公[里斤尺分顷頃升]|"
    r"[千厘]?米|千克|平方|[摄攝]氏)|民[国國]|(?:[下中]午|[晚夜][上间間]?).{0,3}[0-9]:"
)

ENGLISH_COUNTS = (
    "one first once ten tenth hundred thousand million billion decade century jan january oct october",
    "two second twice both double twenty twentieth feb february",
    "three third thirty mar march",
    "four fourth forty apr april",
    "five fifth fifty half may",
    "six sixth sixty jun june",
    "seven seventh seventy jul july",
    "eight eighth eighty aug august",
    "nine ninth ninety sep sept september",
    "",
    "eleven eleventh nov november",
    "twelve twelfth dozen dec december",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
)
ENGLISH_WORDS = {word: str(value) for value, words in enumerate(ENGLISH_COUNTS, 1) for word in words.split()}
WORD = re.compile("[a-z]+")
CHINESE_NUMERAL = re.compile("[〇零一二两兩双雙三四五六七八九十百千万萬首半]+")

MAGNITUDE = "[0-9一二两三四五六七八九十百千多] ?[万萬亿億]"
# One scale may serve two numbers, or be abbreviated, or change with the unit.
LOOSE_SCALE = re.compile(
    r"[0-9] ?(?:[-–—~～至到或和、]|to|and|or) ?[$£€¥]?[0-9]|[0-9] ?[mMbBtT]\b"
    r"|[0-9],[0-9]{1,2}\b|lakh|crore|[0-9]\.[0-9]+\.[0-9]|[角分]钱|cents?\b"
)


def numbers_conflict(zh: str, en: str) -> bool:
    """True if each side has a number that nothing on the other accounts for. One side alone may well say more."""
    if CONVERTED.search(zh):
        return False
    in_zh = {chinese_amount(amount) for amount in CHINESE_AMOUNT.findall(zh)}
    in_en = {english_amount(*amount) for amount in ENGLISH_AMOUNT.findall(en)}
    if in_zh <= in_en or in_en <= in_zh:
        return False
    rescaled = {_significant(f"{value:f}") for value in in_zh - in_en} & {
        _significant(f"{value:f}") for value in in_en - in_zh
    }
    if rescaled and not LOOSE_SCALE.search(f"{zh}\n{en}") and not ("%" in zh) ^ ("%" in en):
        return True
    zh = CHINESE_AMOUNT.sub(
        lambda found: f"{chinese_amount(found[0]):f}" if re.search(f"[0-9].*{UNIT}", found[0]) else found[0], zh
    )
    return _digits_conflict(zh, en)


def _digits_conflict(zh: str, en: str) -> bool:
    zh_numbers, en_numbers = _numbers(zh), _numbers(en)
    if zh_numbers <= en_numbers or en_numbers <= zh_numbers:
        return False
    in_chinese = {_chinese_value(numeral) for numeral in CHINESE_NUMERAL.findall(zh)}
    in_english = {ENGLISH_WORDS[word] for word in WORD.findall(en.lower()) if word in ENGLISH_WORDS}
    return _unexplained(zh, in_english | _readings(en)) and _unexplained(en, in_chinese | _readings(zh))


def _readings(text: str) -> set[str]:
    """All that a text's digits can stand for, such as 11 for 2011 in "2010-11"."""
    return _numbers(text) | _parts(text) | {year.strip("0") for year in SHORT_YEAR.findall(text)} | {""}  # zero


def _unexplained(text: str, known: set[str]) -> bool:
    return any(_significant(number) not in known and not _parts(number) <= known for number in NUMBER.findall(text))


def _numbers(text: str) -> set[str]:
    return {_significant(number) for number in NUMBER.findall(text)}


def _parts(text: str) -> set[str]:
    """The runs of digits, in case a comma or a point separated two numbers."""
    return {digits.strip("0") for digits in DIGITS.findall(text)}


def _significant(number: str) -> str:
    return NOT_DIGITS.sub("", number).strip("0")


def _chinese_value(numeral: str) -> str:
    return ("1" * (numeral[0] in "十百千万萬") + numeral.translate(CHINESE_DIGITS)).strip("0")
