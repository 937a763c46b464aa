"""Dates with a month in them, as each language writes them: 2021年3月5日 is March 5, 2021."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hanying.pipeline.text.languages import Language
from hanying.pipeline.text.numbers import MONTHS, month_name

_DAY, _YEAR = "3[01]|[12][0-9]|0?[1-9]", "[12][0-9]{3}"
_MONTH = "|".join(rf"{name}|{name.upper()}|{name[:3]}\b\.?" for name in MONTHS.split())
_ORDINAL = "(?:st|nd|rd|th)?"
DATES = {
    "zh": re.compile(
        rf"(?<![0-9])(?:(?P<year>{_YEAR}) ?年 ?)?(?P<month>1[0-2]|0?[1-9]) ?月(?:份| ?(?P<day>{_DAY}) ?[日号號])?"
    ),
    "en": re.compile(
        rf"\b(?:(?P<first>{_DAY}){_ORDINAL} (?:of )?)?(?P<month>{_MONTH})"
        rf"(?(first)|(?: (?P<day>{_DAY}){_ORDINAL}\b(?![.,:]?[0-9]))?)(?:,? (?P<year>{_YEAR}))?(?![A-Za-z0-9])"
    ),
}


class Date(NamedTuple):
    year: int  # 0 where it is not given, as for the day
    month: int
    day: int

    def written(self, language: Language) -> str:
        if language == "zh":
            return "".join(f"{number}{unit}" for number, unit in zip(self, "年月日", strict=True) if number)
        month_and_day = f"{month_name(self.month)} {self.day or ''}".strip()
        return f"{month_and_day}{',' * bool(self.day)} {self.year}" if self.year else month_and_day


def find_dates(text: str, language: Language) -> Iterator[tuple[int, int, Date]]:
    """Each start, end and date. A month by itself is an ordinary word."""
    for found in DATES[language].finditer(text):
        day, name = found["day"] or found.groupdict().get("first"), found["month"]
        if day or found["year"]:
            month = int(name) if name.isdigit() else [one[:3] for one in MONTHS.split()].index(name[:3].title()) + 1
            end = found.end() - (found.end() == len(text) and found[0].endswith("."))  # the sentence's stop
            yield found.start(), end, Date(int(found["year"] or 0), month, int(day or 0))
