import json
import shutil

import polars as pl
import pytest

from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.job import Outcome
from hanying.pipeline.graph.promotion import promote_if_first
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.store.names import promoted
from support.commands import as_flags
from support.toy import TINY, write_corpus
from support.versions import command, run_with_copied_model  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def first(toy_store):
    return promoted(toy_store, "toy", "zh2en")


@pytest.fixture
def run(toy_store, toy_corpus, first):
    def run(*settings, corpus=toy_corpus, until="train", **options):
        return run_with_copied_model(toy_store, corpus, first, *settings, until=until, **options)

    return run


def split(run, name):
    return pl.read_parquet(run.path("clean") / name / "*.parquet", columns=["zh", "en"]).rows()


def test_a_worse_model_is_not_promoted_and_the_run_says_how_to_use_it(run, first, toy_store, toy_corpus, command):
    promotion = run("seed=2", noise=0.3).promotion
    assert promoted(toy_store, "toy", "zh2en") == first
    assert promotion.decision.comparison["verdict"] == "worse"

    again = ["run", "--corpus", toy_corpus, *as_flags([*TINY, "seed=2"]), "--until", "train"]
    printed = command(*again)
    assert f"{promotion.model.id} is not promoted" in printed and "paired bootstrap: worse" in printed
    assert f"hanying translate --model {promotion.model.id}" in printed

    assert f"It replaces {first.id}" in command("promote", promotion.model.id)
    assert json.loads(command(*again, "--json"))["promotion"]["promoted"]


def test_an_equal_model_is_promoted_and_a_rollback_survives_reruns(run, first, toy_store, command):
    second, third = run("seed=2").promotion, run("seed=3").promotion
    assert second.holds and second.decision.comparison["verdict"] == "no difference"
    assert third.holds and third.decision.against == second.model.id

    command("promote", first.id)
    assert "has been replaced since" in run("seed=3").promotion.describe()
    assert not run("seed=2").promotion.holds
    assert promoted(toy_store, "toy", "zh2en") == first


def validated_on(folder, toy_run, seen, unseen):
    """A run that validates on some of the first model's training pairs, and trains on the rest."""
    train = split(toy_run, "train")
    valid = write_corpus(folder / f"valid{seen}.tsv", train[:seen] + split(toy_run, "valid")[:unseen])
    return {"corpus": write_corpus(folder / f"train{seen}.tsv", train[seen:])}, f"data.valid=[{valid}]"


def test_sentences_that_the_current_model_trained_on_are_left_out(run, toy_run, tmp_path):
    options, valid = validated_on(tmp_path, toy_run, seen=40, unseen=25)
    assert run(valid, **options).promotion.decision.sentences == 25


def test_with_too_few_sentences_left_the_current_model_stays(run, toy_run, first, tmp_path):
    options, valid = validated_on(tmp_path, toy_run, seen=40, unseen=4)
    promotion = run(valid, **options).promotion
    assert promotion.current == first
    assert "only 4 validation sentences" in promotion.describe()


def test_what_an_ancestor_trained_on_is_left_out_too(run, toy_run, first, tmp_path):
    options, valid = validated_on(tmp_path, toy_run, seen=40, unseen=25)
    assert run(valid, "name=other", **options).promotion.holds
    assert run(valid, "name=other", "seed=2", **options).promotion.decision.sentences == 65
    assert run(valid, "name=other", "seed=3", parent=first, **options).promotion.decision.sentences == 25


def test_export_follows_the_promoted_model(run, first, toy_store, toy_corpus):
    worse = run("seed=2", noise=0.3).promotion.model
    models = {}

    def run_job(job, force):
        models[job.stage.name] = job.inputs.get("train")
        return Outcome(job.current() or first, cached=True, seconds=0)

    config = load_config(corpus=[str(toy_corpus)], overrides=[*TINY, "seed=2", "export.formats=[onnx]"])
    run_pipeline(config, toy_store, run_job=run_job)
    assert (models["evaluate"], models["export"]) == (worse, first)


def test_a_node_that_only_trains_promotes_only_a_first_model(run, first, toy_store, toy_corpus):
    config, worse = load_config(corpus=[str(toy_corpus)]), run("seed=2", noise=0.3).promotion.model
    assert not promote_if_first(toy_store, config, worse)
    shutil.rmtree(first.path)
    assert promote_if_first(toy_store, config, worse)
    assert promoted(toy_store, "toy", "zh2en") == worse


def test_promote_refuses_what_would_not_translate(first, toy_store, command):
    with pytest.raises(HanyingError, match="not a model"):
        command("promote", toy_store.versions("clean")[0].id)
    with pytest.raises(HanyingError, match="No run has used the name tyo"):
        command("promote", first.id, "--name", "tyo")
    (first.path / "model" / "model.safetensors").unlink()
    with pytest.raises(HanyingError, match=r"model\.safetensors is missing or damaged"):
        command("promote", first.id)


def test_previous_undoes_one_promotion_after_another_and_a_rerun_does_not_bring_them_back(
    run, first, toy_store, command
):
    second, third = run("seed=2").promotion.model, run("seed=3").promotion.model
    assert f"{second.id} is promoted as toy (zh2en). It replaces {third.id}." in command("promote", "--previous")
    assert not run("seed=3").promotion.holds
    assert first.id in command("promote", "--previous", "--name", "toy")
    with pytest.raises(HanyingError, match="no earlier promoted model"):
        command("promote", "--previous")
    fourth = run("seed=4").promotion
    assert fourth.holds
    assert not run("seed=3").promotion.holds  # though the model that was put in its place has gone too
    shutil.rmtree(fourth.model.path)
    assert first.id in command("promote", "--previous")


def test_previous_asks_which_name_when_it_cannot_tell(run, toy_store, command):
    run("name=other", "seed=2")
    (toy_store.root / "names/default.json").unlink()
    with pytest.raises(HanyingError, match="Give one of: --name other --lang zh2en, --name toy"):
        command("promote", "--previous")


def test_a_run_can_leave_its_model_out_of_promotion(run, first, toy_store):
    result = run("seed=2", promote=False)
    assert promoted(toy_store, "toy", "zh2en") == first
    assert result.describe().endswith(f"{result.stages['train'].artifact.id} was not put up for promotion.")
