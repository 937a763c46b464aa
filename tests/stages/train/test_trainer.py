"""The training loop, in this process."""

import errno
import logging
import os
import signal

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.job import Job
from hanying.pipeline.graph.launching.rank import run_rank
from hanying.pipeline.graph.other_models import pinned, referenced_models
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.stages.train import checkpoints
from hanying.pipeline.stages.train.learner import Learner
from hanying.pipeline.stages.train.stopping import stop_request
from hanying.pipeline.text.tokenizers import load_tokenizer
from support.toy import TINY, toy_pairs, write_corpus
from support.training import metric

SHORT = ["train.max_steps=60", "train.validate_every=25", "model.dropout=0.1", "train.consistency=1"]
SHORT += ["train.subword_dropout=0.3"]


@pytest.fixture
def job(toy_store, toy_corpus):
    def job(*settings, corpus=toy_corpus):
        config = pinned(load_config(corpus=[str(corpus)], overrides=[*TINY, *SHORT, *settings]), toy_store)
        stages = run_pipeline(config, toy_store, until="encode").stages
        versions = {name: outcome.artifact for name, outcome in stages.items()} | referenced_models(config, toy_store)
        return Job(STAGES["train"], config, toy_store, STAGES["train"].fill(versions))

    return job


@pytest.fixture
def at_step(monkeypatch):
    """Arrange for something to happen, once, just before an update."""
    learn, events = Learner.learn, {}

    def learn_after_event(self, update, step, rate):
        events.pop(step, lambda _: None)(self)
        return learn(self, update, step, rate)

    monkeypatch.setattr(Learner, "learn", learn_after_event)
    return events


def train(job):
    current = job.current()
    try:
        return run_rank(job, current and current.id, None)
    finally:
        stop_request.clear()


def saved_steps(job):
    return sorted(int(path.name[5:]) for path in job.store.partial("train", job.key).glob("checkpoints/step-*"))


def test_the_toy_task_is_learned(toy_run):
    assert toy_run.result["scores"]["test"]["bleu"] > 95
    assert toy_run.result["stages"]["train"]["tokens_per_second"] > 0
    for name in ("loss", "learning_rate", "gradient_norm", "tokens_per_second", "valid_loss", "valid_bleu"):
        assert metric(toy_run.path("train"), name)[200] > 0
    board = EventAccumulator(str(toy_run.path("train") / "tensorboard")).Reload()
    shown = {event.step: event.value for event in board.Scalars("loss")}
    assert shown == pytest.approx(metric(toy_run.path("train"), "loss"))


def test_stopped_twice_inside_epoch_2_gives_the_weights_of_an_unbroken_run(job, at_step):
    job = job()
    unbroken = train(job)
    assert 1 < unbroken.manifest.figures["epochs"] * 47 / 60 < unbroken.manifest.figures["epochs"] * 53 / 60 < 2
    for step, stop in ((47, signal.SIGTERM), (53, signal.SIGINT)):
        at_step[step] = lambda _, stop=stop: signal.raise_signal(stop)
        with pytest.raises(HanyingError, match=f"saved at step {step}"):
            train(job)
    resumed = train(job)
    assert resumed.manifest.figures["resumed_from"] == 53
    assert resumed.digest("model") == unbroken.digest("model")
    assert metric(resumed.path, "valid_loss") == metric(unbroken.path, "valid_loss")
    assert not (resumed.path / "checkpoints").exists()


def test_a_truncated_checkpoint_is_passed_over_for_the_one_before(job, at_step, caplog):
    job = job("train.checkpoint_every=5")
    at_step[18] = lambda _: stop_request.set()
    with pytest.raises(HanyingError):
        train(job)
    assert saved_steps(job) == [15, 18]
    os.truncate(job.store.partial("train", job.key) / "checkpoints/step-18" / checkpoints.TENSORS, 1000)
    with caplog.at_level(logging.WARNING):
        assert train(job).manifest.figures["resumed_from"] == 15
    assert "step-18 is damaged" in caplog.text


def poison(learner):
    learner.weights[0].data.fill_(float("nan"))


def exhaust_memory(learner):
    learner.weights[0].new_empty(2**60)


@pytest.mark.parametrize(("fault", "message"), [(poison, "finite at step 13"), (exhaust_memory, "out of memory")])
def test_a_fault_names_its_cause_and_leaves_the_last_good_checkpoint(job, at_step, fault, message):
    job = job("train.checkpoint_every=5")
    at_step[13] = fault
    with pytest.raises(HanyingError, match=message):
        train(job)
    assert job.current() is None
    assert saved_steps(job) == [5, 10]
    assert train(job).manifest.figures["resumed_from"] == 10


def test_a_full_disk_is_named_and_costs_no_checkpoint(job, at_step, monkeypatch):
    def write_half(_, path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    job = job("train.checkpoint_every=5")
    at_step[13] = lambda _: monkeypatch.setattr(checkpoints, "save_file", write_half)
    with pytest.raises(HanyingError, match="No space left"):
        train(job)
    assert saved_steps(job) == [5, 10]


def test_a_kill_between_the_last_update_and_publishing_loses_nothing(job, at_step, monkeypatch):
    job = job()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Job, "publish", lambda *_: 1 / 0)
        train(job)
    at_step[1] = lambda _: pytest.fail("trained again")
    assert train(job).manifest.figures["steps"] == 60


def test_patience_stops_a_run_that_no_longer_gains(job):
    figures = train(job("train.learning_rate=1e-30", "train.validate_every=2", "train.patience=2")).manifest.figures
    assert (figures["steps"], figures["best_step"]) == (6, 2)


def test_the_best_weights_are_kept_not_the_last(job, at_step):
    constant = ("train.schedule=constant", "train.warmup_steps=10", "train.average_weights=false")
    at_step[51] = lambda learner: [weight.data.normal_() for weight in learner.weights]
    spoiled = train(job(*constant))
    best = spoiled.manifest.figures["best_step"]
    assert best in (25, 50)
    weights = "model/model.safetensors"
    assert spoiled.digest(weights) == train(job(*constant, f"train.max_steps={best}")).digest(weights)


def test_epoch_and_time_budgets(job):
    assert train(job("train.max_steps=none", "train.max_epochs=1")).manifest.figures["epochs"] == 1
    timed = train(job("train.max_steps=none", "train.max_minutes=0.01", "train.validate_every=100000"))
    assert timed.manifest.figures["training_seconds"] >= 0.6


def test_fine_tuning_takes_its_own_steps_with_the_parents_vocabulary(job, toy_run, tmp_path):
    pairs = [(zh, en.replace("like", "love")) for zh, en in toy_pairs(900, seed=5)]
    corpus = write_corpus(tmp_path / "new.tsv", pairs)
    tuned = train(job("train.init_from=toy", "train.max_steps=20", "model.width=auto", corpus=corpus))
    parent = toy_run.store.find(toy_run.result["stages"]["train"]["id"])
    assert (tuned.manifest.figures["steps"], tuned.inputs["parent"].id) == (20, parent.id)
    old, new = (load_tokenizer(one.path / "model/vocab", "en").pieces() for one in (parent, tuned))
    assert new[: len(old)] == old and "▁love" in new[len(old) :]
    assert metric(tuned.path, "loss")[1] < metric(parent.path, "loss")[1] - 1
