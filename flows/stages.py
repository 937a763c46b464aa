"""One flow for each stage of the graph, and how a run chains them."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from prefect import Flow, flow, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.deployments import run_deployment
from prefect.runtime import deployment as this_deployment
from prefect.states import Completed, State

from hanying.flows.forms import Form, as_overrides, chosen_inputs, inputs_form, settings_form
from hanying.flows.panels import show_run, show_stage
from hanying.flows.reporting import reported
from hanying.flows.setup import Setup
from hanying.pipeline.config import Config
from hanying.pipeline.download.web import DownloadError
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph import STAGES, Stage
from hanying.pipeline.job import Job, Outcome
from hanying.pipeline.run import describe_outcome, run_here, run_pipeline
from hanying.pipeline.store.claims import claim_name
from hanying.pipeline.store.folders import ID_PATTERN

log = logging.getLogger(__name__)

TRAIN_POOL_STAGES = list(STAGES)[list(STAGES).index("train") :]
SECONDS_BEFORE_FETCHING_AGAIN = [5.0, 60.0, 300.0]
CACHED = "Cached"


def run_as_flow(setup: Setup, job: Job, force: bool) -> Outcome:
    """Run a job as its stage's flow: inside this process, unless it has work to do and belongs to another pool.

    So a run never waits for a slot in its own pool, and nothing in the training pool waits for the data pool.
    """
    stage_flow = STAGE_FLOWS[job.stage.name]
    inputs = {stage: job.inputs[stage].id for stage in job.stage.reads}
    parameters = {"setup": setup.frozen_as(job.config).model_dump(), "inputs": inputs, "force": force}
    deployment = f"{stage_flow.name}/{this_deployment.name}"
    if job.stage.name not in TRAIN_POOL_STAGES or not _in_another_pool(deployment) or (job.current() and not force):
        return stage_flow.with_options(flow_run_name=job.stage.name)(**parameters, return_state=True).result()
    log.info("%s: waiting for a worker to run %s", job.stage.name, deployment)
    child: Any = run_deployment(deployment, parameters=parameters, flow_run_name=job.stage.name, poll_interval=2)
    state = child.state
    if not state.is_completed():  # run_deployment does not raise
        raise HanyingError(f"{job.stage.name} ended as {state.name}: {state.message}")
    log.info("%s", state.message)
    artifact = job.store.find(ID_PATTERN.findall(state.message)[0])
    return Outcome(artifact, state.name == CACHED, child.total_run_time.total_seconds())


def _in_another_pool(deployment: str) -> bool:
    if this_deployment.id is None:
        return False
    with get_client(sync_client=True) as client:
        own, other = client.read_deployment(this_deployment.id), client.read_deployment_by_name(deployment)
    return own.work_pool_name != other.work_pool_name


def _build(job: Job, force: bool) -> Outcome:
    if job.stage.name == "download":
        _fetch(lambda: job.key)
    return run_here(job, force)


def _worth_retrying(_task: Any, _run: Any, state: State) -> bool:
    """Not by hand, where someone is waiting for the message."""
    return isinstance(state.data, DownloadError) and state.data.may_pass and this_deployment.id is not None


@task(
    name="fetch",
    retries=len(SECONDS_BEFORE_FETCHING_AGAIN),
    retry_delay_seconds=SECONDS_BEFORE_FETCHING_AGAIN,
    retry_condition_fn=_worth_retrying,
    cache_policy=NO_CACHE,
)
def _fetch(take_key: Callable[[], str]) -> None:
    """Taking download's key is what fetches its sources."""
    take_key()


def _run_for_parent(stage: Stage, setup: Setup, inputs: Mapping[str, str], force: bool) -> Outcome:
    config, store = setup.load()
    job = Job(stage, config, store, {name: store.find(f"{name}/{inputs[name]}") for name in stage.reads})
    with claim_name(store, config.name, config.lang) as claim:
        for artifact in job.inputs.values():
            claim.use(artifact)
        outcome = _build(job, force)
        show_stage(config, outcome.artifact)
    return outcome


def _run_from_form(stage: Stage, setup: Setup, inputs: Form, force: bool, go_on: bool) -> Outcome:
    """As `hanying run --rerun STAGE`: it builds whatever the stage needs and the store lacks."""
    config, store = setup.load()
    if stage.name == "export":
        config = _with_a_format(config)

    def run_job(job: Job, forced: bool) -> Outcome:
        if job.stage is stage or job.stage.name == "download" or job.current():
            return _build(job, forced)
        return run_as_flow(setup, job, forced)

    until, rerun = None if go_on else stage.name, stage.name if force else None
    result = run_pipeline(config, store, until, rerun, run_job, chosen_inputs(store, inputs))
    show_run(
        config, result, [name for name, outcome in result.stages.items() if name == stage.name or not outcome.cached]
    )
    return result.stages[stage.name]


def _with_a_format(config: Config) -> Config:
    export = config.export.model_copy(update={"formats": config.export.formats or ("onnx",)})
    return config.model_copy(update={"export": export})


def _stage_flow(stage: Stage) -> Flow:
    settings_type, inputs_type = settings_form(stage), inputs_form(stage)

    def run_stage(
        *,
        settings: Form = settings_type(),  # noqa: B008
        overrides: list[str] = [],  # noqa: B006
        inputs: Form = inputs_type(),  # noqa: B008
        force: bool = True,
        go_on: bool = False,
        setup: Setup,
    ) -> State:
        """Run one stage.

        Args:
            settings: For this run only. A blank field keeps the config's value.
            overrides: Any other setting for this run, as KEY=VALUE.
            inputs: Versions to read. A blank one is what the others were built from, or what the config resolves to.
            force: Build a new attempt even if the store has this stage's result.
            go_on: Run the later stages too.
            setup: Where the config and the store are.
        """

        def work() -> State:
            changed = setup.overridden([*as_overrides(settings), *overrides])
            if changed.snapshot and not go_on and len(inputs.filled_in()) == len(stage.reads):
                outcome = _run_for_parent(stage, changed, inputs.filled_in(), force)
            else:
                outcome = _run_from_form(stage, changed, inputs, force, go_on)
            return Completed(name=CACHED if outcome.cached else None, message=describe_outcome(outcome), data=outcome)

        return reported(work)

    run_stage.__annotations__ |= {"settings": settings_type, "inputs": inputs_type}
    run_stage.__name__ = run_stage.__qualname__ = stage.name
    return flow(name=f"hanying-{stage.name}", description=stage.summary, persist_result=False)(run_stage)


STAGE_FLOWS = {name: _stage_flow(stage) for name, stage in STAGES.items()}
globals().update(STAGE_FLOWS)  # a worker finds a flow as an attribute of its module
