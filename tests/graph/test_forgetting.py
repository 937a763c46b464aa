"""Fine-tuning keeps what the parent knew, learns new words, and says how both went."""

import shutil

import polars as pl
import pytest

from hanying import Translator
from hanying.pipeline.stages.vocab.extension import extend_vocabulary
from hanying.pipeline.store.names import promoted
from hanying.pipeline.text.tokenizers import load_tokenizer
from support.corpora import stored_pairs
from support.models import TEXTS, write_vocabulary
from support.toy import toy_pairs, write_corpus
from support.versions import run_in_process

ACTIONS = {
    "打开": "Open",
    "关闭": "Close",
    "删除": "Delete",
    "保存": "Save",
    "复制": "Copy",
    "移动": "Move",
    "打印": "Print",
}
KINDS = {
    "当前": "current",
    "所有": "every",
    "临时": "temporary",
    "共享": "shared",
    "加密": "encrypted",
    "远程": "remote",
    "默认": "default",
}
OBJECTS = {
    "文件": "file",
    "窗口": "window",
    "图层": "layer",
    "数据库": "database",
    "表格": "table",
    "脚本": "script",
    "邮件": "mail",
}
MANUAL = [
    (f"{action}{kind}{thing}", f"{ACTIONS[action]} {KINDS[kind]} {OBJECTS[thing]}")
    for action in ACTIONS
    for kind in KINDS
    for thing in OBJECTS
]


@pytest.fixture
def tune(toy_store, tmp_path):
    def tune(*settings, **options):
        corpus = write_corpus(tmp_path / "manual.tsv", MANUAL)
        own = ["train.init_from=toy", "train.max_steps=300", "clean.hold_out.fraction=0.1", "clean.skip=[misaligned]"]
        return run_in_process(toy_store, corpus, *own, *settings, **options)

    return tune


def scores_of(result):
    return result.stages["evaluate"].artifact.manifest.figures["scores"]


def test_without_replay_it_forgets_and_is_not_promoted_and_with_it_it_keeps_both(tune, toy_store):
    parent = promoted(toy_store, "toy", "zh2en")
    forgetful = tune("train.replay=0")
    assert scores_of(forgetful)["parent-test"]["bleu"] < 20 < 90 < scores_of(forgetful)["parent-test"]["before"]["bleu"]
    assert "forgotten too much" in forgetful.promotion.describe() and forgetful.promotion.current == parent

    safe = tune("name=manual")
    scores = scores_of(safe)
    assert scores["parent-test"]["bleu"] > 90 and scores["parent-test"]["overlap"] == 0
    assert scores["test"]["before"]["chrf"] < 30 < 90 < scores["test"]["chrf"]
    translator = Translator(safe.stages["train"].artifact.path / "model")
    assert len(translator.model.encode(["删除远程数据库"])[0]) <= 4


def test_without_the_parents_data_its_own_translations_are_replayed(tune, toy_store, tmp_path):
    parent = promoted(toy_store, "toy", "zh2en")
    copy = shutil.copytree(parent.path / "model", tmp_path / "copy")
    shutil.rmtree(parent.path)
    synthetic = tune(f"train.init_from={copy}", until="synthesise").stages["synthesise"].artifact
    (source,) = synthetic.manifest.figures["sources"]
    assert source["kind"] == "replayed" and source["licence"].startswith("CC BY-SA")
    sources, targets = zip(*stored_pairs(synthetic)[:40], strict=True)
    written = Translator(copy, beam=4).translate_batch(sources)
    assert sum(map(str.__eq__, written, targets)) >= 30


def test_a_translation_that_the_new_corpus_corrects_is_not_replayed(toy_store, tmp_path):
    corrected = [(zh, en.replace("cars", "vehicles")) for zh, en in toy_pairs() if "cars" in en]
    corpus = write_corpus(tmp_path / "corrected.tsv", corrected)
    stages = run_in_process(toy_store, corpus, "train.init_from=toy", until="synthesise").stages
    replayed = stored_pairs(stages["synthesise"].artifact)
    assert len(replayed) > 1000 and not any("cars" in en for _, en in replayed)


@pytest.mark.parametrize("kind", ["sentencepiece", "jieba"])
def test_a_vocabulary_gains_the_new_words_and_keeps_its_ids(tmp_path, kind):

    write_vocabulary(tmp_path / "vocab", kind)
    old = {language: load_tokenizer(tmp_path / "vocab", language) for language in TEXTS}
    pairs = pl.DataFrame(MANUAL, ["zh", "en"], orient="row")
    extend_vocabulary(tmp_path / "vocab", pairs)
    for language, before in old.items():
        after, texts = load_tokenizer(tmp_path / "vocab", language), pairs[language].to_list()
        assert after.pieces()[: before.size] == before.pieces()
        assert after.decode(after.encode(texts)) == texts
        assert max(map(len, after.encode(texts))) <= 5
