"""The evaluate stage's report.html."""

from itertools import pairwise
from pathlib import Path
from typing import Any

from hanying.pipeline.pages import analysis, charts
from hanying.pipeline.pages.render import render_page, write_page
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.curves import read_curves
from hanying.pipeline.store.lineage import OTHER_MODELS, lineage, own_versions
from hanying.pipeline.system.files import read_json, read_json_lines
from hanying.pipeline.text.languages import LANGUAGES, Language, source_and_target
from hanying.pipeline.translate.bundle import read_bundle
from hanying.pipeline.translate.card import read_provenance


def write_report(out: Path, train: Artifact, clean: Artifact, beam: int) -> None:
    """Write `out`/report.html from the scores and translations that are already in `out`."""
    bundle, curves = read_bundle(train.path / "model"), read_curves(train.path)
    source, target = source_and_target(bundle.lang)
    scores, cleaning = read_json(out / "scores.json"), read_json(clean.path / "report.json")
    tests = [name for name in scores if name not in ("valid", "parent-valid")]
    figures = {stage: one.manifest.figures for stage, one in (own_versions(clean) | own_versions(train)).items()}
    page = render_page(
        "report.html",
        ["report.css"],
        train=train.manifest,
        shape=bundle.shape,
        other_models=_other_models(train),
        source=source,
        target=target,
        beam=beam,
        scores=scores,
        tests={name: _analyse(_read_rows(out, name), source, target) for name in tests},
        curves={name: charts.thinned(curves[name]) for name in ("loss", "valid_loss", "valid_bleu")},
        cleaning=cleaning,
        origins={(one["name"], one["role"]): one["origin"] for one in figures.get("download", {}).get("sources", ())},
        synthetic=figures.get("synthesise"),
        training_pairs=figures["encode"]["pairs"] if "encode" in figures else clean.manifest.figures["train"],
        lengths={language: _columns(cleaning["lengths"][language]) for language in LANGUAGES},
        lineage=sorted(lineage(train, clean), key=lambda one: one.manifest.created if one.is_readable else ""),
    )
    write_page(out / "report.html", page)


def _other_models(train: Artifact) -> dict[str, str]:
    named = {slot: one["name"] for slot, one in read_provenance(train.path / "model")["models"].items()}
    return named | {slot: one.id for slot, one in train.inputs.items() if slot in OTHER_MODELS}


def _read_rows(out: Path, name: str) -> list[analysis.Row]:
    return [analysis.Row(**row) for row in read_json_lines(out / "translations" / f"{name}.jsonl")]


def _analyse(rows: list[analysis.Row], source: Language, target: Language) -> dict[str, Any]:
    return {
        "by_length": analysis.bleu_by_length(rows, source, target),
        "survival": {
            "numbers": analysis.survival(rows, analysis.numbers_in),
            "placeholders": analysis.survival(rows, analysis.placeholders_in),
        },
        "examples": analysis.examples(rows),
    }


def _columns(histogram: dict[str, Any]) -> tuple[list[str], list[int]]:
    counts = list(histogram["counts"])
    while counts and not counts[-1]:
        counts.pop()
    labels = [f"{start}–{end - 1}" for start, end in pairwise(histogram["edges"])]
    labels[-1] = f"{histogram['edges'][-2]}+"
    return labels, counts
