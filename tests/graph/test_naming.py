"""What runs and their test sets are called when nobody says."""

import json

import pytest

from hanying.pipeline.config.load import load_config
from hanying.pipeline.graph.naming import settle_name
from hanying.pipeline.graph.run import run_pipeline
from support.commands import as_flags
from support.corpora import save
from support.toy import TINY, toy_pairs, write_corpus
from support.versions import command, run_in_process  # noqa: F401

PAIRS = toy_pairs(3000)


@pytest.fixture
def name_of(store, tmp_path):
    def name_of(file, pairs, config=None, *settings):
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        corpus = [str(write_corpus(tmp_path / file, pairs))] * (not str(config).endswith(".yaml"))
        settled = settle_name(load_config(config, corpus, overrides=settings), store)
        run_pipeline(settled, store, until="download")
        return settled.name

    return name_of


def test_unrelated_corpora_never_share_a_name_and_each_keeps_its_own(name_of):
    for _ in range(2):
        assert name_of("medical/train.tsv", PAIRS[:500]) == "train"
        assert name_of("legal/train.tsv", PAIRS[500:1000]) == "legal-train"
        assert name_of("old/legal/train.tsv", PAIRS[1000:1500]) == "legal-train-2"
    assert name_of("legal/train.tsv", PAIRS[2000:]) == "legal-train"
    assert name_of("other/train.tsv", PAIRS[1500:2000], None, "name=train") == "train"


def test_a_corpus_that_was_copied_or_has_grown_finds_its_name(name_of):
    assert name_of("monday/memory.tsv", PAIRS[:500]) == "memory"
    assert name_of("backup/memory.tsv", PAIRS[:500]) == "memory"
    assert name_of("friday/memory.tsv", PAIRS[2000:] + PAIRS[:500]) == "memory"


def test_so_too_under_one_recipe_and_for_config_files_of_one_name(name_of, tmp_path):
    assert [name_of("a.tsv", PAIRS[:500], "fast"), name_of("b.tsv", PAIRS[500:1000], "fast")] == ["fast", "fast-b"]
    first, second = map(
        str, save(tmp_path, {f"{team}/nightly.yaml": "data: {train: x.tsv}" for team in ("docs", "ui")})
    )
    assert name_of("docs/x.tsv", PAIRS[1000:1500], first) == "nightly"
    assert name_of("ui/x.tsv", PAIRS[1500:2000], second) == "ui-nightly"


def test_a_renamed_test_set_is_scored_under_its_new_name_without_training_again(
    toy_store, toy_corpus, toy_run, tmp_path
):
    first, second = (write_corpus(tmp_path / f"{n}.tsv", toy_pairs(3888)[-9 * n :][:9]) for n in (1, 2))
    valid = f"data.valid=[{toy_run.path('clean') / 'valid/held-out.parquet'}]"
    run_in_process(toy_store, toy_corpus, valid, "train.max_steps=2", f"data.test=[{first}, {second}]")
    renamed = second.rename(tmp_path / "manuals.tsv")
    stages = run_in_process(toy_store, toy_corpus, valid, "train.max_steps=2", f"data.test=[{first}, {renamed}]").stages
    assert list(stages["evaluate"].artifact.manifest.figures["scores"]) == ["valid", "test", "test-manuals"]
    assert len(toy_store.versions("train")) == 2


def test_a_set_from_several_sources_is_scored_by_source_and_every_run_prints_its_counts(command, toy_store, tmp_path):  # noqa: F811
    news, menus = (
        write_corpus(tmp_path / "news.tsv", PAIRS[:700]),
        write_corpus(tmp_path / "menus.tsv", PAIRS[600:1500]),
    )
    run = ["run", "--corpus", news, menus, *as_flags([*TINY, "name=toy"]), "--no-prefect"]
    for _ in range(2):
        assert "1,600 pairs read, 1,500 kept, 100 rejected (6.2%): duplicate 100" in command(*run, "--until", "clean")
    test = json.loads(command(*run, "--json"))["scores"]["test"]
    assert list(test["by_source"]) == ["news", "menus"]
    assert sum(part["sentences"] for part in test["by_source"].values()) == test["sentences"]
    assert (test["overlap"], test["copy_bleu"]) == (0, 0)
