"""Charts, as SVG that needs no stylesheet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from hanying.pipeline.pages.render import render
from hanying.pipeline.store.curves import Curves

WIDTH, HEIGHT = 500, 268
LEFT, RIGHT, TOP, BOTTOM = 48, WIDTH - 16, 40, HEIGHT - 50
RED, BLUE = "#b93a26", "#3d6a8a"
MOST_POINTS = 250

FRAME = {"width": WIDTH, "height": HEIGHT, "left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM}

Point = tuple[float, float]


@dataclass(frozen=True)
class Axis:
    """Maps values from zero up to a round number onto the pixels from `start` to `end`."""

    largest: float
    start: int
    end: int

    @property
    def ticks(self) -> list[float]:
        largest = self.largest or 1
        power = 10.0 ** math.floor(math.log10(largest / 5))
        step = next(power * factor for factor in (1, 2, 5, 10) if largest <= 5 * power * factor)
        return [step * index for index in range(math.ceil(largest / step) + 1)]

    def __call__(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * value / self.ticks[-1], 1)

    @staticmethod
    def label(value: float) -> str:
        for unit, suffix in ((1e6, "M"), (1e3, "k")):
            if value >= unit:
                return f"{value / unit:g}{suffix}"
        return f"{value:g}"


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    points: list[Point]


def learning_curve(curves: Curves, best_step: int | None = None) -> str:
    """Loss and validation BLEU by step, side by side."""

    def line(name: str, colour: str, key: str) -> Line:
        return Line(name, colour, _thinned(curves[key]))

    charts = {
        "Loss": [line("training", BLUE, "loss"), line("validation", RED, "valid_loss")],
        "BLEU": [line("validation", RED, "valid_bleu")],
    }
    panels = [
        (title, lines, Axis(max((value for line in lines for _, value in line.points), default=0), BOTTOM, TOP))
        for title, lines in charts.items()
    ]
    steps = Axis(max((step for step, _ in curves["step"]), default=0), LEFT, RIGHT)
    return render("learning_curve.svg", frame=FRAME, panels=panels, x=steps, best_step=best_step)


def columns(title: str, caption: str, labels: Sequence[str], values: Sequence[float], notes: Sequence[str] = ()) -> str:
    """A column chart. With `notes`, each column has its value above it and its note below its label."""
    y = Axis(max(values, default=0), BOTTOM, TOP)
    return render(
        "columns.svg", frame=FRAME, title=title, caption=caption, labels=labels, values=values, notes=notes, y=y
    )


def _thinned(points: Sequence[Point]) -> list[Point]:
    """At most MOST_POINTS, each the mean of a run of neighbours."""
    size = math.ceil(len(points) / MOST_POINTS) or 1
    runs = (points[start : start + size] for start in range(0, len(points), size))
    return [(fmean(step for step, _ in run), fmean(value for _, value in run)) for run in runs]
