"""What a run's Artifacts tab shows. Corpus text goes only in table cells, which the UI shows as plain text."""

import re
from typing import Any

import numpy as np
from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact, create_table_artifact

from hanying.pipeline.config import Config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.history import history_of
from hanying.pipeline.graph.run import RunResult
from hanying.pipeline.pages.caveats import overlap_note
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.curves import read_curves
from hanying.pipeline.system.files import digest_value

POINTS = 61
CHART_STYLE = '%%{init: {"xyChart": {"height": 300}, "themeVariables": {"xyChart": {"plotColorPalette": "#2563eb"}}}}%%'


def show_run(config: Config, store: Store, result: RunResult, stages: list[str]) -> None:
    """The whole run in one place, with the details of `stages`."""
    rows = [{"stage": name, "version": one.artifact.id, "status": one.status} for name, one in result.stages.items()]
    _table(config, "stages", "What was built or cached", rows)
    if promotion := result.promotion:
        get_run_logger().info("promotion: %s", promotion.describe())
        escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", promotion.describe())
        create_markdown_artifact(escaped, _key(config, "promotion"), "What promotion decided")
        show_history(config, store)
    for name in stages:
        show_stage(config, result.stages[name].artifact)


def show_history(config: Config, store: Store) -> None:
    try:
        history = history_of(store, config.name, config.lang)
    except HanyingError as error:  # an old model's damage must not fail a night that went well
        get_run_logger().warning("history: %s", error)
        return
    rows = [{"date (UTC)": model.created[:16].replace("T", " ")} | model.as_row() for model in reversed(history.models)]
    description = f"Every model, scored on the same {history.sentences:,} sentences. The rollback deployment goes back"
    _table(config, "history", description, rows)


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
    elif artifact.stage == "synthesise":
        rows = [
            {"source": one["name"], "pairs": one["pairs"], "rejected": sum(one["rejected"].values())}
            for one in figures["sources"]
        ]
        _table(config, "synthetic", f"Pairs in {artifact.id}", rows)
    elif artifact.stage == "train":
        create_markdown_artifact(_curves(artifact), _key(config, "learning-curve"), f"Learning curve of {artifact.id}")
    elif artifact.stage == "evaluate":
        rows = [
            {
                "model": artifact.inputs["train"].id,
                "set": name,
                "sentences": score["sentences"],
                "BLEU": f"{score['bleu']:.2f} ± {score['bleu_interval']:.2f}",
                **({"before": f"{score['before']['bleu']:.2f}"} if "before" in score else {}),
                "chrF": f"{score['chrf']:.2f}",
                "beam": artifact.manifest.settings["evaluate.beam"],
                "signature": score["signature"],
                **({"note": note} if (note := overlap_note(score)) else {}),
            }
            for name, score in figures["scores"].items()
        ]
        test, model = figures["scores"]["test"], artifact.inputs["train"].id
        headline = f"Test BLEU {test['bleu']:.2f} on {test['sentences']:,} sentences, for {model}, in {artifact.id}"
        _table(config, "scores", headline, rows)  # the key's history shows only this line of each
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
    titles = {"valid_bleu": "Validation BLEU (greedy)", "valid_loss": "Validation loss", "loss": "Training loss"}
    return "\n\n".join(curve_chart(title, curves[metric]) for metric, title in titles.items() if curves[metric])


def curve_chart(title: str, points: list[tuple[int, float]]) -> str:
    """Mermaid spaces a line's values evenly, so they are read off the curve at even steps."""
    steps, values = np.transpose(points)
    evenly = np.interp(np.linspace(steps[0], steps[-1], POINTS), steps, values).round(3).tolist()
    axis = f'x-axis "update" {steps[0]:.0f} --> {max(steps[-1], steps[0] + 1):.0f}'
    return "\n".join(["```mermaid", CHART_STYLE, "xychart-beta", f'title "{title}"', axis, f"line {evenly}", "```"])
