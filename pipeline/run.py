"""A run: the stages in order, each on the results of those before it."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from hanying.pipeline.config import Config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.fine_tuning import inherit_from_parent
from hanying.pipeline.graph import STAGES, Stage
from hanying.pipeline.job import Job, Outcome
from hanying.pipeline.progress import format_duration
from hanying.pipeline.store import Artifact, Store

log = logging.getLogger(__name__)

# How one job is carried out, given whether it is forced: here, as a Prefect flow, or on a worker.
JobRunner = Callable[[Job, bool], Outcome]


@dataclass(frozen=True)
class RunResult:
    stages: dict[str, Outcome]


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


def run_pipeline(
    config: Config, store: Store, until: str | None = None, rerun: str | None = None, run_job: JobRunner = Job.run
) -> RunResult:
    config = inherit_from_parent(config, store)
    outcomes: dict[str, Outcome] = {}
    artifacts: dict[str, Artifact] = {}
    for stage in stages_to_run(config, until, rerun):
        outcome = outcomes[stage.name] = run_job(Job(stage, config, store, dict(artifacts)), stage.name == rerun)
        artifacts[stage.name] = outcome.artifact
        status = "cached" if outcome.cached else f"built in {format_duration(outcome.seconds)}"
        log.info("%s: %s, %s", stage.name, outcome.artifact.id, status)
    return RunResult(outcomes)
