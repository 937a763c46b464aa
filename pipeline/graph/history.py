"""Every model of a name: what changed from the one before, how it scores, and what promotion made of it."""

import shlex
from dataclasses import dataclass
from typing import Any, Literal

from hanying.pipeline.graph.decisions import BY_HAND, Decision, read_decision
from hanying.pipeline.graph.diff import Changes, changed, settings_between
from hanying.pipeline.graph.shared_set import SharedSet
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import own_versions, readable
from hanying.pipeline.store.names import history, predecessors, promoted
from hanying.pipeline.text.languages import Direction

MOST_CHANGES_IN_A_ROW = 3

type Status = Literal["current", "replaced", "rejected", "unjudged"]


@dataclass(frozen=True)
class Entry:
    id: str
    created: str
    status: Status
    decision: Decision | None
    bleu: float | None
    chrf: float | None
    pairs: int | None  # for training
    more_pairs: int  # than the model before
    sources: Changes  # the pairs read from each that changed, before and now
    settings: Changes
    command: str  # makes it the model in use

    @property
    def changes(self) -> str:
        phrases = [f"{self.more_pairs:+,} pairs"] if self.more_pairs else []
        phrases += [
            f"{name} {'added' if old is None else 'removed' if new is None else 'changed'}"
            for name, (old, new) in self.sources.items()
        ]
        phrases += [
            f"{name} changed" if "sha256:" in f"{old}{new}" else f"{name} {_shown(old)} -> {_shown(new)}"
            for name, (old, new) in self.settings.items()
        ]
        more = len(phrases) - MOST_CHANGES_IN_A_ROW
        return "; ".join(phrases[:MOST_CHANGES_IN_A_ROW] + [f"and {more} more"] * (more > 0))

    def as_row(self) -> dict[str, str]:
        """For the terminal and the Prefect UI."""
        return {
            "model": self.id,
            "BLEU": "-" if self.bleu is None else f"{self.bleu:.2f}",
            "status": {"current": "in use", "rejected": "not promoted", "unjudged": "not judged"}.get(
                self.status, self.status
            ),
            "what changed": self.changes or "-",
            "why": self.decision.reason if self.decision else "it was not put up for promotion",
        }


@dataclass(frozen=True)
class History:
    name: str
    lang: Direction
    sentences: int  # in the set that all are scored on
    models: list[Entry]  # oldest first
    undo: str | None  # the command


def models_of(store: Store, name: str, lang: Direction) -> list[Artifact]:
    own = [
        one for one in readable(store, "train") if (one.manifest.name, one.manifest.settings["lang"]) == (name, lang)
    ]
    given = [model for model, _ in history(store, name, lang) if model.is_readable]
    return sorted(dict.fromkeys(own + given), key=lambda model: model.manifest.created)


def history_of(store: Store, name: str, lang: Direction) -> History:
    models, current = models_of(store, name, lang), promoted(store, name, lang)
    shared = SharedSet(
        store, sorted(models, key=lambda model: (model == current, model.manifest.created), reverse=True), lang
    )
    reigns = {model: how for model, how in history(store, name, lang) if how != "undone"}
    entries, before = [], dict[str, Artifact]()
    for model in models:
        versions, scores = own_versions(model), shared.scores(model) or {}
        decision = BY_HAND if reigns.get(model) == "by hand" else read_decision(store, name, lang, model)
        pairs, earlier_pairs = (
            one["clean"].manifest.figures["train"] if "clean" in one else None for one in (versions, before)
        )
        fates: dict[Status, object] = {"current": model == current, "replaced": model in reigns, "rejected": decision}
        status: Status = next((fate for fate, is_so in fates.items() if is_so), "unjudged")
        entries.append(
            Entry(
                id=model.id,
                created=model.manifest.created,
                status=status,
                decision=decision,
                bleu=scores.get("bleu"),
                chrf=scores.get("chrf"),
                pairs=pairs,
                more_pairs=pairs - earlier_pairs if pairs and earlier_pairs else 0,
                sources=_sources_between(before, versions),
                settings=settings_between(before, versions, resolved=False),
                command=shlex.join(["hanying", "promote", model.id, *["--name", name] * (model.manifest.name != name)]),
            )
        )
        before = versions
    undo = shlex.join(["hanying", "promote", "--previous", "--name", name, "--lang", lang])
    return History(name, lang, len(shared.pairs), entries, undo if predecessors(store, name, lang) else None)


def _shown(value: object) -> object:
    return "unset" if value is None else value


def _sources_between(old: dict[str, Artifact], new: dict[str, Artifact]) -> Changes:
    if "download" not in old or "download" not in new:
        return {}
    sides: list[dict[str, Any]] = [
        {
            one["name"] + f" ({one['role']})" * (one["role"] != "train"): (one["pairs"], one["sha256"])
            for one in side["download"].manifest.figures["sources"]
        }
        for side in (old, new)
    ]
    return {name: (before and before[0], after and after[0]) for name, (before, after) in changed(*sides).items()}
