import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

from hanying import Translator
from hanying.server.app import create_app
from hanying.server.guard import LOOPBACK_NAMES
from hanying.server.models import ServedModels
from support.browser import browser  # noqa: F401
from support.pages import page  # noqa: F401


@pytest.fixture(scope="session")
def toy_model(toy_run):
    return toy_run.path("train") / "model"


@pytest.fixture(scope="session")
def translator(toy_model):
    return Translator(toy_model)


@pytest.fixture
def serve():
    """Starts a real server on a loopback port, and gives a client for it."""
    with ExitStack() as stack:

        def start(models, port=0):
            listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server = uvicorn.Server(uvicorn.Config(create_app(models, LOOPBACK_NAMES), log_config=None, ws="none"))
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()

            def stop():
                server.should_exit = True
                thread.join(20)

            stack.callback(stop)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            client = stack.enter_context(httpx.Client(base_url=url, timeout=30, trust_env=False))
            client.stop_server = stop
            return client

        yield start


@pytest.fixture(scope="session")
def models(toy_run):
    return ServedModels(toy_run.store, None)


@pytest.fixture
def client(serve, models):
    return serve(models)
