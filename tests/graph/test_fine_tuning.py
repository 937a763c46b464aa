"""A fine-tuned model answers for all that its ancestors saw."""

import shutil

import pytest

from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.fine_tuning import inherit_from_parent
from hanying.pipeline.store.names import promoted
from support.cleaning import Cleaned
from support.toy import TINY, toy_pairs, write_corpus
from support.versions import run_in_process, run_with_copied_model

TUNING = ["train.init_from=toy", "name=tuned", "train.max_steps=2"]


def splits(result):
    cleaned = Cleaned(result.stages["clean"].artifact.path, {})
    return set(cleaned.pairs("train")), set(cleaned.pairs("valid") + cleaned.pairs("test"))


@pytest.fixture
def parent(toy_store):
    return promoted(toy_store, "toy", "zh2en")


@pytest.fixture
def tune(toy_store, tmp_path):
    def tune(pairs, *settings, **options):
        return run_in_process(toy_store, write_corpus(tmp_path / "new.tsv", pairs), *TUNING, *settings, **options)

    return tune


def test_no_generation_holds_out_what_another_trained_on(tune, toy_store, toy_corpus):
    generations = [splits(run_in_process(toy_store, toy_corpus, until="clean"))]
    for pairs, settings in [
        (toy_pairs(2200)[900:], ["clean.hold_out.fraction=0.2"]),
        (toy_pairs(3000)[:2600], ["clean.hold_out.max_pairs=10", "train.init_from=tuned", "name=again"]),
    ]:
        trained, held_out = splits(tune(pairs, *settings, until="train"))
        assert len(held_out) >= 20
        for earlier_trained, earlier_held_out in generations:
            assert not held_out & earlier_trained and not trained & earlier_held_out
        generations.append((trained, held_out))


def test_a_corpus_with_nothing_new_is_scored_on_the_parents_sets(tune, toy_store, toy_corpus):
    trained, held_out = splits(run_in_process(toy_store, toy_corpus, until="clean"))
    result = tune(sorted(trained)[:500], until="clean")
    assert splits(result) == (set(sorted(trained)[:500]), held_out)
    assert "its own test set is used again" in Cleaned(result.stages["clean"].artifact.path, {}).report["warnings"][-1]


def test_a_supplied_set_reports_its_overlap_and_the_score_without_it(tune, toy_store, toy_corpus, tmp_path):
    trained, _ = splits(run_in_process(toy_store, toy_corpus, until="clean"))
    unlearnable = [(zh, "Something else entirely, number %d." % n) for n, (zh, _) in enumerate(toy_pairs(3888)[-10:])]  # noqa: UP031
    test = write_corpus(tmp_path / "test.tsv", sorted(trained)[:30] + unlearnable)
    evaluation = tune(toy_pairs(2000)[1500:], f"data.test=[{test}]").stages["evaluate"].artifact
    scores = evaluation.manifest.figures["scores"]
    assert (scores["valid"]["overlap"], scores["test"]["overlap"]) == (0, 0.75)
    assert scores["test"]["without_overlap"]["sentences"] == 10
    assert scores["test"]["without_overlap"]["bleu"] < 5 < 40 < scores["test"]["bleu"]
    assert "trained on 75.0% of this set" in (evaluation.path / "report.html").read_text(encoding="utf-8")


def test_a_copy_is_traced_to_its_data_and_a_stranger_is_reported_as_unknown(tune, parent, tmp_path):
    copy = shutil.copytree(parent.path / "model", tmp_path / "copy")
    assert (
        tune(toy_pairs(600), f"train.init_from={copy}", until="clean").stages["clean"].artifact.inputs["parent"]
        == parent
    )
    shutil.rmtree(parent.path)
    evaluation = tune(toy_pairs(600), f"train.init_from={copy}", "train.replay=0").stages["evaluate"].artifact
    assert evaluation.manifest.figures["scores"]["test"]["overlap"] is None
    assert "Overlap with training is unknown" in (evaluation.path / "report.html").read_text(encoding="utf-8")


def test_a_name_that_is_tuned_from_itself_keeps_its_first_parent(toy_store, parent, tmp_path):
    for size in (1600, 1700, 1800):
        corpus = write_corpus(tmp_path / "toy.tsv", toy_pairs(size))
        night = run_with_copied_model(
            toy_store, corpus, parent, "train.init_from=toy", noise=size * 1e-9, until="train"
        )
        assert night.promotion.holds and night.promotion.model.inputs["parent"] == parent


@pytest.mark.parametrize(
    "setting",
    [
        "model.width=64",
        "model.norm=post",
        "vocab.size=900",
        "vocab.kind=jieba",
        "encode.max_length=99",
        "clean.normalise.widths=false",
    ],
)
def test_a_setting_that_the_parent_decides_is_refused_unless_it_agrees(toy_store, toy_corpus, setting):
    def inherit(*settings):
        return inherit_from_parent(
            load_config(corpus=[str(toy_corpus)], overrides=[*TINY, *TUNING, *settings]), toy_store
        )

    assert inherit("vocab.size=auto", "vocab.kind=sentencepiece", "model.dropout=0.3").model.dropout == 0.3
    with pytest.raises(HanyingError, match=f"{setting.partition('=')[0]} is "):
        inherit(setting)


def test_a_sentence_that_the_parent_saw_inside_a_longer_line_is_not_held_out(tune, toy_store, tmp_path):
    pairs = toy_pairs(1000)
    longer = [(f"听说{zh}", f"They say: {en}") for zh, en in pairs[:500]]
    trained, _ = splits(
        run_in_process(
            toy_store, write_corpus(tmp_path / "a.tsv", longer), "name=long", "train.max_steps=1", until="train"
        )
    )
    _, held_out = splits(tune(pairs, "train.init_from=long", until="clean"))
    assert held_out and not {(f"听说{zh}", f"They say: {en}") for zh, en in held_out} & trained
