"""What a run's Artifacts tab shows. Corpus text goes only in table cells, which the UI shows as plain text."""

import re
from typing import Any

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from hanying.pipeline.config import Config
from hanying.pipeline.graph.run import RunResult
from hanying.pipeline.pages.caveats import overlap_note
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.curves import read_curves
from hanying.pipeline.system.files import digest_value

MOST_POINTS = 16
CHART_STYLE = '%%{init: {"xyChart": {"height": 300}, "themeVariables": {"xyChart": {"plotColorPalette": "#2563eb"}}}}%%'


def show_run(config: Config, result: RunResult, stages: list[str]) -> None:
    """The whole run in one place, with the details of `stages`."""
    rows = [{"stage": name, "version": one.artifact.id, "status": one.status} for name, one in result.stages.items()]
    _table(config, "stages", "What was built or cached", rows)
    if promotion := result.promotion:
        get_run_logger().info("promotion: %s", promotion.describe())
        escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", promotion.describe())
        create_markdown_artifact(escaped, _key(config, "promotion"), "What promotion decided")
    for name in stages:
        show_stage(config, result.stages[name].artifact)


def show_stage(config: Config, artifact: Artifact) -> None:
    figures = artifact.manifest.figures
    if artifact.stage == "download":
        rows = [{key: source[key] for key in ("name", "role", "pairs")} for source in figures["sources"]]
        _table(config, "sources", f"Sources of {artifact.id}", rows)
    elif artifact.stage == "clean":
        counts = {
            "read": figures["read"],
            **{f"rejected: {rule}": count for rule, count in figures["by_rule"].items() if count},
            **{f"changed: {step}": count for step, count in figures.get("by_step", {}).items()},
            **{f"kept for {split}": figures[split] for split in ("train", "valid", "test")},
        }
        rows = [{"pairs": what, "count": count} for what, count in counts.items()]
        _table(config, "cleaning", f"Cleaning of {artifact.id}", rows)
    elif artifact.stage == "train":
        create_markdown_artifact(_curves(artifact), _key(config, "learning-curve"), f"Learning curve of {artifact.id}")
    elif artifact.stage == "evaluate":
        rows = [
            {
                "set": name,
                "BLEU": f"{score['bleu']:.2f} ± {score['bleu_interval']:.2f}",
                "chrF": f"{score['chrf']:.2f}",
                "beam": artifact.manifest.settings["evaluate.beam"],
                "signature": score["signature"],
                **({"note": note} if (note := overlap_note(score)) else {}),
            }
            for name, score in figures["scores"].items()
        ]
        _table(config, "scores", f"Scores in {artifact.id}", rows)
        _table(config, "translations", f"Sample translations in {artifact.id}", figures["samples"])


def _table(config: Config, topic: str, description: str, rows: list[dict[str, Any]]) -> None:
    create_table_artifact(rows, _key(config, topic), description)


def _key(config: Config, topic: str) -> str:
    """A key gathers a topic's history in the UI. It takes only lowercase letters, digits and dashes."""
    name = config.name if re.fullmatch(r"[a-z0-9-]+", config.name) else _slug(config.name)
    return f"{name}-{config.lang}-{topic}"


def _slug(name: str) -> str:
    return "-".join([*re.findall(r"[a-z0-9]+", name.lower()), digest_value(name)[:6]])


def _curves(model: Artifact) -> str:
    curves = read_curves(model.path)
    titles = {"valid_bleu": "Validation BLEU", "valid_loss": "Validation loss", "loss": "Training loss"}
    charts = []
    for metric, title in titles.items():
        points = [(step, round(value, 3)) for step, value in curves[metric]]
        points = points[:: -(len(points) // MOST_POINTS + 1)][::-1]  # thinned from the end, so that the last stays
        if points:
            steps, values = (list(column) for column in zip(*points, strict=True))
            lines = ["xychart-beta", f'title "{title}"', f'x-axis "step" {steps}', f"line {values}"]
            charts.append("\n".join(["```mermaid", CHART_STYLE, *lines, "```"]))
    return "\n\n".join(charts)
