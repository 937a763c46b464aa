import re

import pytest

from hanying.pipeline.config.load import load_config, recipe_names
from hanying.pipeline.config.section import key_settings
from hanying.pipeline.errors import HanyingError


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.max_step=3", "Did you mean train.max_steps?"),
        ("trian.max_steps=3", "Did you mean train?"),
        ("beam=3", "Did you mean evaluate.beam?"),
        ("train.max_steps=0", "train.max_steps = 0: should be greater than 0"),
        ("train.max_minutes=nan", "finite"),
        ("vocab.kind=bpe", "'sentencepiece' or 'jieba'"),
        ("model={width: 30, heads: 4}", "4 heads do not divide the width 30"),
        ("vocab.user_dictionary=missing.txt", "does not exist"),
        ("name=../up", "cannot contain '/'"),
        ("seed", "KEY=VALUE"),
        ("name.first=1", "does not fit"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(setting, message):
    with pytest.raises(HanyingError, match=re.escape(message)):
        load_config(overrides=[setting])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_paths_in_a_file_resolve_against_it_and_those_typed_against_the_working_folder(tmp_path, monkeypatch, encoding):
    (tmp_path / "配置 文件").mkdir()
    file = tmp_path / "配置 文件" / "夜间.yaml"
    file.write_bytes("data:\r\n  train: [语料.tsv]\r\nmodel:\r\ntrain:\r\n  learning_rate: 1e-3\r\n".encode(encoding))
    monkeypatch.chdir(tmp_path)
    config = load_config(str(file), valid=["dev.tsv"], overrides=["train.max_steps=7"])
    assert (config.name, config.train.learning_rate, config.train.max_steps) == ("夜间", 0.001, 7)
    assert config.data.train[0].path == str(file.parent / "语料.tsv")
    assert config.data.valid[0].path == str(tmp_path / "dev.tsv")


@pytest.mark.parametrize(
    ("text", "message"),
    [("train: {}\nseed: 1\ntrain: {}\n", "given twice"), ("你好\tHello\n", "c.yaml"), ("seed: 1\n", "names no corpus")],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(HanyingError, match=message):
        load_config(str(tmp_path / "c.yaml"))


def test_names_and_recipes():
    assert load_config().name == "starter"
    assert load_config(corpus=["data/cmn-eng.tar.gz"]).name == "cmn-eng"
    assert load_config(corpus=["a.tsv"], overrides=["data.train.0.limit=9"]).data.train[0].limit == 9
    assert load_config(overrides=["name=007"]).name == "007"
    assert [load_config(recipe).name for recipe in recipe_names()] == recipe_names()
    with pytest.raises(HanyingError, match="Did you mean starter"):
        load_config("stater")


def test_how_training_runs_enters_no_key_but_auto_does():
    plain = key_settings(load_config().train, "train")
    how = ["train.processes=4", "train.device=cpu", "train.precision=bf16", "train.checkpoint_every=9"]
    assert key_settings(load_config(overrides=how).train, "train") == plain
    assert plain["train.batch_tokens"] == "auto"


def test_a_file_in_gbk_is_refused_rather_than_guessed_at(tmp_path):
    (tmp_path / "c.yaml").write_bytes("name: 夜间".encode("gbk"))
    with pytest.raises(HanyingError, match="UTF-8"):
        load_config(str(tmp_path / "c.yaml"))


def test_the_users_budget_replaces_a_recipes_but_joins_their_own_files(tmp_path):
    assert load_config("starter", overrides=["train.max_steps=9"]).train.max_minutes is None
    (tmp_path / "own.yaml").write_text("data: {train: a.tsv}\ntrain: {max_minutes: 5}")
    assert load_config(str(tmp_path / "own.yaml"), overrides=["train.max_steps=9"]).train.max_minutes == 5
