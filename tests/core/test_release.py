"""Promises across releases: stored work keeps opening, and a stage whose output changes raises its revision."""

import re
import shutil

import numpy as np
import polars as pl

from hanying import Translator
from hanying.pipeline.config.load import load_config
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.store.artifact import MANIFEST
from hanying.pipeline.store.lineage import own_versions, training_data
from hanying.pipeline.system.files import digest_value, files_under, read_json
from hanying.pipeline.text.tokenizers import load_tokenizer
from support.commands import ROOT, hanying
from support.toy import toy_pairs, write_corpus
from support.versions import run_in_process

# Each data stage's revision, and a digest of what it makes of the corpus below. Change both, or neither.
GOLDEN = {
    "download": (5, "f89aad9ad583"),
    "clean": (6, "5e4586e7b210"),
    "vocab": (4, "5b83320f1977"),
    "encode": (5, "5acf60d483c0"),
}
UNTIDY = [
    ("我 愛 學習 ＡＢＣ,你呢?", "I love learning ABC &amp; you?"),
    ("我爱学习ABC，你呢？", "I love learning ABC & you?"),
    ("他有3本书。", "He has 7 books."),
    ("<b>粗体</b>", "<b>Bold</b>"),
    ("", "Nothing."),
]


def test_a_store_from_an_earlier_release_opens_whole_and_translates(store, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format-1", store.root)
    assert {version.manifest.stage for version in store.versions()} == set(STAGES) - {"synthesise", "export"}
    hanying("verify", store=store.root)
    assert "toy" in hanying("list", store=store.root).stdout
    assert hanying("translate", "--src", "我喜欢红色的书。", store=store.root).stdout == "I like red books.\n"
    bundle = shutil.copytree(store.versions("train")[0].path / "model", tmp_path / "elsewhere")
    assert Translator(bundle).translate("他们需要新椅子。") == "They need new chairs."


def test_an_earlier_releases_fine_tuning_keeps_its_lineage_and_can_be_undone_and_tuned_further(store, tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format-1-fine-tuned", store.root)
    parent, child = sorted(store.versions("train"), key=lambda model: model.manifest.created)

    def command(*arguments):
        return hanying(*arguments, store=store.root).stdout

    assert re.search(f"parent +{parent.id}", command("show", "toy"))
    assert "train.max_steps" in command("diff", parent.id, child.id)
    assert "Nothing to remove" in command("gc", "--keep", 0)
    corpus = write_corpus(tmp_path / "all.tsv", toy_pairs(1500))
    shape = ["model.width=auto", "model.feed_forward=auto", "train.max_steps=2", "clean.hold_out.fraction=0.2"]
    stages = run_in_process(store, corpus, f"train.init_from={child.id}", "name=third", *shape).stages
    assert [one.stage for one in training_data(stages["train"].artifact)] == ["clean", "synthesise", "clean", "clean"]
    scores = stages["evaluate"].artifact.manifest.figures["scores"]
    assert scores["valid"]["overlap"] == scores["test"]["overlap"] == 0
    assert f"from toy ({child.id})" in (stages["train"].artifact.path / "model/README.md").read_text("utf-8")
    assert command("promote", "--previous").startswith(f"{parent.id} is promoted as toy")


def test_an_earlier_releases_versions_can_be_picked_as_inputs(store, toy_corpus):
    shutil.copytree(ROOT / "tests/fixtures/format-1", store.root)
    config = load_config(corpus=[str(toy_corpus)])
    for stage in ("download", "clean"):
        given = own_versions(min(store.versions(stage), key=lambda version: version.manifest.created))
        assert run_pipeline(config, store, "encode", given=given).stages["encode"].artifact.manifest.figures["pairs"]


def content(path):
    """What a file says, apart from how its library happens to lay it out."""
    if path.suffix == ".parquet":
        return pl.read_parquet(path).rows()
    if path.suffix == ".npy":
        return np.load(path).tolist()
    if path.suffix == ".model":
        return load_tokenizer(path.parent, path.stem).pieces()
    return read_json(path)


def test_a_stage_whose_output_changed_has_a_new_revision(store, tmp_path):
    corpus = write_corpus(tmp_path / "golden.tsv", [*toy_pairs(200), *UNTIDY])
    made = {}
    for name, outcome in run_pipeline(load_config(corpus=[str(corpus)]), store, until="encode").stages.items():
        files = files_under(outcome.artifact.path).items()
        contents = {file: content(path) for file, path in files if file not in (MANIFEST, "report.json")}
        made[name] = (STAGES[name].revision, digest_value(contents)[:12])
    assert made == GOLDEN
