"""A damaged file is never used, and the message names it."""

import re
import resource
import shutil
import subprocess
import sys

import pytest

from hanying import Translator
from hanying.pipeline.errors import HanyingError
from support.commands import as_flags
from support.toy import TINY
from support.versions import command, run_in_process  # noqa: F401
from support.web import CorpusServer

# ruff: noqa: F811


def zero_the_middle(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2] + bytes(64) + content[len(content) // 2 + 64 :])


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


@pytest.mark.parametrize("harm", [zero_the_middle, truncate])
@pytest.mark.parametrize(
    ("pattern", "setting"),
    [
        ("download/*/train/*.parquet", "clean.max_repeats=9"),
        ("clean/*/train/*.parquet", "vocab.size=340"),
        ("vocab/*/zh.model", "encode.max_length=99"),
        ("encode/*/train.en.ids.npy", "seed=2"),
        ("train/*/model/model.safetensors", "evaluate.beam=2"),
    ],
)
def test_a_stage_refuses_a_damaged_input(toy_store, toy_corpus, pattern, setting, harm):
    [file] = toy_store.root.glob(pattern)
    harm(file)
    with pytest.raises(HanyingError, match=f"{re.escape(str(file))} is missing or damaged.*delete"):
        run_in_process(toy_store, toy_corpus, setting)


def test_a_cached_run_notices_a_file_that_was_cut_short(toy_store, toy_corpus):
    truncate(next(toy_store.root.glob("train/*/model/model.safetensors")))
    with pytest.raises(HanyingError, match=r"model\.safetensors is missing or damaged"):
        run_in_process(toy_store, toy_corpus)


def test_damaged_weights_do_not_translate_in_the_store_or_in_a_copy(toy_store, tmp_path):
    [model] = toy_store.root.glob("train/*/model")
    zero_the_middle(model / "model.safetensors")
    for folder in (model, shutil.copytree(model, tmp_path / "copy")):
        with pytest.raises(HanyingError, match=r"model\.safetensors is missing or damaged"):
            Translator(folder)


@pytest.mark.parametrize("content", [b"", b"{}", b"[]", bytes(40)])
@pytest.mark.parametrize("pattern", ["names/toy.zh2en.json", "names/default.json", "decisions/*/*.json"])
def test_a_damaged_record_is_named_by_verify_and_by_whatever_needs_it(
    command, toy_store, toy_corpus, capsys, pattern, content
):
    [file] = toy_store.root.glob(pattern)
    file.write_bytes(content)
    with pytest.raises(HanyingError, match="1 of the records"):
        command("verify")
    assert str(file) in capsys.readouterr().out
    with pytest.raises(HanyingError, match=f"{re.escape(str(file))} is damaged"):
        command("list") if "names" in pattern else command("run", "--corpus", toy_corpus, *as_flags(TINY))


@pytest.mark.parametrize("remote", [False, True])
def test_a_full_disk_is_named_and_nothing_is_published(store, toy_corpus, monkeypatch, remote):
    server = CorpusServer()
    server.files["/toy.tsv"] = toy_corpus.read_bytes()
    monkeypatch.setenv("HANYING_ARTIFACTS", str(store.root))
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "hanying",
            "run",
            "--no-prefect",
            "--corpus",
            f"{server.url}/toy.tsv" if remote else toy_corpus,
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        encoding="utf-8",
    )
    server.stop()
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert f"Cannot write {store.root}" in done.stderr and "hanying gc" in done.stderr
    assert not store.versions()
