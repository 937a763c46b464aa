import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import psutil

from support.commands import as_flags, hanying
from support.processes import alive, family, free_port, kill_family, wait_for
from support.stack import Api
from support.toy import TINY


def test_up_serves_a_config_safely_and_stops_cleanly(toy_corpus, toy_store, tmp_path):
    port, output = free_port(), tmp_path / "output.txt"
    command = [sys.executable, "-m", "hanying", "up", "--corpus", toy_corpus.name, *as_flags(TINY), "--port", str(port)]
    with output.open("wb") as file:
        env = os.environ | {"HANYING_ARTIFACTS": str(toy_store.root)}
        up = subprocess.Popen(command, cwd=toy_corpus.parent, env=env, stdout=file, stderr=file)
    try:
        wait_for(lambda: b"Ctrl+C" in output.read_bytes() or up.poll() is not None, "hanying up")
        address = f"http://127.0.0.1:{port}"
        assert f"Prefect UI: {address}" in output.read_text(encoding="utf-8")
        login = Path(os.environ["PREFECT_HOME"], "hanying", "login")
        assert login.stat().st_mode & 0o077 == 0
        api = Api(address, login.read_text(encoding="utf-8"))
        assert httpx.post(f"{address}/api/flows/filter", trust_env=False).status_code == 401
        assert (
            "access-control-allow-origin"
            not in api.http.get("/hello", headers={"Origin": "http://localhost:1"}).headers
        )
        assert "<html" in httpx.get(address, trust_env=False).text
        listening = [c for member in family(up) for c in member.net_connections() if c.status == psutil.CONN_LISTEN]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}

        # Quick Run: the worker's temporary folder does not hide the relative corpus path, or swallow the result.
        run = api.start(api.deployment("clean", "toy"))
        assert api.finish(run)["name"] == "Completed", api.log(run)
        assert sorted(version.attempt for version in toy_store.versions("clean")) == [1, 2]
        assert len(toy_store.versions("download")) == 1

        api.start(api.deployment("pipeline", "toy"), overrides=["train.max_steps=1000000", "train.checkpoint_every=5"])
        wait_for(lambda: list(toy_store.root.glob("train/*.partial/checkpoints/step-*")), "a checkpoint")
        processes = family(up)
        up.send_signal(signal.SIGTERM)
        assert up.wait(120) == 0
        assert alive(processes) == []
        with closing(sqlite3.connect(login.parents[1] / "prefect.db")) as database:
            states = database.execute("select state_type from flow_run order by created desc limit 6").fetchall()
        assert [state for (state,) in states] == ["CRASHED", *["COMPLETED"] * 4, "CRASHED"]  # train ... the pipeline
        assert api.login not in (printed := output.read_text(encoding="utf-8")) and "Traceback" not in printed
    finally:
        kill_family(up)


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = hanying("up", "--port", taken.getsockname()[1], check=False)
    assert done.returncode == 1
    assert "Choose another with --port" in done.stderr


def test_deploy_says_when_no_server_answers():
    done = hanying("deploy", check=False, env={"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"})
    assert done.returncode == 1
    assert "No Prefect server answers" in done.stderr
