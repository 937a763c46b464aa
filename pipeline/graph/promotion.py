"""Promotion: a new model takes over its name only if it translates unseen validation sentences at least as well."""

import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hanying.pipeline.config import Config
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import own_versions, training_data
from hanying.pipeline.store.names import promoted, set_promoted
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.languages import Direction, source_and_target

if TYPE_CHECKING:
    import polars as pl
    from filelock import BaseFileLock

log = logging.getLogger(__name__)

FEWEST_SENTENCES = 20


@dataclass(frozen=True)
class Decision:
    """What was decided when a model first met its name's current one. It is kept, and never taken again."""

    won: bool
    reason: str
    against: str | None = None
    sentences: int = 0
    comparison: dict[str, Any] | None = None


FIRST = Decision(won=True, reason="it was the first model of that name")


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
        why = "it was promoted once, and has been replaced since" if self.decision.won else reason
        flag = "" if self.model.manifest.name == self.name else f' --name "{self.name}"'
        return (
            f"{model} is not promoted: {why}. {self.name} stays {self.current.id}. "
            f"To use it anyway, give --model {model}, or run `hanying promote {model}{flag}`."
        )


def consider_promotion(store: Store, config: Config, model: Artifact, clean: Artifact | None) -> Promotion:
    """Judge `model` once for its name, so that running again is quick and undoes no rollback."""
    with _lock(store, config.name, config.lang):
        current = promoted(store, config.name, config.lang)
        record = _record(store, config, model)
        if current is not None and record.is_file():
            return Promotion(config.name, model, current, Decision(**read_json(record)))
        if current is None:
            decision = FIRST
        elif current == model:
            decision = Decision(won=True, reason="it was chosen by hand")
        else:
            decision = _contest(store, config, model, current, clean or own_versions(model)["clean"])
        _carry_out(store, config, model, decision)
        return Promotion(config.name, model, model if decision.won or current is None else current, decision)


def promote_if_first(store: Store, config: Config, model: Artifact) -> bool:
    """For a node that only trains: a later `hanying run` judges a model that is not the first."""
    with _lock(store, config.name, config.lang):
        if promoted(store, config.name, config.lang) is None:
            _carry_out(store, config, model, FIRST)
        return promoted(store, config.name, config.lang) == model


def promote_by_hand(store: Store, name: str, lang: Direction, model: Artifact) -> Artifact | None:
    """Returns the model that it replaces."""
    with _lock(store, name, lang):
        previous = promoted(store, name, lang)
        set_promoted(store, name, lang, model)
        return previous


def _lock(store: Store, name: str, lang: Direction) -> BaseFileLock:
    return store.lock(f"promotion-{name}.{lang}")


def _record(store: Store, config: Config, model: Artifact) -> Path:
    # A deleted model's id can be used again, so the weights are part of the name.
    return store.root / "decisions" / f"{config.name}.{config.lang}" / f"{model.id}.{model.digest('model')[:12]}.json"


def _carry_out(store: Store, config: Config, model: Artifact, decision: Decision) -> None:
    if decision.won:
        set_promoted(store, config.name, config.lang, model)
    write_json(_record(store, config, model), asdict(decision))


def _contest(store: Store, config: Config, model: Artifact, current: Artifact, clean: Artifact) -> Decision:
    from hanying.pipeline.text.scoring import compare
    from hanying.pipeline.translate.translator import Translator

    pairs = _unseen_validation_pairs(store, clean, [model, current])
    if len(pairs) < FEWEST_SENTENCES:
        reason = f"only {len(pairs)} validation sentences are new to both models, and a choice takes {FEWEST_SENTENCES}"
        return Decision(won=False, reason=reason, against=current.id, sentences=len(pairs))
    log.info("promotion: comparing %s with %s on %d validation sentences", model.id, current.id, len(pairs))
    source, target = source_and_target(config.lang)
    old, new = (
        Translator(str(contestant.path / "model"), beam=config.evaluate.beam).translate_batch(pairs[source].to_list())
        for contestant in (current, model)
    )
    result = compare(old, new, [pairs[target].to_list()], target)
    reason = (
        f"its BLEU is {result['candidate_bleu']:.2f} against {result['baseline_bleu']:.2f} for {current.id}, "
        f"on {len(pairs)} validation sentences that neither trained on "
        f"(paired bootstrap: {result['verdict']}, p = {result['p_value']:.3f})"
    )
    return Decision(result["candidate_bleu"] >= result["baseline_bleu"], reason, current.id, len(pairs), result)


def _unseen_validation_pairs(store: Store, clean: Artifact, models: list[Artifact]) -> pl.DataFrame:
    from hanying.pipeline.stages.clean.overlap import seen_in_training
    from hanying.pipeline.store.pair_files import read_validation

    pairs = read_validation(clean.path).select("zh", "en")
    corpora = [clean, *(corpus for model in models for corpus in training_data(model))]
    if not all(corpora):
        log.warning("some training data is not in the store, so its sentences cannot be left out")
    trained_on = {corpus.digest("train"): corpus for corpus in corpora if corpus}
    for corpus in trained_on.values():
        pairs = pairs.filter(~seen_in_training(pairs, corpus))
    return pairs
