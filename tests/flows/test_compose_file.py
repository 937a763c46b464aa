"""What docker-compose.yml and the Dockerfile promise without being run. test_deployments.py runs the services."""

import json
import re
import subprocess
import sys

import pytest

from support.commands import ROOT
from support.processes import wait_for
from support.stack import PASSWORDS, compose_config


@pytest.mark.parametrize("variable", PASSWORDS)
@pytest.mark.parametrize("blank", [False, True])
def test_no_password_is_built_in(variable, blank):
    others = {name: password for name, password in PASSWORDS.items() if name != variable}
    done = compose_config(**others, **({variable: ""} if blank else {}))
    assert done.returncode != 0
    assert variable in done.stderr


def test_only_the_server_is_published_and_only_on_loopback():
    services = json.loads(compose_config(**PASSWORDS).stdout)["services"]
    ports = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert ports == [("server", "127.0.0.1")]
    assert {name for name, service in services.items() if "healthcheck" not in service} == {"deploy"}
    assert {name: s["profiles"] for name, s in services.items() if "profiles" in s} == {"gpu-worker": ["gpu"]}
    for name in ("deploy", "cpu-worker", "gpu-worker"):
        assert ("artifacts", "/artifacts") in [
            (mount["source"], mount["target"]) for mount in services[name]["volumes"]
        ]
    for name in services.keys() - {"postgres"}:
        assert services[name]["environment"]["PREFECT_SERVER_ANALYTICS_ENABLED"] == "false"


def test_the_image_is_not_root_and_its_context_has_what_it_installs_from():
    dockerfile = (ROOT / "Dockerfile").read_text(encoding="utf-8")
    assert re.findall(r"^USER (.+)", dockerfile, re.MULTILINE) == ["hanying"]
    included = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(encoding="utf-8"), re.MULTILINE)
    assert [pattern for pattern in included if not list(ROOT.glob(pattern))] == []
    assert set(re.findall(r"/tmp/hanying/(\S+)", dockerfile)) <= set(included)


def test_secrets_in_the_env_file_reach_the_workers_but_the_databases_password_does_not(tmp_path):
    (tmp_path / ".env").write_text("CORPUS_TOKEN=abc\nPOSTGRES_PASSWORD=private\nHANYING_ARTIFACTS=/elsewhere\n")
    services = json.loads(compose_config(tmp_path, **PASSWORDS).stdout)["services"]
    for name in ("deploy", "cpu-worker", "gpu-worker"):
        environment = services[name]["environment"]
        assert [environment[key] for key in ("CORPUS_TOKEN", "POSTGRES_PASSWORD")] == ["abc", ""]
        assert environment["HANYING_ARTIFACTS"] == "/artifacts"


def test_a_stopped_workers_container_lasts_until_its_training_has_saved(tmp_path):
    worker = json.loads(compose_config(**PASSWORDS).stdout)["services"]["gpu-worker"]
    assert worker["stop_grace_period"] == "1m0s"
    training = "trap 'sleep 1; touch saved; exit' TERM; touch started; while :; do sleep 0.1; done"
    wrapper = [sys.executable, *worker["command"][1 : worker["command"].index("prefect")]]
    main = subprocess.Popen([*wrapper, "bash", "-c", 'bash -c "$0" & wait', training], cwd=tmp_path)
    wait_for((tmp_path / "started").exists, "the training")
    main.terminate()
    assert main.wait() == 0 and (tmp_path / "saved").exists()
