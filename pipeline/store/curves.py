"""Reading back what training measured. It loads no torch."""

from collections import defaultdict
from pathlib import Path

from hanying.pipeline.system.files import read_json_lines

METRICS = "metrics.jsonl"

Curves = defaultdict[str, list[tuple[int, float]]]


def read_curves(folder: Path) -> Curves:
    """Each metric's steps and values. A metric that was never recorded has none."""
    curves: Curves = defaultdict(list)
    for row in read_json_lines(folder / METRICS):
        for name, value in row.items():
            if value is not None:
                curves[name].append((row["step"], value))
    return curves
