"""Promotion: which model a name stands for. A run's model has to win it, and a person can overrule that."""

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from hanying.pipeline.config import Config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.decisions import BY_HAND, FIRST, Decision, read_decision, write_decision
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import own_versions
from hanying.pipeline.store.names import Reign, history, predecessors, promoted, set_promoted
from hanying.pipeline.text.languages import Direction

if TYPE_CHECKING:
    from filelock import BaseFileLock


@dataclass(frozen=True)
class Promotion:
    """How things stand for a run's model."""

    name: str
    model: Artifact
    current: Artifact
    decision: Decision

    @property
    def holds(self) -> bool:
        return self.model == self.current

    def describe(self) -> str:
        model, reason = self.model.id, self.decision.reason
        if self.holds:
            how = f": {reason}" if self.decision.won else f" by hand, though {reason}"
            return f"{model} is promoted as {self.name}{how}."
        why = "it was promoted once, and has been replaced since, by hand" if self.decision.won else reason
        flag = "" if self.model.manifest.name == self.name else f' --name "{self.name}"'
        return (
            f"{model} is not promoted: {why}. {self.name} stays {self.current.id}. "
            f"To use it anyway, give --model {model}, or run `hanying promote {model}{flag}`."
        )


def consider_promotion(store: Store, config: Config, model: Artifact, clean: Artifact | None) -> Promotion:
    """Judge `model`, unless it has lost to the current one before or a person has chosen otherwise since."""
    with _lock(store, config.name, config.lang):
        current, last = promoted(store, config.name, config.lang), read_decision(store, config.name, config.lang, model)
        reigns = history(store, config.name, config.lang)
        if current is None:
            decision = FIRST
        elif current == model:
            return Promotion(config.name, model, model, last or BY_HAND)
        elif _overruled(model, reigns) or (last and (reigns[-1].how != "judged" or _lost_to(current, last))):
            return Promotion(config.name, model, current, last or BY_HAND)
        else:
            from hanying.pipeline.graph.contest import contest  # it loads torch

            returning = next(reign.model for reign in reigns if reign.model in (model, current)) == model
            decision = contest(config, model, clean or own_versions(model).get("clean"), current, returning)
        _carry_out(store, config, model, decision)
        return Promotion(config.name, model, model if decision.won or current is None else current, decision)


def _overruled(model: Artifact, reigns: list[Reign]) -> bool:
    """Whether it was a person who last took the name from it."""
    return [after.how for before, after in pairwise(reigns) if before.model == model][-1:] in (["by hand"], ["undone"])


def _lost_to(current: Artifact, decision: Decision) -> bool:
    return decision.against == current.id and not decision.won and decision.comparison is not None


def promote_if_first(store: Store, config: Config, model: Artifact) -> bool:
    """For a node that only trains: a later `hanying run` judges a model that is not the first."""
    with _lock(store, config.name, config.lang):
        if promoted(store, config.name, config.lang) is None:
            _carry_out(store, config, model, FIRST)
        return promoted(store, config.name, config.lang) == model


def promote_by_hand(
    store: Store, name: str, lang: Direction, model: Artifact | None
) -> tuple[Artifact, Artifact | None]:
    """With no model, undo the last promotion. Returns the model that has the name now, and the one that had it."""
    with _lock(store, name, lang):
        replaced = promoted(store, name, lang)
        if not (chosen := model or next(iter(predecessors(store, name, lang)), None)):
            raise HanyingError(
                f"{name} ({lang}) has no earlier promoted model in the store. Choose one from `hanying list train`."
            )
        chosen.check(".")
        set_promoted(store, name, lang, Reign(chosen, "by hand" if model else "undone"))
        return chosen, replaced


def _lock(store: Store, name: str, lang: Direction) -> BaseFileLock:
    return store.lock(f"promotion-{name}.{lang}")


def _carry_out(store: Store, config: Config, model: Artifact, decision: Decision) -> None:
    if decision.won:
        set_promoted(store, config.name, config.lang, Reign(model, "judged"))
    write_decision(store, config.name, config.lang, model, decision)
