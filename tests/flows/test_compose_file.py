"""What docker-compose.yml and the Dockerfile promise without being run. test_deployments.py runs the services."""

import json
import re

import pytest

from support.commands import ROOT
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
