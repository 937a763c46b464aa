"""The clean stage: it normalises, filters and splits the corpus."""

from typing import Any


def describe_counts(figures: dict[str, Any]) -> str:
    rules = ", ".join(f"{rule} {count:,}" for rule, count in figures["by_rule"].items() if count)
    share = f" ({figures['rejected'] / figures['read']:.1%}): {rules}" if rules else ""
    return f"{figures['read']:,} pairs read, {figures['kept']:,} kept, {figures['rejected']:,} rejected{share}"
