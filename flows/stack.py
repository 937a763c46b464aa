"""What `hanying up` runs: a server, and a worker for each of the config's pools."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.settings import get_current_settings
from prefect.states import Crashed

from hanying.flows.deployments import pools, register_deployments
from hanying.flows.processes import SECONDS_TO_SAVE_A_CHECKPOINT, Service
from hanying.flows.reporting import TAG
from hanying.flows.servers import Server, local_server, new_login
from hanying.flows.setup import Setup
from hanying.pipeline.config import Config
from hanying.pipeline.errors import HanyingError

log = logging.getLogger(__name__)

SECONDS_BEFORE_RESTARTING = 5


@dataclass(frozen=True)
class Login:
    secret: str
    origin: str


@dataclass(frozen=True)
class Stack:
    server: Server
    workers: list[Service]
    login: Login

    def supervise(self) -> None:
        """Restart whatever stops, until interrupted. Runs go on while the server is away."""
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
                for service in [self.server.service, *self.workers]:
                    if not service.is_running():
                        log.warning("the %s stopped, and is being restarted. %s", service.title, service.last_words())
                        time.sleep(SECONDS_BEFORE_RESTARTING)
                        (self.server if service is self.server.service else service).start()


@contextmanager
def local_stack(config: Config, setup: Setup, port: int) -> Iterator[Stack]:
    login = _login()
    log.info("starting the Prefect server")
    with local_server(login.secret, port) as starting:
        server = starting.result()
        register_deployments(config, setup)
        workers = [_worker(server, login, pool, config) for pool in pools(config)]
        try:
            for worker in workers:
                worker.start()
            yield Stack(server, workers, login)
        finally:
            log.info("stopping; a training in progress saves a checkpoint first")
            for worker in workers:
                worker.stop(SECONDS_TO_SAVE_A_CHECKPOINT)
            if server.service.is_running():
                _crash_unfinished_runs(config)


def _login() -> Login:
    """The user's own, or a random one that only they can read."""
    settings = get_current_settings()
    own = {"PREFECT_SERVER_API_AUTH_STRING": settings.server.api.auth_string}
    for origin, secret in (own | {"PREFECT_API_AUTH_STRING": settings.api.auth_string}).items():
        if secret:
            return Login(secret.get_secret_value(), origin)
    file = settings.home / "hanying" / "login"
    file.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError), os.fdopen(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as new:
        new.write(new_login().encode())
    if not (saved := file.read_text(encoding="utf-8-sig").strip()):
        raise HanyingError(f"{file} is empty. Delete it to get a new login.")
    return Login(saved, str(file))


def _worker(server: Server, login: Login, pool: str, config: Config) -> Service:
    arguments = ["prefect", "worker", "start", "--pool", pool, "--type", "process"]
    if pool != config.schedule.data_pool:
        arguments += ["--limit", "1"]  # one training at a time has the GPUs
    environment = {
        "PREFECT_API_URL": f"{server.address}/api",
        "PREFECT_API_AUTH_STRING": login.secret,
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "INFO",
        "PREFECT_WORKER_QUERY_SECONDS": "2",
    }
    return Service(f"{pool} worker", arguments, environment, server.service.log_file.with_name(f"worker-{pool}.log"))


def _crash_unfinished_runs(config: Config) -> None:
    """A stopped worker leaves its runs Running."""
    unfinished = {"tags": {"all_": [TAG]}, "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}}
    with get_client(sync_client=True) as client:
        runs = client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(unfinished))
        on_workers = {run.id for run in runs if run.work_pool_name in pools(config)}
        for run in runs:
            parent = run.parent_task_run_id and client.read_task_run(run.parent_task_run_id).flow_run_id
            if run.id in on_workers or parent in on_workers:
                client.set_flow_run_state(run.id, Crashed(message="`hanying up` was stopped."), force=True)
