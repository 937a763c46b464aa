"""What a run reuses and what it builds."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from hanying.pipeline.config.load import load_config, recipe_names
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.job import Job
from hanying.pipeline.graph.launching.rank import run_rank
from hanying.pipeline.graph.plan import plan_run
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.store import Store
from support.commands import as_flags, hanying
from support.toy import TINY, toy_pairs, write_corpus


@pytest.fixture
def config(toy_corpus):
    return lambda *settings, corpus=toy_corpus: load_config(corpus=[str(corpus)], overrides=[*TINY, *settings])


def built(config, store, **options):
    return [name for name, outcome in run_pipeline(config, store, **options).stages.items() if not outcome.cached]


def modules_loaded_by(module, *args, store):
    command = [sys.executable, "-X", "importtime", "-m", module, *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"HANYING_ARTIFACTS": str(store)})
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_light_commands_load_nothing_heavy(toy_store, toy_corpus):
    for command in (["--help"], ["list"], ["run", "--corpus", toy_corpus, *as_flags(TINY)]):
        loaded = modules_loaded_by("hanying", *command, store=toy_store.root)
        assert "hanying.cli" in loaded
        assert not loaded & {"torch", "prefect"}


def test_training_on_existing_inputs_needs_only_training_libraries(toy_store, toy_corpus):
    arguments = ["--corpus", toy_corpus, *as_flags([*TINY, "train.max_steps=1"])]
    loaded = modules_loaded_by("hanying.train", *arguments, store=toy_store.root)
    assert "accelerate" in loaded
    assert not loaded & {"prefect", "datasets", "polars", "pyarrow", "opencc"}


def test_only_the_stages_that_a_change_reaches_are_built(config, toy_store):
    assert built(config("train.processes=2", "workers.count=1", "name=other"), toy_store) == []
    assert built(config("evaluate.beam=2"), toy_store) == ["evaluate"]
    assert built(config("lang=en2zh", "seed=9"), toy_store, until="encode") == []
    assert built(config("vocab.joint=true"), toy_store, until="encode") == ["vocab", "encode"]


def test_a_forced_rerun_adds_an_attempt_and_the_same_bytes_rebuild_nothing_after_it(config, toy_store):
    assert built(config(), toy_store, rerun="clean") == ["clean"]
    assert sorted(version.attempt for version in toy_store.versions("clean")) == [1, 2]
    assert run_pipeline(config(), toy_store).stages["clean"].artifact.attempt == 2


def test_a_deleted_folder_is_rebuilt_and_a_moved_store_or_corpus_is_not(config, toy_store, toy_corpus, tmp_path):
    moved = Store(toy_store.root.rename(tmp_path / "别处 [1]"))
    shutil.rmtree(moved.versions("vocab")[0].path)
    assert built(config(corpus=shutil.copy(toy_corpus, tmp_path / "copy.tsv")), moved) == ["vocab"]


def test_a_plan_names_the_setting_or_the_input_that_changed(config, toy_store, toy_corpus, tmp_path):
    reasons = {step.stage: step.reason for step in plan_run(config("train.max_steps=7"), toy_store)}
    assert reasons["encode"] == "cached"
    assert "train.max_steps changed from 200 to 7" in reasons["train"]
    assert reasons["evaluate"] == "would run if what it reads from train changes"
    grown = write_corpus(tmp_path / "toy.tsv", toy_pairs(1600))
    assert "the content of data" in plan_run(config(corpus=grown), toy_store)[0].reason
    run_pipeline(config(corpus=grown), toy_store, until="download")
    assert "download/train changed" in plan_run(config(corpus=grown), toy_store)[1].reason


def test_a_dry_run_writes_nothing_and_a_mistake_is_one_message(store):
    assert "never been built" in hanying("run", "--dry-run", store=store.root).stdout
    refused = hanying("run", "--set", "train.max_step=1", store=store.root, check=False)
    assert refused.returncode == 1
    assert "Did you mean train.max_steps?" in refused.stderr
    assert not store.root.exists()


def test_manifests_describe_their_files_and_lineage(toy_run):
    manifest = json.loads((toy_run.path("train") / "manifest.json").read_text(encoding="utf-8"))
    assert manifest["inputs"] == {stage: toy_run.result["stages"][stage]["id"] for stage in ("encode", "vocab")}
    weights = toy_run.path("train") / "model" / "model.safetensors"
    assert manifest["files"]["model/model.safetensors"]["size"] == weights.stat().st_size
    assert manifest["settings"]["train.warmup_steps"] == "auto"
    assert manifest["figures"]["resolved"]["train.warmup_steps"] > 0
    assert {"hanying", "torch"} <= set(manifest["versions"])


@pytest.mark.parametrize("recipe", recipe_names())
def test_every_recipe_trains_for_a_few_steps(recipe, store, tmp_path):
    corpus, valid = (write_corpus(tmp_path / f"{n}.tsv", toy_pairs(n, seed=n)) for n in (400, 2))
    settings = ["train.max_steps=2", "train.batch_tokens=30", "train.precision=float32"]
    config = load_config(
        recipe, corpus=[] if recipe == "starter" else [str(corpus)], valid=[str(valid)], overrides=settings
    )
    inputs = {name: outcome.artifact for name, outcome in run_pipeline(config, store, until="encode").stages.items()}
    model = run_rank(Job(STAGES["train"], config, store, STAGES["train"].fill(inputs)), None, None)
    assert model.manifest.figures["steps"] == 2
    shutil.rmtree(model.path)  # the base model's is large
