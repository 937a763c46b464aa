"""The values of numbers as each language writes them: 1.5亿 is 150 million."""

import re
from decimal import Decimal

from hanying.pipeline.text.languages import Language

CHINESE_DIGITS = str.maketrans("〇零一首二两兩双雙三四五半六七八九", "00112222234556789", "十百千万萬")
POWERS = {"十": 1, "百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
POWERS |= {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "mn": 6, "billion": 9, "bn": 9, "trillion": 12}
FIGURE = r"[0-9]+(?:[,，][0-9]{3}(?![0-9]))*(?:[.·][0-9]+)?"
UNIT = "(?:[十百]|千(?![米克瓦卡字帕赫焦])|[万萬亿億])"  # 千米 is a kilometre
CHINESE_AMOUNT = re.compile(
    rf"(?:(?:{FIGURE}|[一二两三四五六七八九]|(?=十))(?:[多余]? ?{UNIT})+[多余零]?)+"
    rf"(?:{FIGURE}(?![0-9.·]*[年月日])|[一二两三四五六七八九](?![个個]月))?|{FIGURE}"
)
CHINESE_PART = re.compile(rf"({FIGURE}|[一二两三四五六七八九])?[多余]? ?({UNIT}?)")
ENGLISH_AMOUNT = re.compile(
    rf"({FIGURE})((?:[ -]?(?:hundred|thousand|[mb]illion|trillion|[mb]n|k)s?\b)*)", re.IGNORECASE
)

UNITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
TEENS = ("thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen")
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
COUNTS = {word: value for value, word in enumerate(UNITS + TEENS)} | dict(zip(TENS, range(20, 100, 10), strict=True))
ORDINALS = (
    "zeroth first|once second|twice|both third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth|dozen"
)
MONTHS = "January February March April May June July August September October November December"
NUMERALS = "[零〇] 第一 [二两兩双] 三 四 五 六 七 八 九 十 十一 十二"
LARGEST_SPELLED = 12  # translators write larger numbers as they find them
SCALES = {"zh": {12: "万亿", 8: "亿", 4: "万"}, "en": {12: " trillion", 9: " billion", 6: " million"}}


def figure(text: str) -> Decimal:
    return Decimal(re.sub("[,，]", "", text).replace("·", ".").translate(CHINESE_DIGITS))


def chinese_amount(amount: str) -> Decimal:
    """3千8百万, 1亿5000万 or 七十亿. A unit multiplies all before it that is smaller, and 1万5 is 15,000."""
    terms: list[tuple[Decimal, int]] = []  # each with the power of its unit
    for digits, unit in CHINESE_PART.findall(amount):
        if unit:
            value = figure(digits or "0")
            while terms and terms[-1][1] <= POWERS[unit]:
                value += terms.pop()[0]
            terms.append(((value or Decimal(1)) * 10 ** POWERS[unit], POWERS[unit]))
        elif digits:
            abbreviated = terms and len(digits) == 1 and amount[-2] != "零"
            terms.append((figure(digits) * 10 ** (terms[-1][1] - 1 if abbreviated else 0), 0))
    return sum((value for value, _ in terms), Decimal())


def english_amount(count: str, scale: str) -> Decimal:
    """`1.5` or `twenty-five`, and then `million`."""
    value = figure(count) if count[0].isdigit() else sum(COUNTS[word] for word in re.split("[ -]", count.lower()))
    return Decimal(value) * 10 ** sum(POWERS[word.removesuffix("s")] for word in re.findall("[a-z]+", scale.lower()))


def written(value: Decimal, language: Language) -> str:
    """In the largest of the language's units that leaves at most three decimals."""
    for power, unit in SCALES[language].items():
        count = value.scaleb(-power).normalize()
        if count >= 1 and count.scaleb(3) == count.scaleb(3).to_integral():
            return f"{count:f}{unit}"
    return f"{value.normalize():{',f' if language == 'en' else 'f'}}"


def month_name(number: int) -> str:
    return MONTHS.split()[number - 1]


def ordinal_suffix(digits: str) -> str:
    return "th" if digits[-2:-1] == "1" else {"1": "st", "2": "nd", "3": "rd"}.get(digits[-1], "th")


def times_said(number: int, text: str, language: Language) -> int:
    """Of a number up to twelve: in digits, as a word, or in English as a month."""
    month = f"|(?-i:{month_name(number)[:3]}(?:{month_name(number)[3:]})?)" if number else ""
    english = rf"\b(?:{UNITS[number]}|{ORDINALS.split()[number]}{month})\b"
    words = NUMERALS.split()[number] if language == "zh" else english
    return len(re.findall(rf"(?<![0-9])(?<![0-9][.,]){number}(?![.,]?[0-9])|{words}", text, re.IGNORECASE))
