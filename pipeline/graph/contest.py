"""The contest between a new model and its name's current one. The test set is never used."""

import logging
from dataclasses import dataclass
from typing import Any

import polars as pl

from hanying.pipeline.config import Config
from hanying.pipeline.graph.decisions import Decision, Ground
from hanying.pipeline.graph.shared_set import FEWEST_SENTENCES
from hanying.pipeline.graph.shrinkage import shrinkage
from hanying.pipeline.stages.clean.overlap import seen_in_training
from hanying.pipeline.stages.evaluate.earlier_domain import earlier_domain
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.lineage import own_versions, training_data
from hanying.pipeline.store.pair_files import read_validation
from hanying.pipeline.text.languages import LANGUAGES, source_and_target
from hanying.pipeline.text.scoring import Measure, compare
from hanying.pipeline.translate.translator import Translator

log = logging.getLogger(__name__)

# Below either of these, a chance match of two words decides BLEU, so chrF is asked instead.
FEWEST_SENTENCES_FOR_BLEU, LEAST_BLEU = 20, 2
MOST_FORGOTTEN = 2  # points
MEASURE_NAMES = {"bleu": "BLEU", "chrf": "chrF"}


@dataclass(frozen=True)
class Meeting:
    """Both models' scores on one set."""

    measure: Measure
    sentences: int
    result: dict[str, Any]

    @property
    def scores(self) -> tuple[float, float]:
        return self.result[f"candidate_{self.measure}"], self.result[f"baseline_{self.measure}"]

    @property
    def loss(self) -> float:
        return self.scores[1] - self.scores[0]

    def describe(self, current: Artifact, which: str) -> str:
        return (
            f"its {MEASURE_NAMES[self.measure]} is {self.scores[0]:.2f} against {self.scores[1]:.2f} for {current.id}, "
            f"on {self.sentences} {which} "
            f"(paired bootstrap: {self.result['verdict']}, p = {self.result['p_value']:.3f})"
        )


def contest(config: Config, model: Artifact, clean: Artifact | None, current: Artifact, returning: bool) -> Decision:
    """`clean` is the new model's data, and `returning` says that it had the name before the current one did."""
    corpora, current_corpora = [clean, *training_data(model)], training_data(current)
    if not all(corpora + current_corpora):
        log.warning("promotion: some training data is not in the store, so its sentences cannot be left out")
    fresh = _unseen(clean, corpora + current_corpora)
    # Damage spoils a night's validation set too. So the models also meet on data from before it. Any of those
    # sentences that the new model trained on stay in: that can only help it, and this meeting can only stop it.
    settled = _unseen(own_versions(current).get("clean"), current_corpora)
    if len(fresh) < FEWEST_SENTENCES:
        reason = f"only {len(fresh)} validation sentences are new to both models, and a choice takes {FEWEST_SENTENCES}"
        return Decision(False, "too few", reason, current.id, len(fresh))

    is_tuned = "train.init_from" in model.manifest.settings
    earlier = earlier_domain(model, "valid").select(LANGUAGES) if is_tuned else fresh.clear()
    if settled.join(earlier, LANGUAGES, "anti").is_empty():
        settled = settled.clear()  # a little of the parent's skill may be traded for the new one

    log.info("promotion: comparing %s with %s", model.id, current.id)
    source, target = source_and_target(config.lang)
    sentences = pl.concat([fresh, settled, earlier])[source].unique(maintain_order=True).to_list()
    old, new = (_translations(one, sentences, config.evaluate.beam) for one in (current, model))

    def meet(pairs: pl.DataFrame) -> Meeting:
        sides = [old[text] for text in pairs[source]], [new[text] for text in pairs[source]], [pairs[target].to_list()]
        by_bleu = Meeting("bleu", len(pairs), compare(*sides, target))
        if len(pairs) >= FEWEST_SENTENCES_FOR_BLEU and max(by_bleu.scores) >= LEAST_BLEU:
            return by_bleu
        return Meeting("chrf", len(pairs), compare(*sides, target, "chrf"))

    own = meet(fresh)
    ground: Ground = "own set"
    reason, clearly = (
        own.describe(current, "validation sentences that neither trained on"),
        own.result["verdict"] == "better",
    )
    won = own.scores[0] >= own.scores[1] if own.measure == "bleu" else own.scores[0] > own.scores[1]
    # If each clearly wins on its own data, one of the two corpora is damaged, and the earlier one is trusted.
    meet_again = len(settled) >= FEWEST_SENTENCES and not settled.equals(fresh) and not (returning and clearly)
    if meet_again and (other := meet(settled)).result["verdict"] == "worse":
        won, ground, reason = (
            False,
            "earlier set",
            other.describe(current, "sentences of that model's own validation set"),
        )
    if is_tuned and (other := meet(earlier)).result["verdict"] == "worse" and other.loss > MOST_FORGOTTEN:
        won, ground = False, "forgetting"
        reason = f"it has forgotten too much: {other.describe(current, 'sentences of what its parent knew')}"
    if (loss := shrinkage(config, clean, current)) and not (won and clearly):
        won, ground, reason = False, "shrinkage", f"{loss}, and it is not clearly better: {reason}"
    return Decision(won, ground, reason, current.id, own.sentences, own.result)


def _unseen(clean: Artifact | None, corpora: list[Artifact | None]) -> pl.DataFrame:
    if clean is None:
        return pl.DataFrame(schema=dict.fromkeys(LANGUAGES, pl.String))
    clean.check("valid")
    pairs = read_validation(clean.path).select(LANGUAGES)
    return pairs.filter(~seen_in_training(pairs, corpora, apart_from=clean))


def _translations(model: Artifact, sentences: list[str], beam: int) -> dict[str, str]:
    translator = Translator(model.path / "model", beam=beam).fixed
    return dict(zip(sentences, translator.translate_batch(sentences), strict=True))
