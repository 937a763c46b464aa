import json
import os

import pytest

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store.claims import NameBusyError, claim_name
from hanying.pipeline.store.gc import collect_garbage
from hanying.pipeline.store.lineage import lineage
from hanying.pipeline.store.names import promoted
from hanying.pipeline.store.verify import verify_store
from support.processes import kill_family, start
from support.toy import toy_pairs, write_corpus
from support.versions import command, run_with_copied_model  # noqa: F401

# ruff: noqa: F811


@pytest.fixture
def first(toy_store):
    return promoted(toy_store, "toy", "zh2en")


@pytest.fixture
def add_model(toy_store, toy_corpus, first):
    def add_model(*settings, corpus=toy_corpus, noise=0.3, until="train", **options):
        result = run_with_copied_model(toy_store, corpus, first, *settings, noise=noise, until=until, **options)
        return result.promotion.model

    return add_model


def test_list_and_show_describe_every_version(command, toy_store, first):
    listing = command("list")
    assert f"toy  zh2en  {first.id}  default" in listing
    for version in toy_store.versions():
        assert version.id in listing
        assert str(version.path) in command("show", version.id[:8])
    assert [row["id"] for row in json.loads(command("list", "train", "--json"))["artifacts"]] == [first.id]
    assert json.loads(command("show", "toy", "--json"))["settings"]["train.max_steps"] == 200


def test_diff_names_the_settings_and_the_data_and_tests_the_scores(command, add_model, first, tmp_path):
    worse = add_model("seed=2", "evaluate.beam=1", until=None)
    difference = json.loads(command("diff", "toy", worse.id, "--json"))
    assert (difference["settings"], difference["data"]) == ({"seed": [1, 2], "evaluate.beam": [5, 1]}, {})
    assert difference["scores"]["test"]["paired"]["verdict"] == "worse"
    assert "no difference" in command("diff", first.id, first.id)

    grown = add_model(corpus=write_corpus(tmp_path / "toy.tsv", toy_pairs(1600)))
    printed = command("diff", first.id, grown.id)
    assert "1,500 pairs" in printed and "1,600 pairs" in printed and "not both have been evaluated" in printed


def flip_a_byte(path):
    before = path.stat()
    path.write_bytes(b"\xff" + path.read_bytes()[1:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("harm", "report"),
    [
        (lambda model: flip_a_byte(model / "model" / "model.safetensors"), "model/model.safetensors has changed"),
        (lambda model: (model / "metrics.jsonl").unlink(), "metrics.jsonl is missing"),
        (lambda model: (model / "model" / "extra").touch(), "model/extra is not in the manifest"),
        (lambda model: (model / "manifest.json").write_bytes(b"{"), "manifest.json is missing, damaged"),
        (lambda model: (model / "manifest.json").unlink(), "manifest.json is missing, damaged"),
    ],
)
def test_verify_names_the_damage(harm, report, command, first, capsys):
    (first.path / ".DS_Store").touch()
    assert "All 6 versions" in command("verify")
    harm(first.path)
    with pytest.raises(HanyingError, match="1 of 6 versions"):
        command("verify")
    assert report in capsys.readouterr().out
    assert "clean" in command("list")


def test_gc_deletes_only_when_told_and_keeps_the_promoted_lineage(command, add_model, toy_store, tmp_path):
    original = set(toy_store.versions())
    old = add_model(corpus=write_corpus(tmp_path / "toy.tsv", toy_pairs(1600)))
    only_for_old = set(lineage(old)) - original
    new = add_model(corpus=write_corpus(tmp_path / "toy.tsv", toy_pairs(1700)))
    everything = set(toy_store.versions())

    assert old.id in (printed := command("gc", "--keep", 1)) and new.id not in printed
    assert set(toy_store.versions()) == everything
    command("gc", "--keep", 1, "--delete")
    assert set(toy_store.versions()) == everything - only_for_old
    command("gc", "--keep", 0, "--delete")
    assert set(toy_store.versions()) == original
    assert not any(verify_store(toy_store).values())
    assert list(toy_store.root.glob("trash/*")) == []


def test_gc_keeps_what_a_promoted_model_was_fine_tuned_from(add_model, toy_store, first):
    child = add_model("seed=2", noise=0, parent=first)
    assert promoted(toy_store, "toy", "zh2en") == child
    assert collect_garbage(toy_store, keep=0) == []


def test_gc_stops_at_a_manifest_that_it_cannot_read(toy_store):
    (toy_store.versions("encode")[0].path / "manifest.json").write_bytes(b"{")
    with pytest.raises(HanyingError, match="hanying verify"):
        collect_garbage(toy_store, keep=0, delete=True)
    assert len(toy_store.versions()) == 6


def test_gc_of_one_name_leaves_the_others(add_model, toy_store):
    own = add_model("seed=2")
    add_model("name=other", "seed=3", noise=0)
    add_model("name=other", "seed=4")
    assert [item.path for item in collect_garbage(toy_store, keep=0, name="toy")] == [own.path]


def test_gc_leaves_a_running_stage_and_what_a_run_has_claimed(add_model, toy_store):
    model, key = add_model("seed=2"), "a" * 64
    with claim_name(toy_store, "toy", "zh2en") as claim:
        claim.use(model)
        assert collect_garbage(toy_store, keep=0, delete=True) == []
    partial = toy_store.partial("evaluate", key)
    partial.mkdir()
    with toy_store.building("evaluate", key):
        assert [item.path for item in collect_garbage(toy_store, keep=0)] == [model.path]
    assert {item.path for item in collect_garbage(toy_store, keep=0, delete=True)} == {model.path, partial}


def test_gc_keeps_the_newest_interrupted_training(toy_store):
    old, new = (toy_store.partial("train", letter * 64) for letter in "ab")
    for folder in (old, new):
        folder.mkdir()
    os.utime(old, (0, 0))
    assert [item.path for item in collect_garbage(toy_store, keep=1)] == [old]


def test_runs_by_hand_share_a_name_and_a_scheduled_one_gives_way(store):
    with claim_name(store, "a", "zh2en"), claim_name(store, "a", "zh2en"):
        with claim_name(store, "a", "en2zh", alone_as="a run"):
            pass
        with pytest.raises(NameBusyError), claim_name(store, "a", "zh2en", alone_as="a run"):
            pass
    with claim_name(store, "a", "zh2en", alone_as="a run"):
        pass
    assert list(store.root.glob("locks/run-*")) == []


def test_the_last_promoted_models_and_their_evaluations_outlive_experiments(add_model, toy_store, first):
    losers = [add_model(f"seed={seed}") for seed in (2, 3)]
    [evaluation] = toy_store.versions("evaluate")
    add_model("seed=4", noise=1e-6, until=None)
    assert [item.path for item in collect_garbage(toy_store, keep=1, name="toy")] == [one.path for one in losers]
    assert {first.path, evaluation.path} < {item.path for item in collect_garbage(toy_store, keep=0)}


def test_gc_leaves_what_is_published_while_a_run_lasts(add_model, toy_store):
    with claim_name(toy_store, "toy", "zh2en"):  # the run has yet to hear of what its worker built
        model = add_model("seed=2")
        assert collect_garbage(toy_store, keep=0) == []
    assert [item.path for item in collect_garbage(toy_store, keep=0)] == [model.path]


def test_gc_leaves_a_model_that_is_being_served(add_model, toy_store):
    model = add_model("seed=2")
    server = start("hanying", "serve", "--model", model.id, "--port", 0, store=toy_store.root)
    try:
        assert any("serving at" in line for line in server.stderr)
        other = add_model("seed=3")
        assert [item.path for item in collect_garbage(toy_store, keep=0)] == [other.path]
    finally:
        kill_family(server)
    assert model.path in [item.path for item in collect_garbage(toy_store, keep=0)]


def test_a_resumed_run_is_not_kept_out_by_its_own_last_process(store):
    with claim_name(store, "a", "zh2en", alone_as="night"), claim_name(store, "a", "zh2en", alone_as="night") as claim:
        assert claim.owner == "night"
