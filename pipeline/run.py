"""A run: the stages in order, each on the results of those before it, and the promotion of its model."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from hanying.pipeline.config import Config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.fine_tuning import inherit_from_parent
from hanying.pipeline.graph import STAGES, Stage
from hanying.pipeline.job import Job, Outcome
from hanying.pipeline.progress import format_duration
from hanying.pipeline.promotion import Promotion, consider_promotion
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.claims import claim_name

log = logging.getLogger(__name__)

# How one job is carried out, given whether it is forced: here, as a Prefect flow, or on a worker.
JobRunner = Callable[[Job, bool], Outcome]


@dataclass(frozen=True)
class RunResult:
    stages: dict[str, Outcome]
    promotion: Promotion | None = None


def stages_to_run(config: Config, until: str | None = None, rerun: str | None = None) -> list[Stage]:
    names = list(STAGES)
    if not config.export.formats:
        if "export" in (until, rerun):
            raise HanyingError("This config exports nothing. Add, for example, --set export.formats=[onnx].")
        names.remove("export")
    if until:
        names = names[: names.index(until) + 1]
    if rerun and rerun not in names:
        raise HanyingError(f"--rerun {rerun} comes after --until {until}, so it would not run.")
    return [STAGES[name] for name in names]


def describe_outcome(outcome: Outcome) -> str:
    status = "cached" if outcome.cached else f"built in {format_duration(outcome.seconds)}"
    return f"{outcome.artifact.stage}: {outcome.artifact.id}, {status}"


def run_here(job: Job, force: bool) -> Outcome:
    outcome = job.run(force)
    log.info("%s", describe_outcome(outcome))
    return outcome


def run_pipeline(
    config: Config,
    store: Store,
    until: str | None = None,
    rerun: str | None = None,
    run_job: JobRunner = run_here,
    given: Mapping[str, Artifact] | None = None,
) -> RunResult:
    """`given` versions stand in for what the config resolves to. A given model is not put up for promotion."""
    config = inherit_from_parent(config, store)
    artifacts = dict(given or {})
    stages = _still_needed(stages_to_run(config, until, rerun), artifacts)
    outcomes: dict[str, Outcome] = {}
    promotion = None
    with claim_name(store, config.name, config.lang) as claim:
        for artifact in artifacts.values():
            claim.use(artifact)
        for stage in stages:
            if promotion:
                artifacts["train"] = promotion.current  # what comes after promotion follows the promoted model
                claim.use(promotion.current)
            outcome = outcomes[stage.name] = run_job(Job(stage, config, store, dict(artifacts)), stage.name == rerun)
            artifacts[stage.name] = outcome.artifact
            claim.use(outcome.artifact)
            if "train" in outcomes and not promotion and (stage.name == "evaluate" or stage is stages[-1]):
                promotion = consider_promotion(store, config, artifacts["train"], artifacts["clean"])
    return RunResult(outcomes, promotion)


def _still_needed(stages: list[Stage], given: Mapping[str, Artifact]) -> list[Stage]:
    """Leave out the given stages, and those that only they would have read."""
    last_given = max((index for index, stage in enumerate(stages) if stage.name in given), default=-1)
    needed = {stage.name for stage in stages[last_given + 1 :]}
    if "train" in needed:
        needed.add("clean")  # promotion reads its validation set
    for stage in reversed(stages):
        if stage.name in needed and stage.name not in given:
            needed.update(stage.reads)
    return [stage for stage in stages if stage.name in needed and stage.name not in given]


class _NotCachedError(Exception):
    pass


def reuse_run(config: Config, store: Store, until: str | None = None) -> RunResult | None:
    """The run's result if it has nothing to build."""

    def reuse(job: Job, force: bool) -> Outcome:
        if (artifact := job.current()) is None:
            raise _NotCachedError
        return Outcome(artifact, cached=True, seconds=0.0)

    try:
        result = run_pipeline(config, store, until, run_job=reuse)
    except _NotCachedError:
        return None
    for outcome in result.stages.values():
        log.info("%s", describe_outcome(outcome))
    return result
