"""docker-compose.yml's services as plain processes, with their own commands and environment, on a real PostgreSQL."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from support.commands import ROOT
from support.processes import free_port, kill_family, wait_for

PASSWORDS = {"HANYING_PASSWORD": "open sesame", "POSTGRES_PASSWORD": "p@ss/word#1"}
FINAL = {"COMPLETED", "FAILED", "CANCELLED", "CRASHED"}


def missing(program):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {program}")


def compose_config(project=ROOT, **variables):
    """`docker compose config` on the project's file, with only these variables set."""
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            break
    else:
        missing("Docker Compose 2 (`docker compose` or `docker-compose`; no engine)")
    command += ["--file", ROOT / "docker-compose.yml", "--project-directory", project]
    command += ["--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    env = {name: value for name, value in os.environ.items() if name not in PASSWORDS} | variables
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, encoding="utf-8")


@contextmanager
def postgres(environment, port):
    """What the postgres image does with its three variables."""
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), os.environ["PATH"]]
    initdb = shutil.which("initdb", path=os.pathsep.join(map(str, folders))) or missing("PostgreSQL's server programs")
    programs = Path(initdb).parent
    with tempfile.TemporaryDirectory() as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        Path(folder, "password").write_text(environment["POSTGRES_PASSWORD"], encoding="utf-8")
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            options["user"] = "nobody"
            shutil.chown(folder, "nobody")
        user = environment["POSTGRES_USER"]
        create = ["-D", "data", "-U", user, "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-sync"]
        subprocess.run([initdb, *create, "--locale=C"], check=True, **options)
        serve = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        server = subprocess.Popen(serve, **options)
        try:
            createdb = [
                programs / "createdb",
                "-h",
                "127.0.0.1",
                "-p",
                str(port),
                "-U",
                user,
                environment["POSTGRES_DB"],
            ]
            env = os.environ | {"PGPASSWORD": environment["POSTGRES_PASSWORD"]}
            wait_for(lambda: subprocess.run(createdb, env=env, **options).returncode == 0, "PostgreSQL")
            yield programs
        finally:
            server.send_signal(3)  # its immediate shutdown
            server.wait()


class Api:
    """Prefect's REST API, as the UI calls it."""

    def __init__(self, address, login):
        self.address, self.login = address, login
        self.http = httpx.Client(base_url=f"{address}/api", auth=tuple(login.split(":")), trust_env=False, timeout=120)

    def call(self, method, path, body=None):
        while (response := self.http.request(method, path, json=body)).status_code == 503:  # SQLite is busy
            time.sleep(0.5)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def deployment(self, flow, name):
        return self.call("GET", f"/deployments/name/hanying-{flow}/{name}")

    def start(self, deployment, **parameters):
        body = {"parameters": parameters, "state": {"type": "SCHEDULED"}}
        return self.call("POST", f"/deployments/{deployment['id']}/create_flow_run", body)

    def state(self, run):
        return self.call("GET", f"/flow_runs/{run['id']}")["state"]

    def finish(self, run):
        wait_for(lambda: self.state(run)["type"] in FINAL, "the run to end")
        return self.state(run)

    def runs(self, **filters):
        return self.call("POST", "/flow_runs/filter", {**filters, "sort": "EXPECTED_START_TIME_ASC"})

    def children(self, run):
        """By stage."""
        runs = self.runs(flow_runs={"parent_flow_run_id": {"any_": [run["id"]]}})
        return {self.call("GET", f"/flows/{r['flow_id']}")["name"].removeprefix("hanying-"): r for r in runs}

    def log(self, run):
        rows = self.call("POST", "/logs/filter", {"logs": {"flow_run_id": {"any_": [run["id"]]}}})
        return "\n".join(row["message"] for row in rows)

    def panels(self, run):
        """By the end of their key; progress bars have none."""
        rows = self.call("POST", "/artifacts/filter", {"artifacts": {"flow_run_id": {"any_": [run["id"]]}}})
        return {
            (row["key"] or row["type"]).rpartition("-")[2]: json.loads(row["data"])
            if row["type"] == "table"
            else row["data"]
            for row in rows
        }


class Stack:
    """Only addresses and mount points differ from the file, since there are no containers to give each its own."""

    def __init__(self, folder, config):
        self.folder = folder
        done = compose_config(**PASSWORDS, HANYING_CONFIG=config)
        assert done.returncode == 0, done.stderr
        self.services = json.loads(done.stdout)["services"]
        self.port, self.database_port = free_port(), free_port()
        self.health_ports = {name: free_port() for name in self.services}
        self.processes = {}
        self.api = Api(f"http://127.0.0.1:{self.port}", f"hanying:{PASSWORDS['HANYING_PASSWORD']}")

    def localise(self, name, text):
        for old, new in {
            "4200": self.port,
            "5432": self.database_port,
            "8080": self.health_ports[name],
            "//server:": "//127.0.0.1:",
            "@postgres:": "@127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
        }.items():
            if old in text:
                text = text.replace(old, str(new))
        return str(self.folder) + text if text.startswith(("/artifacts", "/project", "/home")) else text

    def start(self, name):
        service = self.services[name]
        env = os.environ | {key: self.localise(name, value) for key, value in service["environment"].items()}
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
        env["PREFECT_HOME"] = str(self.folder / "home" / name)
        env |= {"PREFECT_WORKER_QUERY_SECONDS": "0.5", "PREFECT_SERVER_SERVICES_CANCELLATION_CLEANUP_LOOP_SECONDS": "2"}
        Path(env["PREFECT_HOME"]).mkdir(parents=True, exist_ok=True)
        with (self.folder / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                service["command"],
                env=env,
                cwd=self.folder / "project",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def output(self, name):
        return (self.folder / f"{name}.log").read_text(encoding="utf-8", errors="replace")

    def wait_until_healthy(self, name, programs=None):
        _, program, *arguments = (self.localise(name, word) for word in self.services[name]["healthcheck"]["test"])
        command = [programs / program if programs else sys.executable, *arguments]

        def healthy():
            assert programs or self.processes[name].poll() is None, self.output(name)
            time.sleep(0.3)
            return subprocess.run(command, capture_output=True, env=os.environ | {"no_proxy": "*"}).returncode == 0

        wait_for(healthy, f"{name}'s health check")

    @contextmanager
    def up(self):
        with postgres(self.services["postgres"]["environment"], self.database_port) as programs:
            try:
                self.wait_until_healthy("postgres", programs)
                self.start("server")
                self.wait_until_healthy("server")
                self.start("deploy")
                assert self.processes["deploy"].wait() == 0, self.output("deploy")
                for step in (self.start, self.wait_until_healthy):
                    step("cpu-worker")
                    step("gpu-worker")
                yield self
            finally:
                for process in self.processes.values():
                    kill_family(process)
