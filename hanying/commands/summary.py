"""How a run ends: a summary for a person, or one JSON object for a program."""

from dataclasses import asdict
from typing import Any

from hanying.pipeline.config import Config
from hanying.pipeline.graph.run import RunResult
from hanying.pipeline.pages.caveats import overlap_note
from hanying.pipeline.stages.clean import describe_counts


def run_as_json(result: RunResult) -> dict[str, Any]:
    stages = {
        name: {
            "id": outcome.artifact.id,
            "path": str(outcome.artifact.path),
            "cached": outcome.cached,
            "seconds": round(outcome.seconds, 3),
        }
        for name, outcome in result.stages.items()
    }
    if train := result.stages.get("train"):
        stages["train"] |= {key: train.artifact.manifest.figures[key] for key in ("tokens_per_second", "resumed_from")}
    evaluation = result.stages.get("evaluate")
    summary = {"stages": stages, "scores": evaluation.artifact.manifest.figures["scores"] if evaluation else {}}
    if promotion := result.promotion:
        summary["promotion"] = {
            "promoted": promotion.holds,
            "current": promotion.current.id,
            **asdict(promotion.decision),
        }
    return summary


def print_summary(config: Config, result: RunResult) -> None:
    if cleaning := result.stages.get("clean"):
        print(f"\nCleaning\n  {describe_counts(cleaning.artifact.manifest.figures)}")
    if evaluation := result.stages.get("evaluate"):
        figures = evaluation.artifact.manifest.figures
        print(f"\nScores of {config.name} ({config.lang}, beam {config.evaluate.beam})")
        width = max(6, *map(len, figures["scores"]))
        for split, score in figures["scores"].items():
            before = f"   (BLEU {score['before']['bleu']:.1f} before fine-tuning)" if "before" in score else ""
            bleu = f"BLEU {score['bleu']:.1f} ± {score['bleu_interval']:.1f}"
            print(f"  {split:<{width}} {bleu}   chrF {score['chrf']:.1f}{before}")
            if note := overlap_note(score):
                print(f"         {note}")
        print(f"  {score['signature']}\n\nTranslations")
        for sample in figures["samples"][:3]:
            print(f"  {sample['source']}\n    model:     {sample['translation']}\n    reference: {sample['reference']}")
    if result.promotion:
        print(f"\nPromotion\n  {result.promotion.describe()}")
    print("\nWhere things are")
    for name, outcome in result.stages.items():
        print(f"  {name:<10} {outcome.artifact.path}")
    if evaluation:
        print(f"  report     {evaluation.artifact.path / 'report.html'}")
    print("\nWhat to try next")
    if result.promotion is None:
        print("  the same command without --until")
        return
    example = "你好" if config.lang == "zh2en" else "Hello"
    model, current = result.promotion.model.id, result.promotion.current.id
    choice = "" if result.promotion.holds else f" --model {model}"
    print(f"  hanying translate{choice} --src {example}")
    print(f"  hanying inspect{choice} --src {example} --out inside.html")
    if not result.promotion.holds:
        print(f"  hanying diff {current} {model} --out diff.html")
    if config.name == "starter":
        print("  hanying run tatoeba    # the starter corpus is so small that it only proves the set-up")
    print("  hanying run --corpus YOUR_FILE --set train.max_minutes=30")
