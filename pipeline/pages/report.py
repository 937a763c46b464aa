"""The evaluate stage's report.html."""

from itertools import pairwise
from pathlib import Path
from typing import Any

from hanying.pipeline.pages import analysis, charts
from hanying.pipeline.pages.caveats import overlap_note
from hanying.pipeline.pages.render import render_page
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.curves import read_curves
from hanying.pipeline.store.lineage import lineage
from hanying.pipeline.system.files import read_json, read_json_lines
from hanying.pipeline.text.languages import LANGUAGE_NAMES, LENGTH_UNITS, Language, source_and_target
from hanying.pipeline.translate.bundle import read_bundle


def write_report(out: Path, train: Artifact, clean: Artifact) -> None:
    """Write `out`/report.html from the scores and translations that are already in `out`."""
    bundle = read_bundle(train.path / "model")
    source, target = source_and_target(bundle.lang)
    scores, cleaning = read_json(out / "scores.json"), read_json(clean.path / "report.json")
    tests = [name for name in scores if name != "valid"] or list(scores)
    page = render_page(
        "report.html",
        train=train.manifest,
        shape=bundle.shape,
        source=source,
        target=target,
        scores=scores,
        overlap_note=overlap_note,
        tests={name: _analyse(_read_rows(out, name), source, target) for name in tests},
        learning_curve=charts.learning_curve(read_curves(train.path), train.manifest.figures.get("best_step")),
        cleaning=cleaning,
        length_charts=[_length_chart(language, cleaning["lengths"][language]) for language in (source, target)],
        parent=train.inputs.get("parent"),
        lineage=sorted(lineage(train, clean), key=lambda one: one.manifest.created if one.is_readable else ""),
    )
    (out / "report.html").write_bytes(page.encode(errors="backslashreplace"))


def _read_rows(out: Path, name: str) -> list[analysis.Row]:
    return [analysis.Row(**row) for row in read_json_lines(out / "translations" / f"{name}.jsonl")]


def _analyse(rows: list[analysis.Row], source: Language, target: Language) -> dict[str, Any]:
    groups = analysis.bleu_by_length(rows, source, target)
    return {
        "length_chart": charts.columns(
            "BLEU by sentence length",
            f"source {LENGTH_UNITS[source]}",
            [group.label for group in groups],
            [group.bleu for group in groups],
            [f"n = {group.sentences:,}" for group in groups],
        ),
        "survival": {
            "numbers": analysis.survival(rows, analysis.numbers_in),
            "placeholders": analysis.survival(rows, analysis.placeholders_in),
        },
        "examples": analysis.examples(rows),
    }


def _length_chart(language: Language, histogram: dict[str, Any]) -> str:
    counts = list(histogram["counts"])
    while counts and not counts[-1]:
        counts.pop()
    labels = [f"{start}–{end - 1}" for start, end in pairwise(histogram["edges"])]
    labels[-1] = f"{histogram['edges'][-2]}+"
    return charts.columns(f"Pairs by {LANGUAGE_NAMES[language]} length", histogram["unit"], labels, counts)
