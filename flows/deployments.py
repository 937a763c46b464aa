"""A config's deployments: one for the pipeline, with its schedule, one for each stage, and one that rolls back."""

from datetime import timedelta
from itertools import product

from prefect import Flow, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.objects import StateType
from prefect.deployments.runner import RunnerDeployment
from prefect.events.actions import ChangeFlowRunState
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType
from prefect.workers.process import ProcessWorker
from tzlocal import get_localzone_name

from hanying.flows.environment import WORKER_ENVIRONMENT
from hanying.flows.pausing import LEFT
from hanying.flows.pipeline import pipeline
from hanying.flows.reporting import TAG
from hanying.flows.rollback import rollback
from hanying.flows.setup import Setup
from hanying.flows.stages import CACHED, STAGE_FLOWS
from hanying.pipeline.config import Config
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.text.languages import DIRECTIONS, Direction

DEAD_RUNS_AUTOMATION = "Hanying: crash runs whose worker died"
SILENCE_OF_THE_DEAD = timedelta(minutes=5)


def deployment_names(config: Config) -> dict[Direction, str]:
    """A name's two directions are deployed side by side."""
    directions = DIRECTIONS if config.both_directions else (config.lang,)
    return {lang: config.name if lang == "zh2en" else f"{config.name}.{lang}" for lang in directions}


def pools(config: Config) -> list[str]:
    return list(dict.fromkeys([config.schedule.data_pool, config.schedule.train_pool]))


def register_deployments(config: Config, setup: Setup) -> None:
    with get_client(sync_client=True) as client:
        for pool in pools(config):
            _ensure_pool(client, pool)
        if known := client.read_automations_by_name(DEAD_RUNS_AUTOMATION):
            client.update_automation(known[0].id, _crash_dead_runs().model_copy(update={"enabled": known[0].enabled}))
        else:
            client.create_automation(_crash_dead_runs())
    cron = config.schedule.cron
    for (lang, name), (flow, pool) in product(deployment_names(config).items(), _placements(config)):
        # No concurrency limit: a server restart loses its lease, which kills the run. The name's lock does that job.
        RunnerDeployment.from_flow(
            flow,
            name=name,
            entrypoint_type=EntrypointType.MODULE_PATH,
            work_pool_name=pool,
            parameters={"setup": setup.model_dump() | {"direction": lang if config.both_directions else ""}},
            schedules=[Cron(cron, timezone=_timezone(config), slug="config")] if cron and flow is pipeline else [],
            job_variables={"env": WORKER_ENVIRONMENT},
            tags=[TAG],
        ).apply()


def describe_deployments(config: Config) -> str:
    lines = [line for name in deployment_names(config).values() for line in _described(config, name)]
    return "\n  ".join(["Deployments", *lines])


def _described(config: Config, name: str) -> list[str]:
    lines = [f"{flow.name}/{name} in work pool {pool}" for flow, pool in _placements(config)]
    cron = config.schedule.cron
    lines[0] += f', at "{cron}" {_timezone(config)}' if cron else ", with no schedule (set schedule.cron for one)"
    with get_client(sync_client=True) as client:
        stored = client.read_deployment_by_name(f"{pipeline.name}/{name}")
    if cron and (stored.paused or not any(schedule.active for schedule in stored.schedules)):
        lines[0] += ", but PAUSED: nothing will start until you switch its schedule on in the UI"
    return lines


def _placements(config: Config) -> list[tuple[Flow, str]]:
    stages = [(flow, getattr(config.schedule, STAGES[name].pool)) for name, flow in STAGE_FLOWS.items()]
    return [(pipeline, config.schedule.data_pool), *stages, (rollback, config.schedule.data_pool)]


def _timezone(config: Config) -> str:
    return config.schedule.timezone or get_localzone_name() or "UTC"


def _ensure_pool(client: SyncPrefectClient, name: str) -> None:
    try:
        client.read_work_pool(name)
    except ObjectNotFound:
        # With the local template: `prefect work-pool create` has the server fetch one from the internet.
        template = ProcessWorker.get_default_base_job_template()
        client.create_work_pool(WorkPoolCreate(name=name, type="process", base_job_template=template), overwrite=True)


def _crash_dead_runs() -> AutomationCore:
    """A self-hosted server does nothing of its own accord when a run's heartbeats stop."""
    alive = {"prefect.flow-run.Running", "prefect.flow-run.heartbeat"}
    ended = {
        f"prefect.flow-run.{state}"
        for state in ("Completed", CACHED, "Skipped", "Failed", "Cancelled", "Crashed", "Suspended")
    }
    message = "Its heartbeats stopped: its worker has died."
    crash = ChangeFlowRunState(state=StateType.CRASHED, name="Crashed", message=message, force=False)
    return AutomationCore(
        name=DEAD_RUNS_AUTOMATION,
        trigger=EventTrigger(
            match={"prefect.resource.id": "prefect.flow-run.*"},
            match_related={"prefect.resource.id": f"prefect.tag.{TAG}", "prefect.resource.role": "tag"},
            after=alive,
            expect={"prefect.flow-run.heartbeat", LEFT, *ended},
            for_each={"prefect.resource.id"},
            posture=Posture.Proactive,
            within=SILENCE_OF_THE_DEAD,
        ),
        actions=[crash],
    )
