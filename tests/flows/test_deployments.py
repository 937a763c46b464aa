"""The compose file's server and workers, driven as the schedule and the UI drive them."""

import json
import re
import shutil
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from zoneinfo import ZoneInfo

import httpx
import pytest
import yaml

from hanying.flows.setup import Setup
from hanying.pipeline.sources.fetching.web import PAUSES
from hanying.pipeline.store import Store
from hanying.pipeline.store.claims import claim_name
from hanying.pipeline.store.names import default_name, promoted
from support.browser import browser  # noqa: F401
from support.commands import hanying
from support.processes import alive, family, kill_family, wait_for
from support.stack import Stack
from support.toy import TINY, toy_pairs, write_corpus
from support.versions import run_with_copied_model

DATA_STAGES = ["download", "clean", "vocab", "encode"]


def write_project(folder, corpus, **schedule):
    """The config of the shared toy run, so that a copy of its store is up to date."""
    folder.mkdir(parents=True)
    shutil.copy(corpus, folder / "toy.tsv")
    config = {"data": {"train": ["toy.tsv"]}, "schedule": schedule}
    for setting in TINY:
        section, name, value = re.split("[.=]", setting, maxsplit=2)
        config.setdefault(section, {})[name] = value
    (folder / "toy.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    return folder / "toy.yaml"


@pytest.fixture(scope="module")
def stack(tmp_path_factory, toy_run, toy_corpus):
    folder = tmp_path_factory.mktemp("stack")
    shutil.copytree(toy_run.store.root, folder / "artifacts")
    (folder / "artifacts" / "names" / "default.json").unlink()
    write_project(folder / "project", toy_corpus, train_pool="gpu")
    with Stack(folder, "toy.yaml").up() as stack:
        yield stack


@pytest.fixture
def api(stack):
    return stack.api


@pytest.fixture
def start(api, toy_store, toy_corpus, tmp_path):
    """Start a deployment on the test's own copy of the project and the store."""
    config = write_project(tmp_path / "项目", toy_corpus, keep=1)
    (toy_store.root / "names" / "default.json").unlink()

    def start(flow, **parameters):
        deployment = api.deployment(flow, "toy")
        setup = deployment["parameters"]["setup"] | {"config": str(config), "store": str(toy_store.root)}
        return api.start(deployment, setup=setup, **parameters)

    return start


@pytest.fixture(scope="module", autouse=True)
def night(stack, toy_run, toy_corpus):
    """A second name, whose schedule fires once while the other tests run."""
    config = stack.folder / "project" / "toy.yaml"
    store = Store(shutil.copytree(stack.folder / "artifacts", stack.folder / "night"))
    when = (datetime.now(ZoneInfo("Asia/Shanghai")) + timedelta(seconds=100)).replace(second=0, microsecond=0)
    settings = ["name=夜间", "schedule.timezone=Asia/Shanghai", f"schedule.cron={when:%M %H} * * *"]
    env = {"PREFECT_API_URL": f"{stack.api.address}/api", "PREFECT_API_AUTH_STRING": stack.api.login}
    hanying("deploy", config, *(f"--set={setting}" for setting in settings), store=store.root, env=env)
    return store, when


def checkpoints(store):
    return [
        int(path.name[5:]) for path in store.root.glob("train/*.partial/checkpoints/step-*") if path.name[5:].isdigit()
    ]


def test_every_stage_has_a_deployment_in_its_pool_with_absolute_paths(stack, api):
    on_gpus = ("synthesise", "train", "evaluate", "export")
    for flow in ["pipeline", "rollback", *DATA_STAGES, *on_gpus]:
        deployment = api.deployment(flow, "toy")
        assert deployment["work_pool_name"] == ("gpu" if flow in on_gpus else "cpu")
        assert deployment["parameters"]["setup"]["config"] == str(stack.folder / "project" / "toy.yaml")
        assert deployment["parameters"]["setup"]["store"] == str(stack.folder / "artifacts")
        assert all(field["description"] for field in deployment["parameter_openapi_schema"]["properties"].values())


def test_the_api_needs_the_password_and_answers_no_other_origin(api):
    assert httpx.post(f"{api.address}/api/flows/filter", trust_env=False).status_code == 401
    response = api.http.post("/flows/filter", headers={"Origin": "http://localhost:1"})
    assert "access-control-allow-origin" not in response.headers


def test_the_ui_reruns_only_evaluate_with_another_beam(stack, api, browser, tmp_path):  # noqa: F811
    store = Store(stack.folder / "artifacts")
    before = set(store.versions())
    page = browser.new_page(viewport={"width": 1280, "height": 1000})
    page.set_default_timeout(60_000)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(api.address)
    page.locator("input[type=password]").fill(api.login)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Deployments").first.wait_for()
    page.goto(f"{api.address}/v2/deployments/deployment/{api.deployment('evaluate', 'toy')['id']}")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Custom run").click()
    page.get_by_label("evaluate.beam").fill("2")
    page.screenshot(path=tmp_path / "form.png")
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_role("button", name="Submit").click()
    run = created.value.json()
    assert api.finish(run)["name"] == "Completed", api.log(run)

    [evaluation] = set(store.versions()) - before
    assert (evaluation.stage, evaluation.manifest.settings["evaluate.beam"]) == ("evaluate", 2)
    page.goto(f"{api.address}/v2/runs/flow-run/{run['id']}?tab=Artifacts")
    page.get_by_text("toy-zh2en-scores").first.click()
    page.get_by_text(evaluation.id).first.wait_for()
    bleu = evaluation.manifest.figures["scores"]["test"]["bleu"]
    page.get_by_role("cell", name=f"{bleu:.2f} ±").first.wait_for()
    page.screenshot(path=tmp_path / "scores.png", clip={"x": 0, "y": 0, "width": 1280, "height": 500})
    page.close()
    assert [url for url in requests if url.startswith("http") and not url.startswith(api.address)] == []


def test_the_rollback_deployment_undoes_a_promotion_and_shows_the_history(api, start, toy_store, toy_corpus):
    first = promoted(toy_store, "toy", "zh2en")
    second = run_with_copied_model(toy_store, toy_corpus, first, "seed=2", noise=1e-7, until="train").promotion.current
    assert second != first
    run = start("rollback")
    assert api.finish(run)["name"] == "Completed", api.log(run)
    assert promoted(toy_store, "toy", "zh2en") == first
    (table,) = api.http.post("/artifacts/filter", json={"artifacts": {"flow_run_id": {"any_": [run["id"]]}}}).json()
    assert [(row["model"], row["status"]) for row in json.loads(table["data"])] == [
        (second.id, "replaced"),
        (first.id, "in use"),
    ]
    assert "is not a model of toy" in api.finish(start("rollback", model=toy_store.versions("clean")[0].id))["message"]


def test_back_translation_runs_as_flows_and_its_stage_can_be_rerun(api, start, toy_store, tmp_path):
    (text := tmp_path / "text.txt").write_text("\n".join(en for _, en in toy_pairs(1700)[1500:]), "utf-8")
    overrides = [f"data.monolingual={text}"]
    for attempt in (1, 2):
        run = start("synthesise", overrides=overrides)
        assert api.finish(run)["name"] == "Completed", api.log(run)
        versions = toy_store.versions("synthesise")
        assert len(versions) == attempt and len(toy_store.versions("train")) == 2
    assert versions[0].manifest.files == versions[1].manifest.files and versions[0].manifest.figures["pairs"] > 150


def test_added_rows_retrain_on_the_other_pool(api, start, toy_store, tmp_path):
    first = promoted(toy_store, "toy", "zh2en")
    write_corpus(tmp_path / "项目" / "toy.tsv", toy_pairs(3000))
    run = start("pipeline")
    state = api.finish(run)
    assert state["message"].startswith("Built download, clean, vocab, encode, train, evaluate."), api.log(run)
    assert f"for {first.id}" in state["message"] and "paired bootstrap" in state["message"]

    children = api.children(run)
    assert {stage: child["work_pool_name"] for stage, child in children.items() if child["deployment_id"]} == {
        "train": "gpu",
        "evaluate": "gpu",
    }
    assert "BLEU" in api.log(children["train"])
    assert api.panels(children["train"])["progress"] == 100
    panels = api.panels(run)
    assert panels["cleaning"][0] == {"pairs": "read", "count": 3000}
    assert "Validation BLEU" in panels["curve"]
    assert [row["set"] for row in panels["scores"]] == ["valid", "test"]
    assert panels["translations"][0]["source"] in dict(toy_pairs(3000))
    assert first.path.exists()  # though schedule.keep is 1: `promote --previous` needs it
    assert default_name(toy_store) is None


def test_cancel_leaves_no_process_and_the_next_run_resumes_through_a_server_restart(stack, api, start, toy_store):
    slow = ["train.max_steps=null", "train.max_minutes=0.25", "train.checkpoint_every=20", "train.patience=null"]
    worse = [*slow, "train.learning_rate=0.000001"]
    first = promoted(toy_store, "toy", "zh2en")
    run = start("train", overrides=worse, force=False)
    wait_for(lambda: checkpoints(toy_store), "a checkpoint")
    training = family(stack.processes["gpu-worker"])[2:]
    assert len(training) >= 2
    api.call("POST", f"/flow_runs/{run['id']}/set_state", {"state": {"type": "CANCELLING"}})
    assert api.finish(run)["type"] == "CANCELLED"
    wait_for(lambda: not alive(training), "the trainer to stop", seconds=60)
    assert toy_store.versions("train") == [first]

    stopped_at = max(checkpoints(toy_store))
    run = start("train", overrides=worse, force=False)
    wait_for(lambda: max(checkpoints(toy_store), default=0) > stopped_at, "training to go on")
    kill_family(stack.processes["server"])
    stack.start("server")
    stack.wait_until_healthy("server")
    assert api.finish(run)["name"] == "Completed", api.log(run)
    [second] = set(toy_store.versions("train")) - {first}
    assert second.manifest.figures["resumed_from"] == stopped_at

    assert promoted(toy_store, "toy", "zh2en") == first
    assert "is not promoted" in api.panels(run)["promotion"]


@pytest.mark.parametrize("pool", ["gpu", "cpu"], ids=["on another worker", "in its own process"])
def test_pause_saves_and_stops_a_training_and_resume_goes_on(stack, api, start, toy_store, pool):
    train = api.deployment("train", "toy")
    api.call("PATCH", f"/deployments/{train['id']}", {"work_pool_name": pool})
    try:
        run = start(
            "pipeline",
            overrides=["train.max_steps=null", "train.max_minutes=0.2", "train.patience=null"],
            until="train",
        )
        wait_for(lambda: list(toy_store.root.glob("train/*.partial/metrics.jsonl")), "training to start")
        state = {"type": "PAUSED", "name": "Suspended", "state_details": {"pause_reschedule": True}}
        api.call(
            "POST", f"/flow_runs/{run['id']}/set_state", {"state": state, "force": True}
        )  # as the UI's button does
        wait_for(lambda: not list(toy_store.root.glob("locks/run-*.json")), "the run to leave")
        [stopped_at] = checkpoints(toy_store)
        assert (api.state(run)["name"], len(toy_store.versions("train"))) == ("Suspended", 1)
        wait_for(lambda: api.children(run)["train"]["state_type"] == "CANCELLED", "its stage to end", seconds=30)
        api.call("POST", f"/flow_runs/{run['id']}/resume")
        assert api.finish(run)["message"].startswith("Built train."), api.log(run)
        assert max(model.manifest.figures["resumed_from"] for model in toy_store.versions("train")) == stopped_at
    finally:
        api.call("PATCH", f"/deployments/{train['id']}", {"work_pool_name": "gpu"})


def test_a_night_whose_corpus_has_shrunk_fails_with_the_counts(api, start, toy_store, tmp_path):
    write_corpus(tmp_path / "项目" / "toy.tsv", toy_pairs(375))
    state = api.finish(start("pipeline"))
    assert state["type"] == "FAILED" and "375 were read, against 1,500" in state["message"]
    assert len(toy_store.versions("train")) == 1


def test_a_stage_that_needs_a_new_model_says_so_and_can_leave_promotion_out(api, start, toy_store, tmp_path):
    first = promoted(toy_store, "toy", "zh2en")
    assert "train a new model and promote it" in api.deployment("evaluate", "toy")["description"]
    write_corpus(tmp_path / "项目" / "toy.tsv", toy_pairs(3000))
    message = api.finish(start("evaluate", promote=False))["message"]
    assert message.startswith("Built download, clean, vocab, encode, train, evaluate.")
    assert "was not put up for promotion" in message
    assert promoted(toy_store, "toy", "zh2en") == first


def test_a_schedule_that_is_switched_off_is_called_paused(stack, api):
    def deploy():
        env = {"PREFECT_API_URL": f"{api.address}/api", "PREFECT_API_AUTH_STRING": api.login}
        config = stack.folder / "project" / "toy.yaml"
        return hanying("deploy", config, "--set=name=off", "--set=schedule.cron=0 0 29 2 *", env=env).stdout

    assert "PAUSED" not in deploy()
    deployment = api.deployment("pipeline", "off")
    api.call(
        "PATCH", f"/deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}", {"active": False}
    )
    assert "PAUSED" in deploy()


def test_a_config_for_both_directions_is_deployed_for_each(stack, api):
    env = {"PREFECT_API_URL": f"{api.address}/api", "PREFECT_API_AUTH_STRING": api.login}
    hanying("deploy", stack.folder / "project" / "toy.yaml", "--set=name=two", "--lang=both", env=env)
    setups = (Setup(**api.deployment("pipeline", name)["parameters"]["setup"]) for name in ("two", "two.en2zh"))
    assert [setup.load()[0].lang for setup in setups] == ["zh2en", "en2zh"]


def test_a_failed_stage_deployment_fails_the_pipeline(api, start, toy_store):
    [model] = toy_store.versions("train")
    weights = model.path / "model" / "model.safetensors"
    weights.write_bytes(bytes(weights.stat().st_size))
    run = start("pipeline", overrides=["evaluate.beam=3"])
    state = api.finish(run)
    assert state["type"] == "FAILED"
    assert state["message"].startswith("evaluate ended as Failed") and "model.safetensors" in state["message"]
    assert "Traceback" not in api.log(run) + api.log(api.children(run)["evaluate"])


def test_a_download_is_retried_after_an_outage(api, start, toy_corpus):
    requests = []

    class Flaky(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            down = len(requests) <= 1 + len(PAUSES)  # as long as the download's own quick retries last
            self.send_response(503 if down else 200)
            self.end_headers()
            self.wfile.write(b"" if down else toy_corpus.read_bytes())

    with HTTPServer(("127.0.0.1", 0), Flaky) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        run = start("download", overrides=["name=toy", f"data.train=['http://127.0.0.1:{site.server_port}/toy.tsv']"])
        state = api.finish(run)
        site.shutdown()
    assert state["name"] == "Completed", api.log(run)
    assert len(requests) == 2 + len(PAUSES)


def test_a_run_that_finds_its_name_busy_is_skipped(api, start, toy_store):
    with claim_name(toy_store, "toy", "zh2en"):
        run = start("pipeline", rerun="clean")
        assert api.finish(run)["name"] == "Skipped"
    assert len(toy_store.versions("clean")) == 1


def test_the_schedule_fires_and_an_unchanged_night_builds_nothing(api, night, toy_run):
    store, when = night
    deployment = api.deployment("pipeline", "夜间")
    run = wait_for(lambda: api.runs(deployments={"id": {"any_": [deployment["id"]]}}), "the scheduler")[0]
    assert run["auto_scheduled"] and datetime.fromisoformat(run["expected_start_time"]) == when
    assert api.finish(run)["message"].startswith("Nothing to build."), api.log(run)
    assert {child["state_name"] for child in api.children(run).values()} == {"Cached"}
    assert [row["status"] for row in api.panels(run)["stages"]] == ["cached"] * 6
    assert {version.id for version in store.versions()} == {version.id for version in toy_run.store.versions()}
    assert default_name(store) is None


def test_a_run_whose_worker_died_does_not_stay_running(stack, api, start, toy_store):
    """It comes last: it leaves the stack with no GPU worker, and impatient with silence."""
    [automation] = api.call("POST", "/automations/filter")
    fields = {key: automation[key] for key in ("name", "trigger", "actions")}
    fields["trigger"]["within"] = 10
    api.call("PUT", f"/automations/{automation['id']}", fields)
    run = start("train", overrides=["train.max_steps=1000000"])
    wait_for(lambda: list(toy_store.root.glob("locks/run-*.json")), "the run to start")
    kill_family(stack.processes["gpu-worker"])
    state = api.finish(run)
    assert (state["type"], "worker has died" in state["message"]) == ("CRASHED", True)
    with claim_name(toy_store, "toy", "zh2en", alone_as="the next"):  # the lock died with its process
        assert len(list(toy_store.root.glob("locks/run-*.json"))) == 1
