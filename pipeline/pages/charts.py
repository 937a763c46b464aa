"""The geometry of the charts in charts.html. Across is in percent, so that labels keep their size on any screen."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

HEIGHT = 170
MOST_POINTS = 250

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """Maps values, widened to round numbers, onto the places from `start` to `end`."""

    smallest: float
    largest: float
    start: int
    end: int

    @classmethod
    def upwards(cls, values: Iterable[float], from_zero: bool = True) -> Axis:
        values = list(values) or [0]
        return cls(0 if from_zero else max(0, min(values) - 1), max(values), HEIGHT, 0)

    @classmethod
    def across(cls, values: Iterable[float]) -> Axis:
        return cls(0, max(values, default=0), 0, 100)

    @property
    def ticks(self) -> list[float]:
        span = self.largest - self.smallest or 1
        power = 10.0 ** math.floor(math.log10(span / 5))
        step = next(power * factor for factor in (1, 2, 5, 10) if span <= 5 * power * factor)
        first = math.floor(self.smallest / step)
        return [step * index for index in range(first, max(first + 1, math.ceil(self.largest / step)) + 1)]

    def __call__(self, value: float) -> float:
        ticks = self.ticks
        return round(self.start + (self.end - self.start) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 2)

    @staticmethod
    def label(value: float) -> str:
        for unit, suffix in ((1e6, "M"), (1e3, "k")):
            if value >= unit:
                return f"{value / unit:g}{suffix}"
        return f"{value:g}"


def thinned(points: Sequence[Point]) -> list[Point]:
    """At most MOST_POINTS, each the mean of a run of neighbours."""
    size = math.ceil(len(points) / MOST_POINTS) or 1
    runs = (points[start : start + size] for start in range(0, len(points), size))
    return [(fmean(step for step, _ in run), fmean(value for _, value in run)) for run in runs]
