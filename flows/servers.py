"""Finding the configured Prefect server, or starting one on loopback.

Whoever reaches Prefect's API can run commands on its workers, and any web page can reach loopback.
So every server started here asks for a password and answers no other origin.
"""

import logging
import secrets
import socket
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
from filelock import FileLock
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, get_current_settings, temporary_settings

from hanying.flows.processes import Service
from hanying.pipeline.errors import HanyingError

log = logging.getLogger(__name__)

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Server:
    service: Service
    address: str

    def start(self) -> Server:
        """Wait for as long as it takes: the first start creates the database, which is slow on a slow machine."""
        self.service.log_file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.service.log_file.with_name("start.lock")):  # two starts must not both migrate it
            self.service.start()
            while not self._is_healthy():
                if not self.service.is_running():
                    raise HanyingError(f"The Prefect server did not start. {self.service.last_words()}")
                time.sleep(0.1)
        return self

    def _is_healthy(self) -> bool:
        try:
            return httpx.get(f"{self.address}/api/health", trust_env=False, verify=False).is_success
        except httpx.TransportError:
            return False


@contextmanager
def local_server(login: str, port: int = 0, embedded: bool = False) -> Iterator[Future[Server]]:
    """Begin to start a server, as the one that this process talks to. An embedded one has no UI or scheduler."""
    port = _free_port(port)
    address, home = f"http://{HOST}:{port}", get_current_settings().home
    environment = {
        "PREFECT_SERVER_API_AUTH_STRING": login,
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address,
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING",
        "PREFECT__SERVER_FINAL": "1",
    }
    if embedded:
        environment |= {"PREFECT__SERVER_EPHEMERAL": "1", "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}
    arguments = ["uvicorn", "--factory", "prefect.server.api.server:create_app", "--host", HOST, "--port", str(port)]
    arguments += ["--log-level", "warning", "--lifespan", "on", "--timeout-graceful-shutdown", "2"]
    server = Server(Service("server", arguments, environment, home / "hanying" / "server.log"), address)
    as_its_client = temporary_settings({PREFECT_API_URL: f"{address}/api", PREFECT_API_AUTH_STRING: login})
    try:
        # Leaving waits for the start, since a server that is stopped while it creates its database would spoil it.
        with ThreadPoolExecutor(1) as thread, as_its_client:
            try:
                yield thread.submit(server.start)
            finally:
                for sender in (APILogWorker, EventsWorker):
                    sender.drain_all(timeout=10)
    finally:
        server.service.stop(grace_seconds=10)


def _free_port(port: int) -> int:
    try:
        with socket.create_server((HOST, port)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise HanyingError(f"Port {port} is in use or not allowed. Choose another with --port.") from error


def new_login() -> str:
    return f"hanying:{secrets.token_urlsafe(18)}"


def configured_server() -> bool:
    """Whether Prefect's settings name a server. If they do, it must answer."""
    url = get_current_settings().api.url
    if not url:
        return False
    try:
        with get_client(sync_client=True) as client:
            client.read_flows(limit=1)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, RuntimeError) as error:
        if isinstance(error, httpx.HTTPStatusError) and error.response.status_code == httpx.codes.UNAUTHORIZED:
            raise HanyingError(f"{url} refused the login. Set PREFECT_API_AUTH_STRING to USER:PASSWORD.") from error
        raise HanyingError(
            f"No Prefect server answers at {url}. Start it, or correct or unset PREFECT_API_URL. "
            "`hanying run --no-prefect` needs no server."
        ) from error
    return True


@contextmanager
def any_server() -> Iterator[Future[Server] | None]:
    """Gives the embedded server as it starts, unless one is configured or was started before."""
    if configured_server():
        yield None
        return
    log.info("starting Prefect's embedded server (--no-prefect runs without it)")
    with local_server(new_login(), embedded=True) as starting:
        yield starting
