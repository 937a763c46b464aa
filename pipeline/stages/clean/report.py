"""What cleaning did, as report.json and as messages."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from hanying.pipeline.stages.clean.text import Changes
from hanying.pipeline.stages.clean.utf8 import count_words
from hanying.pipeline.text.languages import LANGUAGES, LENGTH_UNITS, Language

EXAMPLES_PER_RULE = 5
EXAMPLE_CHARACTERS = 300
# A bin runs from its edge up to the next; the last also takes all that is longer.
EDGES = {"zh": list(range(0, 205, 5)), "en": list(range(0, 123, 3))}

Report = dict[str, Any]
Lengths = dict[Language, list[int]]  # how many texts fall in each bin


@dataclass(frozen=True)
class Tally:
    """The account of one shard, or of one supplied set."""

    source: str
    role: str
    read: int
    by_rule: Counter[str] = field(default_factory=Counter)
    examples: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, source: str, role: str, read: int, rejected: pl.DataFrame) -> Tally:
        first = rejected.filter(pl.int_range(pl.len()).over("reason") < EXAMPLES_PER_RULE)
        examples = first.with_columns(pl.col(LANGUAGES).str.head(EXAMPLE_CHARACTERS)).to_dicts()
        return cls(source, role, read, Counter(dict(rejected["reason"].value_counts().iter_rows())), examples)


@dataclass(frozen=True)
class Edits:
    """How many of the pairs that passed the rules each step changed, and some of them."""

    pairs: int = 0
    by_step: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        changes: Changes,
        before: pl.DataFrame,
        after: pl.DataFrame,
        passed: pl.Series,
        place: Callable[[pl.Series], pl.DataFrame],
    ) -> Edits:
        by_step = {step: pl.concat(parts).unique().sort() for step, parts in changes.items()}
        by_step = {step: own for step, rows in by_step.items() if len(own := rows.filter(passed.gather(rows)))}

        def shown(rows: pl.Series) -> list[dict[str, Any]]:
            texts = pl.col(LANGUAGES).str.head(EXAMPLE_CHARACTERS)
            return (
                place(rows)
                .with_columns(*before[rows].select(texts), *after[rows].select(texts.name.suffix("_after")))
                .to_dicts()
            )

        counts = Counter({step: len(rows) for step, rows in by_step.items()})
        examples = {step: shown(rows[:EXAMPLES_PER_RULE]) for step, rows in by_step.items()}
        return cls(pl.concat(by_step.values()).n_unique() if by_step else 0, counts, examples)

    def __add__(self, other: Edits) -> Edits:
        steps = self.examples | other.examples
        examples = {
            step: (self.examples.get(step, []) + other.examples.get(step, []))[:EXAMPLES_PER_RULE] for step in steps
        }
        return Edits(self.pairs + other.pairs, self.by_step + other.by_step, examples)

    def totals(self) -> Report:
        return {"changed": self.pairs, "by_step": dict(self.by_step.most_common())}


def length_counts(pairs: pl.DataFrame) -> Lengths:
    lengths = {"zh": pairs["zh"].str.len_chars(), "en": count_words(pairs["en"])}
    counts = {}
    for language in LANGUAGES:
        width, bins = EDGES[language][1], len(EDGES[language]) - 1
        counts[language] = np.bincount((lengths[language] // width).clip(0, bins - 1), minlength=bins).tolist()
    return counts


def add_lengths(parts: list[Lengths]) -> Lengths:
    return {language: np.sum([part[language] for part in parts], axis=0).tolist() for language in LANGUAGES}


def build_report(
    tallies: list[Tally], edits: dict[str, Edits], splits: dict[str, int], lengths: list[Lengths]
) -> Report:
    sources: dict[tuple[str, str], list[Tally]] = {}
    examples: dict[str, list[dict[str, Any]]] = {}
    for tally in tallies:
        sources.setdefault((tally.source, tally.role), []).append(tally)
        for example in tally.examples:
            shown = {key: value for key, value in example.items() if key != "reason" and value is not None}
            examples.setdefault(example["reason"], []).append(shown)
    totals, all_edits = _totals(tallies), sum(edits.values(), Edits())
    return {
        **totals,
        **all_edits.totals(),
        "splits": splits,
        "by_source": [
            {"name": name, "role": role, **_totals(own), **(edits[name] if role == "train" else Edits()).totals()}
            for (name, role), own in sources.items()
        ],
        "changes": {
            step: _spread([one for own in edits.values() for one in own.examples.get(step, [])])
            for step in all_edits.totals()["by_step"]
        },
        "examples": {rule: _spread(examples[rule]) for rule in totals["by_rule"]},
        "lengths": {
            language: {"unit": LENGTH_UNITS[language], "edges": EDGES[language], "counts": counts}
            for language, counts in add_lengths(lengths).items()
        },
    }


def _totals(tallies: list[Tally]) -> Report:
    read = sum(tally.read for tally in tallies)
    by_rule = sum((tally.by_rule for tally in tallies), Counter[str]())
    ranked = dict(sorted(by_rule.items(), key=lambda item: (-item[1], item[0])))
    return {"read": read, "kept": read - by_rule.total(), "rejected": by_rule.total(), "by_rule": ranked}


def _spread(examples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return examples[:: max(1, len(examples) // EXAMPLES_PER_RULE)][:EXAMPLES_PER_RULE]


def heavy_losses(tallies: list[Tally]) -> list[str]:
    """A message for each source that lost most of its pairs."""
    sources = dict.fromkeys(tally.source for tally in tallies)
    accounts = {name: [tally for tally in tallies if tally.source == name] for name in sources}
    return [
        explain_losses(own, name)
        for name, own in accounts.items()
        if sum(tally.by_rule.total() for tally in own) > sum(tally.read for tally in own) / 2
    ]


def explain_losses(tallies: list[Tally], subject: str) -> str:
    """The rules that dropped most, with examples, and the cure for the first."""
    totals = _totals(tallies)
    lines = [f"Cleaning dropped {totals['rejected']:,} of the {totals['read']:,} pairs of {subject}:"]
    rules = list(totals["by_rule"])[:3]
    for rule in rules:
        lines.append(f"  {rule}: {totals['by_rule'][rule]:,}")
        examples = [example for tally in tallies for example in tally.examples if example["reason"] == rule]
        for example in examples[:2]:
            content = example["problem"] or f"{example['zh'][:40]!r} / {example['en'][:60]!r}"
            lines.append(f"    {example['file']}, line {example['line']}: {content}")
    return "\n".join([*lines, _cure(rules[0])])


def _cure(rule: str) -> str:
    if rule == "leak":
        return "They share a sentence with a validation or test pair. Give sets that are not part of the corpus."
    if rule == "duplicate":
        return "One copy of each is kept."
    check = "See how the source is read with `hanying preview`."
    if rule in ("malformed", "empty"):
        return check
    return f"{check} If the pairs are good, turn the rule off: --set 'clean.skip=[{rule}]'."
