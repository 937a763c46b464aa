"""The clean stage: it normalises, filters and splits the corpus."""

from typing import Any


def describe_counts(figures: dict[str, Any]) -> str:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)

    parts = ["{read:,} pairs read, {kept:,} kept, {rejected:,} rejected".format_map(figures)]
    if figures["rejected"]:
        parts[0] += f" ({figures['rejected'] / figures['read']:.1%}): {listed(figures['by_rule'])}"
    if figures.get("changed"):
        parts.append(f"{figures['changed']:,} changed: {listed(figures['by_step'])}")
    if figures.get("unjudged"):
        parts.append(f"{figures['unjudged']:,} kept unchecked for misalignment, with too little evidence either way")
    return "\n  ".join(parts)
