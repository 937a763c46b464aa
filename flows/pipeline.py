"""The flow that runs every stage, by hand or on a schedule."""

import logging
from collections import deque
from functools import partial
from typing import Literal

from prefect import flow, tags
from prefect.runtime import deployment as this_deployment
from prefect.runtime import flow_run as this_run
from prefect.states import Completed, State

from hanying.flows.panels import show_run
from hanying.flows.reporting import TAG, reported
from hanying.flows.setup import Setup
from hanying.flows.stages import built_ahead, run_as_flow
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.job import Job, Outcome
from hanying.pipeline.graph.run import RunResult, run_pipeline
from hanying.pipeline.graph.shrinkage import refuse_shrunken
from hanying.pipeline.store import Store
from hanying.pipeline.store.claims import NameBusyError, claim_name
from hanying.pipeline.store.gc import collect_garbage

log = logging.getLogger(__name__)

StageName = Literal[*STAGES]  # type: ignore[valid-type]


@flow(name="hanying-pipeline", description="Run every stage that is not up to date.", persist_result=False)
def pipeline(
    *,
    overrides: list[str] = [],  # noqa: B006
    until: StageName | None = None,
    rerun: StageName | None = None,
    promote: bool = True,
    setup: Setup,
) -> State:
    """Run the stages in order.

    Args:
        overrides: Settings for this run only, as KEY=VALUE.
        until: Stop after this stage.
        rerun: Build this stage again, as a new attempt.
        promote: Let a new model take over the name if it wins. Off, the promoted model stays.
        setup: Where the config and the store are.
    """
    return reported(partial(_run, setup.overridden(overrides), until, rerun, promote), progress_bars=False)


def _run(setup: Setup, until: str | None, rerun: str | None, promote: bool) -> State:
    config, store = setup.load()
    deployed = this_deployment.id is not None

    def run_job(job: Job, force: bool) -> Outcome:
        outcome = run_as_flow(setup, job, force)
        if deployed and promote and job.stage.name == "clean":
            refuse_shrunken(store, config, outcome.artifact)
        return outcome

    try:
        with claim_name(store, config.name, config.lang, alone_as=str(this_run.id) if deployed else None):
            result = run_pipeline(config, store, until, rerun, run_job, promote=promote)
    except NameBusyError as error:
        return Completed(name="Skipped", message=str(error))
    show_run(config, store, result, list(result.stages))
    if deployed and config.schedule.keep and until is None:
        _delete_old_versions(store, config.name, config.schedule.keep, result)
    return Completed(message=result.describe(), data=result)


def _delete_old_versions(store: Store, name: str, keep: int, result: RunResult) -> None:
    used = [outcome.artifact for outcome in result.stages.values()]
    try:
        for item in collect_garbage(store, keep, delete=True, name=name, spare=used):
            log.info("gc: deleted %s/%s", item.path.parent.name, item.path.name)
    except (HanyingError, OSError) as error:  # the night's model is no worse for it
        log.warning("%s", error)


def run_by_hand(setup: Setup, until: str | None, rerun: str | None, ahead: list[Outcome]) -> RunResult:
    """`ahead` is what the run did while the server was starting, which its flows only have to record."""
    built_ahead.set(deque(ahead))
    with tags(TAG):
        state: State = pipeline(setup=setup, until=until, rerun=rerun, return_state=True)
        return state.result()
