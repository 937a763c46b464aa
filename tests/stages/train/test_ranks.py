"""Training on real processes: several ranks, several "machines", and kills at random moments."""

import json
import os
import random
import signal
import time
from pathlib import Path

import psutil
import pytest
import torch

from hanying.pipeline.store import Store
from support.commands import ROOT, as_flags, run_json
from support.processes import finish, free_port, kill_family, processes_using, start, wait_for
from support.toy import TINY, toy_pairs, write_corpus
from support.training import metric, random_pairs, tiny_learner, whole_update

# The long form of the fault test: HANYING_TEST_KILLS=20
KILLS = int(os.environ.get("HANYING_TEST_KILLS", 3))


def accelerate(*flags, arguments, store):
    common = ["--mixed_precision", "no", "--dynamo_backend", "no", "--main_process_ip", "127.0.0.1"]
    return start("accelerate.commands.launch", *common, *flags, "-m", "hanying.train", *arguments, store=store)


def test_two_ranks_and_two_machines_give_the_curve_of_one_process(tmp_path, toy_corpus):
    valid = write_corpus(tmp_path / "valid.tsv", toy_pairs(1507)[1500:])
    settings = [*TINY, "train.max_steps=40", "train.validate_every=20", "train.warmup_steps=20"]
    arguments = ["--corpus", toy_corpus, "--valid", valid, *as_flags(settings)]
    stores = {name: tmp_path / name for name in ("one", "ranks", "machines")}
    port = free_port()
    machines = [
        accelerate(
            *("--multi_gpu", "--num_processes", 2, "--num_machines", 2, "--machine_rank", rank),
            *("--main_process_port", port),
            arguments=arguments,
            store=stores["machines"],
        )
        for rank in (0, 1)
    ]
    run = ["hanying", "run", *arguments, "--no-prefect", "--until", "train"]
    ranks = start(*run, *as_flags(["train.processes=2", "train.micro_batch_tokens=40"]), store=stores["ranks"])
    for process in (start(*run, store=stores["one"]), ranks, *machines):
        finish(process)

    (one,) = Store(stores["one"]).versions("train")
    for name in ("ranks", "machines"):
        store = Store(stores[name])
        assert sorted(version.stage for version in store.versions()) == [
            "clean",
            "download",
            "encode",
            "train",
            "vocab",
        ]
        (other,) = store.versions("train")
        assert (other.id, other.manifest.figures["processes"]) == (one.id, 2)
        for curve in ("loss", "learning_rate", "gradient_norm", "valid_loss", "valid_bleu"):
            assert metric(other.path, curve) == pytest.approx(metric(one.path, curve), rel=2e-3)
    later = run_json(*arguments, "--until", "train", store=stores["machines"])
    assert later["stages"]["train"]["cached"]


def test_a_launch_that_starts_too_few_ranks_is_refused(toy_store, toy_corpus):
    arguments = ["--corpus", toy_corpus, *as_flags([*TINY, "seed=2"])]
    launch = accelerate("--cpu", "--num_processes", 2, "--num_machines", 1, arguments=arguments, store=toy_store.root)
    _, errors = finish(launch, check=False)
    assert launch.returncode != 0
    assert "2 processes were asked for, but 1 joined" in errors


def newest_step(store):
    return max((int(path.name[5:]) for path in store.root.glob("train/*.partial/checkpoints/step-*")), default=0)


def test_kills_at_random_moments_leave_no_process_and_change_no_bit(toy_store, toy_corpus, tmp_path):
    settings = [*TINY, "model.dropout=0.1", "train.processes=2", "train.checkpoint_every=3", "train.validate_every=17"]
    settings += [f"train.max_steps={40 * KILLS}", "train.patience=none"]
    run = ["hanying", "run", "--corpus", toy_corpus, *as_flags(settings), "--no-prefect", "--json", "--until", "train"]
    unbroken = start(*run, store=tmp_path / "unbroken")
    chance = random.Random(0)
    for kill in range(KILLS):
        before, parent = newest_step(toy_store), start(*run, store=toy_store.root)
        wait_for(lambda before=before: newest_step(toy_store) > before, "a checkpoint", pause=0.01)
        (launcher,) = [child for child in psutil.Process(parent.pid).children() if child.children()]
        victim = (chance.choice(launcher.children()), launcher, parent)[kill % 3]
        if kill % 2:
            time.sleep(chance.uniform(0, 0.1))
        else:
            wait_for(lambda: any(toy_store.root.glob("train/*.partial/checkpoints/draft")), "a save", pause=0)
        victim.kill()
        _, errors = finish(parent, check=False)
        assert parent.returncode != 0
        assert victim is parent or "was killed" in errors
        assert kill == 0 or "resuming from step" in errors
        wait_for(lambda: not processes_using(toy_store.root), "every process to end", seconds=40)
        assert len(toy_store.versions("train")) == 1

    resumed, unbroken = (
        json.loads(finish(p)[0])["stages"]["train"] for p in (start(*run, store=toy_store.root), unbroken)
    )
    assert resumed["resumed_from"] > 0
    weights = [Path(stage["path"], "model", "model.safetensors").read_bytes() for stage in (resumed, unbroken)]
    assert weights[0] == weights[1]


def test_sigterm_saves_two_ranks_and_one_rank_resumes_to_the_time_limit(toy_store, toy_corpus):
    settings = [*TINY, "train.max_steps=none", "train.max_minutes=0.05", "train.batch_tokens=1", "train.patience=none"]
    arguments = ["--corpus", toy_corpus, "--until", "train", *as_flags(settings)]
    parent = start("hanying", "run", *arguments, "--no-prefect", "--set", "train.processes=2", store=toy_store.root)
    metrics = "train/*.partial/metrics.jsonl"
    wait_for(lambda: any(file.stat().st_size for file in toy_store.root.glob(metrics)), "a step", pause=0.01)
    parent.send_signal(signal.SIGTERM)
    _, errors = finish(parent, check=False)
    assert f"saved at step {newest_step(toy_store)}" in errors
    assert not processes_using(toy_store.root)
    saved = newest_step(toy_store)
    assert run_json(*arguments, store=toy_store.root)["stages"]["train"]["resumed_from"] == saved > 0


def test_two_compiled_ranks_that_are_killed_and_resumed_give_the_plain_curve(toy_store, toy_corpus, tmp_path):
    settings = [*TINY, "train.max_steps=300", "train.learning_rate=0.0003", "train.checkpoint_every=10"]
    run = ["hanying", "run", "--corpus", toy_corpus, *as_flags(settings), "--no-prefect", "--json", "--until", "train"]
    plain = json.loads(finish(start(*run, store=tmp_path / "plain"))[0])["stages"]["train"]
    run += as_flags(["train.processes=2", "train.compile=true"])
    parent = start(*run, store=toy_store.root)
    wait_for(lambda: newest_step(toy_store), "a checkpoint", seconds=1200, pause=0.01)  # it builds C++
    kill_family(parent)
    output, errors = finish(start(*run, store=toy_store.root))
    compiled = json.loads(output)["stages"]["train"]
    assert "checked against the plain way" in errors and 0 < compiled["resumed_from"] < 300
    for curve in ("valid_loss", "loss"):
        ours, theirs = (metric(Path(stage["path"]), curve) for stage in (compiled, plain))
        assert ours[300] == pytest.approx(theirs[300], rel=5e-3)


def test_a_rank_that_runs_out_of_memory_after_sending_some_gradients_keeps_step_with_the_other(tmp_path):
    env = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2"}
    env["PYTHONPATH"] = str(ROOT / "tests")
    ranks = [
        start("support.cramped_rank", tmp_path, store=tmp_path, env=env | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]
    whole = tiny_learner()
    whole.learn(whole_update(random_pairs(tmp_path, 60)), 1, 0)
    assert ["memory ran out" in finish(rank)[1] for rank in ranks] == [False, True]
    for rank in "01":
        torch.testing.assert_close(torch.load(tmp_path / rank / "gradient"), [weight.grad for weight in whole.weights])
