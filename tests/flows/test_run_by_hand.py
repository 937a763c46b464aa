"""`hanying run` through Prefect's embedded server, twice at once, and killed."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from hanying.pipeline.config.load import load_config
from hanying.pipeline.graph.run import run_ahead, run_pipeline
from hanying.pipeline.store.verify import verify_store
from support.commands import as_flags, hanying
from support.processes import alive, family, kill_family, wait_for
from support.toy import TINY

STAGES = ["download", "clean", "vocab", "encode", "train", "evaluate"]
QUICK = [*TINY, "train.max_steps=10"]


def start_run(corpus, store, *flags, **env):
    command = [sys.executable, "-m", "hanying", "run", "--corpus", corpus, *flags]
    env = os.environ | {"HANYING_ARTIFACTS": str(store.root), **env}
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")


def test_two_first_runs_at_once_build_each_stage_once_as_flows(toy_corpus, store, tmp_path):
    home = tmp_path / "empty home"
    runs = [start_run(toy_corpus, store, *as_flags(QUICK), "--json", PREFECT_HOME=str(home)) for _ in range(2)]
    outputs = [run.communicate() for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    results = [json.loads(stdout) for stdout, _ in outputs]
    for stage in STAGES:
        assert sorted(result["stages"][stage]["cached"] for result in results) == [False, True]
        assert len(store.versions(stage)) == 1
    assert all(result["promotion"]["promoted"] for result in results)

    for _, stderr in outputs:
        assert "Flow run" not in stderr and "Traceback" not in stderr
        assert [stderr.count(f"{stage}: {store.versions(stage)[0].id}") for stage in STAGES] == [1] * 6
    with closing(sqlite3.connect(home / "prefect.db")) as database:
        recorded = database.execute("select f.name, state_type from flow_run join flow f on f.id = flow_id").fetchall()
    assert sorted(recorded) == sorted([(f"hanying-{flow}", "COMPLETED") for flow in ["pipeline", *STAGES]] * 2)


def test_a_stage_that_is_rerun_while_the_server_starts_is_built_once_and_recorded(toy_corpus, toy_store):
    arguments = ["--corpus", toy_corpus, "--until", "clean", "--rerun", "clean", "--json"]
    stages = json.loads(hanying("run", *arguments, store=toy_store.root).stdout)["stages"]
    assert [stage["cached"] for stage in stages.values()] == [True, False]
    assert sorted(version.attempt for version in toy_store.versions("clean")) == [1, 2]
    with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"], "prefect.db"))) as database:
        recorded = database.execute("select name, state_name from flow_run order by created desc limit 2").fetchall()
    assert recorded == [("clean", "Completed"), ("download", "Cached")]


@pytest.mark.parametrize(("jobs_in_time", "expected"), [(2, STAGES[:2]), (9, STAGES[:4])])
def test_running_ahead_ends_with_its_time_or_before_training(toy_corpus, store, jobs_in_time, expected):
    config, is_time_up = load_config(corpus=[str(toy_corpus)]), iter([False] * jobs_in_time + [True]).__next__
    assert [outcome.artifact.stage for outcome in run_ahead(config, store, None, None, is_time_up)] == expected
    assert {version.stage for version in store.versions()} == set(expected)


def test_a_run_with_nothing_to_build_loads_neither_torch_nor_prefect(toy_corpus, toy_store):
    env = {"PYTHONPROFILEIMPORTTIME": "1"}
    done = hanying("run", "--corpus", toy_corpus, *as_flags(TINY), store=toy_store.root, env=env)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported and not imported & {"torch", "prefect"}
    assert done.stderr.count(", cached") == 6
    assert "is promoted as toy" in done.stdout


def test_killing_the_parent_leaves_no_rank_and_no_server(toy_corpus, toy_store):
    run = start_run(toy_corpus, toy_store, *as_flags([*TINY, "train.max_steps=1000000", "train.checkpoint_every=5"]))
    try:
        wait_for(lambda: list(toy_store.root.glob("train/*.partial/checkpoints/step-*")), "a checkpoint")
        processes = family(run)
        assert any("uvicorn" in process.cmdline() for process in processes)
        run.kill()
        run.communicate()
        wait_for(lambda: not alive(processes), "its processes to stop", seconds=90)
    finally:
        kill_family(run)
    assert len(toy_store.versions("train")) == 1


# The worst moment: all of the stage's files and its manifest are written, and only the rename is left.
KILLED_BEFORE_PUBLISHING = """
import os, signal
from hanying.cli import main
from hanying.pipeline.store import folders
folders.rename_durably = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.mark.parametrize("stage", [stage for stage in STAGES if stage != "train"])
def test_a_run_killed_in_a_stage_leaves_nothing_that_looks_finished(stage, toy_corpus, toy_store):
    [deleted] = toy_store.versions(stage)
    shutil.rmtree(deleted.path)
    command = [sys.executable, "-c", KILLED_BEFORE_PUBLISHING, "run", "--corpus", toy_corpus, *as_flags(TINY)]
    env = os.environ | {"HANYING_ARTIFACTS": str(toy_store.root)}
    assert subprocess.run([*command, "--no-prefect"], env=env, capture_output=True).returncode == -9
    assert list(toy_store.root.glob(f"{stage}/*.partial/manifest.json"))
    assert toy_store.versions(stage) == []

    result = run_pipeline(load_config(corpus=[str(toy_corpus)], overrides=TINY), toy_store)
    assert [name for name, outcome in result.stages.items() if not outcome.cached] == [stage]
    assert not any(verify_store(toy_store).values())
