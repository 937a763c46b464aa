"""Which model a server answers with, and the command that starts it."""

import re
import shutil
import socket
import subprocess
import sys
import time
from types import SimpleNamespace

import httpx
import pytest
from starlette.testclient import TestClient

from hanying import Translator
from hanying.commands import serve as serve_command
from hanying.pipeline.stages.export.stage import export_model
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.names import Reign, set_default_name, set_promoted
from hanying.pipeline.translate.bundle import WEIGHTS
from hanying.server import app
from hanying.server.models import ServedModels, model_id
from support.commands import hanying
from support.models import call
from support.pages import untrained_bundle

BOOKS, CARS = "我喜欢红色的书。", "他们今天卖旧汽车。"
REQUEST = {"q": BOOKS, "source": "zh", "target": "en"}


@pytest.fixture
def promote(toy_store, toy_model):
    def promote(id, name="toy", lang="zh2en"):
        folder = untrained_bundle(toy_model, toy_store.root / "train" / id / "model", lang)
        set_promoted(toy_store, name, lang, Reign(Artifact(folder.parent), "by hand"))
        return folder

    return promote


def test_a_promotion_and_a_new_direction_are_picked_up(serve, toy_store, promote, translator, monkeypatch):
    monkeypatch.setattr(app, "SECONDS_BETWEEN_LOOKS", 0.01)
    client = serve(ServedModels(toy_store, None))
    old = translator.translate(BOOKS)
    assert client.post("/translate", json=REQUEST).json() == {"translatedText": old}
    new, back = Translator(promote("new-1")).translate(BOOKS), Translator(promote("back-1", lang="en2zh"))
    assert new != old

    deadline = time.monotonic() + 120
    while client.get("/health").json()["models"] != {"zh2en": "new-1", "en2zh": "back-1"}:
        assert client.post("/translate", json=REQUEST).json()["translatedText"] in (old, new)
        assert time.monotonic() < deadline
    assert client.post("/translate", json=REQUEST).json() == {"translatedText": new}
    answer = client.post("/translate", json={"q": "Books.", "source": "en", "target": "zh"}).json()
    assert answer == {"translatedText": back.translate("Books.")}
    assert client.get("/languages").json()[0]["targets"] == ["zh", "zh-Hans", "zt", "zh-Hant"]


def test_a_server_keeps_to_its_name_its_direction_and_its_id(toy_store, toy_model, promote):
    first = toy_model.parent.name
    servers = [ServedModels(toy_store, *choice) for choice in [(None,), ("toy", "zh2en"), (first,)]]

    def served():
        for models in servers:
            models.refresh()
        return [list(map(model_id, models.by_direction.values())) for models in servers]

    promote("other-1", name="other")
    set_default_name(toy_store, "other", "zh2en")
    assert served() == [[first]] * 3
    promote("new-1")
    promote("back-1", lang="en2zh")
    assert served() == [["new-1", "back-1"], ["new-1"], [first]]


def test_a_damaged_promotion_or_a_deleted_store_leaves_the_old_model(
    toy_store, promote, translator, caplog, monkeypatch
):
    monkeypatch.setattr("hanying.server.models.SECONDS_BETWEEN_TRIES", 0)  # so that both looks below meet the damage
    models = ServedModels(toy_store, "toy")
    (promote("damaged-1") / WEIGHTS).write_bytes(b"half")
    models.refresh()
    models.refresh()
    assert caplog.text.count("is not being served") == 1
    shutil.rmtree(toy_store.root)
    models.refresh()
    assert models.by_direction["zh2en"].run(Translator.translate_batch, [BOOKS]) == [translator.translate(BOOKS)]


def test_a_model_that_did_not_load_is_tried_again_only_after_a_while(toy_store, promote, monkeypatch):
    models, weights = ServedModels(toy_store, "toy"), promote("late-1") / WEIGHTS
    moved = weights.rename(weights.with_name("elsewhere"))
    models.refresh()
    moved.rename(weights)
    models.refresh()
    assert model_id(models.by_direction["zh2en"]) != "late-1"
    monkeypatch.setattr("hanying.server.models.time", SimpleNamespace(monotonic=lambda: time.monotonic() + 60))
    models.refresh()
    assert model_id(models.by_direction["zh2en"]) == "late-1"


def test_the_command_serves_an_export_without_torch(toy_model, translator, tmp_path, monkeypatch):
    pytest.importorskip("ctranslate2")
    export = tmp_path / "export"
    export.mkdir()
    export_model(toy_model, "ctranslate2", False, export)
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    command = [sys.executable, "-m", "hanying", "serve", "--model", export, "--port", "0", "--allow-host", "mt.example"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
        try:
            log = server.stderr.readline() + server.stderr.readline()
            found = re.search(r"http://127\.0\.0\.1:\d+", log)
            assert found, log
            with httpx.Client(base_url=found[0], timeout=30, trust_env=False) as client:
                answer = client.post("/translate", json=REQUEST, headers={"Host": "mt.example"})
                assert answer.json() == {"translatedText": translator.translate(BOOKS)}
                assert client.get("/health", headers={"Host": "site.example"}).status_code == 403
                assert client.post("/attention", json=REQUEST).status_code == 404
                assert "An export does not expose its attention" in client.get("/").text
            stalled = socket.create_connection(("127.0.0.1", client.base_url.port))
            stalled.sendall(b"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nq=")
            httpx.get(f"{found[0]}/health", trust_env=False)
        finally:
            server.terminate()
        with stalled:
            assert "Traceback" not in server.stderr.read()


@pytest.mark.parametrize(("allowed", "checked"), [([], False), (["--allow-host", "mt.example"], True)])
def test_allowed_hosts_are_enforced_on_any_address(toy_model, monkeypatch, allowed, checked):
    """The listener is on loopback, and only says that it is open to all."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        apps = []
        monkeypatch.setattr(socket.socket, "getsockname", lambda _: ("0.0.0.0", 8000))
        monkeypatch.setattr(serve_command, "_listen", lambda *_: listener)
        monkeypatch.setattr("uvicorn.Server.run", lambda server, _: apps.append(server.config.app))
        call(serve_command, "--model", toy_model, "--host", "0.0.0.0", *allowed)
    monkeypatch.undo()
    statuses = [
        TestClient(apps[0], f"http://{name}").get("/health").status_code for name in ("mt.example", "a.example")
    ]
    assert statuses == [200, 403 if checked else 200]


def test_a_port_in_use_is_a_clear_error(toy_model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = hanying("serve", "--model", toy_model, "--port", taken.getsockname()[1], check=False)
    assert done.returncode == 1 and "another --port" in done.stderr
