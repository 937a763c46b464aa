"""One flow for each stage of the graph, and how a run chains them."""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import partial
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
from hanying.pipeline.config.export import ExportConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import STAGES, Stage
from hanying.pipeline.graph.job import Job, Outcome
from hanying.pipeline.graph.other_models import referenced_models
from hanying.pipeline.graph.run import RunResult, run_here, run_pipeline
from hanying.pipeline.store import Store
from hanying.pipeline.store.claims import claim_name

log = logging.getLogger(__name__)

CACHED = "Cached"
CONSEQUENCES = (
    "It first builds any earlier stage that is out of date, and with `go_on` the later ones too. "
    "That can train a new model and promote it; turn `promote` off to keep the current one."
)
# The outcomes of a run's first jobs, in order, if they were done before the server was up.
built_ahead: ContextVar[deque[Outcome] | None] = ContextVar("built_ahead", default=None)


def run_as_flow(setup: Setup, job: Job, force: bool) -> Outcome:
    """Run a job as its stage's flow: inside this process, unless it has work to do and belongs to another pool.

    So a run never waits for a slot in its own pool, and nothing in the training pool waits for the data pool.
    """
    stage_flow = STAGE_FLOWS[job.stage.name]
    inputs = {slot: job.inputs[slot].id for slot in job.stage.reads if slot in job.inputs}
    parameters = {"setup": setup.frozen_as(job.config).model_dump(), "inputs": inputs, "force": force}
    deployment = f"{stage_flow.name}/{this_deployment.name}"
    if job.stage.pool == "data_pool" or not _in_another_pool(deployment) or (job.current() and not force):
        subflow: Any = partial(stage_flow.with_options(flow_run_name=job.stage.name), **parameters, return_state=True)
        return (_afresh(lambda: [subflow()])[0] if this_deployment.id else subflow()).result()
    log.info("%s: waiting for a worker to run %s", job.stage.name, deployment)
    child: Any = run_deployment(deployment, parameters=parameters, flow_run_name=job.stage.name, poll_interval=2)
    state = child.state
    if not state.is_completed() or not (artifact := job.current()):  # run_deployment does not raise
        raise HanyingError(f"{job.stage.name} ended as {state.name}: {state.message}")
    log.info("%s", state.message)
    return Outcome(artifact, state.name == CACHED, child.total_run_time.total_seconds())


@task(name="stage", cache_policy=NO_CACHE, persist_result=False)
def _afresh[T](call: Callable[[], T]) -> T:
    """A resumed run is handed its earlier subflow runs, without their results, unless they start inside a task."""
    return call()


def _in_another_pool(deployment: str) -> bool:
    if this_deployment.id is None:
        return False
    with get_client(sync_client=True) as client:
        own, other = client.read_deployment(this_deployment.id), client.read_deployment_by_name(deployment)
    return own.work_pool_name != other.work_pool_name


def _run_for_parent(stage: Stage, config: Config, store: Store, inputs: Mapping[str, str], force: bool) -> Outcome:
    given = {slot: store.find(f"{stage.reads[slot]}/{version}") for slot, version in inputs.items()}
    job = Job(stage, config, store, given | stage.fill(referenced_models(config, store)))
    with claim_name(store, config.name, config.lang) as claim:
        claim.use(*job.inputs.values())
        outcome = ahead.popleft() if (ahead := built_ahead.get()) else run_here(job, force)
        show_stage(config, outcome.artifact)
    return outcome


def _run_from_form(
    stage: Stage, setup: Setup, config: Config, store: Store, inputs: Form, force: bool, go_on: bool, promote: bool
) -> RunResult:
    """As `hanying run --rerun STAGE`: it builds whatever the stage needs and the store lacks."""
    if stage.name == "export" and not config.export.formats:
        config = config.model_copy(update={"export": ExportConfig(formats=("onnx",))})

    def run_job(job: Job, forced: bool) -> Outcome:
        if job.stage is stage or not job.stage.reads or job.current():  # a subflow would fetch the sources again
            return run_here(job, forced)
        return run_as_flow(setup, job, forced)

    until, rerun = None if go_on else stage.name, stage.name if force else None
    result = run_pipeline(config, store, until, rerun, run_job, chosen_inputs(store, stage.reads, inputs), promote)
    show_run(
        config,
        store,
        result,
        [name for name, outcome in result.stages.items() if name == stage.name or not outcome.cached],
    )
    return result


def _stage_flow(stage: Stage) -> Flow:
    settings_type, inputs_type = settings_form(stage), inputs_form(stage)

    def run_stage(
        *,
        settings: Form = settings_type(),  # noqa: B008
        overrides: list[str] = [],  # noqa: B006
        inputs: Form = inputs_type(),  # noqa: B008
        force: bool = True,
        go_on: bool = False,
        promote: bool = True,
        setup: Setup,
    ) -> State:
        """Run one stage.

        Args:
            settings: For this run only. A blank field keeps the config's value.
            overrides: Any other setting for this run, as KEY=VALUE.
            inputs: Versions to read. A blank one is what the others were built from, or what the config resolves to.
            force: Build a new attempt even if the store has this stage's result. Earlier stages, training too, are
                built first if they are out of date.
            go_on: Run the later stages too. If the data has changed, that trains a new model.
            promote: Let a model that this run trains take over the name if it wins. Off, the promoted model stays.
            setup: Where the config and the store are.
        """

        def work() -> State:
            changed = setup.overridden([*as_overrides(settings), *overrides])
            config, store = changed.load()
            if changed.snapshot and not go_on and stage.needs(config).keys() <= inputs.filled_in().keys():
                outcome = _run_for_parent(stage, config, store, inputs.filled_in(), force)
                message, cached = str(outcome), outcome.cached
            else:
                result = _run_from_form(stage, changed, config, store, inputs, force, go_on, promote)
                outcome, cached = result.stages[stage.name], all(one.cached for one in result.stages.values())
                message = f"{result.describe()} {outcome}."
            return Completed(name=CACHED if cached else None, message=message, data=outcome)

        return reported(work)

    run_stage.__annotations__ |= {"settings": settings_type, "inputs": inputs_type}
    run_stage.__name__ = run_stage.__qualname__ = stage.name
    return flow(name=f"hanying-{stage.name}", description=f"{stage.summary} {CONSEQUENCES}", persist_result=False)(
        run_stage
    )


STAGE_FLOWS = {name: _stage_flow(stage) for name, stage in STAGES.items()}
globals().update(STAGE_FLOWS)  # a worker finds a flow as an attribute of its module
