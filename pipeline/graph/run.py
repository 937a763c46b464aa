"""A run: the stages in order, each on the results of those before it, and the promotion of its model."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from hanying.pipeline.config import Config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import PROMOTED, STAGES, Stage
from hanying.pipeline.graph.directions import with_back_translator
from hanying.pipeline.graph.job import Job, Outcome
from hanying.pipeline.graph.other_models import pinned, referenced_models
from hanying.pipeline.graph.promotion import Promotion, consider_promotion
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.claims import claim_name
from hanying.pipeline.store.lineage import own_versions
from hanying.pipeline.store.names import promoted

log = logging.getLogger(__name__)

# How one job is carried out, given whether it is forced: here, as a Prefect flow, or on a worker.
JobRunner = Callable[[Job, bool], Outcome]


@dataclass(frozen=True)
class RunResult:
    stages: dict[str, Outcome]
    promotion: Promotion | None = None

    def describe(self) -> str:
        """All that was built, promoted or exported."""
        built = {name: outcome.artifact for name, outcome in self.stages.items() if not outcome.cached}
        parts = [f"Built {', '.join(built)}." if built else "Nothing to build."]
        if self.promotion:
            parts.append(self.promotion.describe())
        elif "train" in self.stages:
            parts.append(f"{self.stages['train'].artifact.id} was not put up for promotion.")
        if export := built.get("export"):
            parts.append(f"{export.inputs['train'].id} is exported as {export.id}.")
        return " ".join(parts)


def stages_to_run(config: Config, until: str | None = None, rerun: str | None = None) -> list[Stage]:
    for stage in STAGES.values():
        if stage.name in (until, rerun) and not stage.only_if(config):
            raise HanyingError(stage.otherwise)
    names = [name for name, stage in STAGES.items() if stage.only_if(config)]
    if until:
        names = names[: names.index(until) + 1]
    if rerun and rerun not in names:
        raise HanyingError(f"--rerun {rerun} comes after --until {until}, so it would not run.")
    return [STAGES[name] for name in names]


def run_here(job: Job, force: bool) -> Outcome:
    outcome = job.run(force)
    log.info("%s", outcome)
    return outcome


def run_pipeline(
    config: Config,
    store: Store,
    until: str | None = None,
    rerun: str | None = None,
    run_job: JobRunner = run_here,
    given: Mapping[str, Artifact] | None = None,
    promote: bool = True,
) -> RunResult:
    """`given` versions stand in for what the config resolves to. A given model is not put up for promotion."""
    config = pinned(config, store)
    stages = _still_needed(stages_to_run(config, until, rerun), given or {})
    versions = {**(given or {}), **referenced_models(config, store)}
    outcomes: dict[str, Outcome] = {}

    @cache
    def promotion() -> Promotion | None:
        if promote and "train" in outcomes:
            return consider_promotion(store, config, versions["train"], versions.get("clean"))
        return None

    def train_reverse(reverse: Config) -> Artifact:
        data = own_versions(versions["clean"])
        return run_pipeline(reverse, store, "train", None, run_job, data, promote=False).stages["train"].artifact

    with claim_name(store, config.name, config.lang) as claim:
        claim.use(*versions.values())
        for stage in stages:
            if "train" in outcomes and any(slot.source == PROMOTED for slot in stage.slots.values()):
                promotion()
                versions[PROMOTED] = promoted(store, config.name, config.lang) or versions["train"]
                claim.use(versions[PROMOTED])
            if stage.name == "synthesise":
                config = with_back_translator(config, store, versions["clean"], train_reverse)
                versions |= referenced_models(config, store)
                claim.use(*versions.values())
            outcomes[stage.name] = run_job(Job(stage, config, store, stage.fill(versions)), stage.name == rerun)
            versions[stage.name] = outcomes[stage.name].artifact
            claim.use(versions[stage.name])
            versions[stage.name].check_sizes()
        return RunResult(outcomes, promotion())


def _still_needed(stages: list[Stage], given: Mapping[str, Artifact]) -> list[Stage]:
    """Leave out the given stages, and those that only they would have read."""
    needed, replaced = set[str](), set(given)
    for stage in reversed(stages):
        if stage.name not in given and (stage.name in needed or stage.name not in replaced):
            needed.update([stage.name, *stage.reads.values()])
        else:
            replaced.update(stage.reads.values())
    return [stage for stage in stages if stage.name in needed and stage.name not in given]


class _LeftUndoneError(Exception):
    pass


def reuse_run(config: Config, store: Store, until: str | None = None) -> RunResult | None:
    """The run's result if it has nothing to build."""

    def reuse(job: Job, force: bool) -> Outcome:
        if (artifact := job.current()) is None:
            raise _LeftUndoneError
        return Outcome(artifact, cached=True, seconds=0.0)

    try:
        result = run_pipeline(config, store, until, run_job=reuse)
    except _LeftUndoneError:
        return None
    for outcome in result.stages.values():
        log.info("%s", outcome)
    return result


def run_ahead(
    config: Config, store: Store, until: str | None, rerun: str | None, is_time_up: Callable[[], bool]
) -> list[Outcome]:
    """A run's first jobs, until the time is up or one needs the training pool."""
    outcomes = []

    def run_job(job: Job, force: bool) -> Outcome:
        if is_time_up() or job.stage.pool != "data_pool":
            raise _LeftUndoneError
        outcomes.append(run_here(job, force))
        return outcomes[-1]

    with suppress(_LeftUndoneError):
        run_pipeline(config, store, until, rerun, run_job)
    return outcomes
