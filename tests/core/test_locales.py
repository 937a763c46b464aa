"""Chinese paths where the locale is not UTF-8."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support.commands import as_flags
from support.toy import TINY, toy_pairs, write_corpus

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="paths are Unicode elsewhere")


def call(*words, cwd, **locale):
    env = {name: value for name, value in os.environ.items() if name != "HANYING_ARTIFACTS"} | locale
    done = subprocess.run([sys.executable, "-m", "hanying", *words], cwd=cwd, env=env, capture_output=True)
    assert b"Traceback" not in done.stderr, done.stderr
    return done


def test_a_gbk_locale_trains_exports_and_translates_in_a_chinese_folder(tmp_path):
    define = ["localedef", "-i", "zh_CN", "-f", "GBK", tmp_path / "zh_CN.GBK"]
    if not shutil.which("localedef") or subprocess.run(define, capture_output=True).returncode:
        assert not os.environ.get("CI"), "needs Debian's `locales`"
        pytest.skip("needs localedef and its sources")
    folder = tmp_path / os.fsdecode("语料 [1]".encode("gbk"))
    folder.mkdir()
    write_corpus(folder / os.fsdecode("我的 数据.tsv".encode("gbk")), toy_pairs(200))
    gbk = {"cwd": folder, "LOCPATH": str(tmp_path), "LC_ALL": "zh_CN.GBK", "PYTHONUTF8": "0"}
    settings = as_flags(
        [
            *TINY,
            "train.max_steps=3",
            "train.checkpoint_every=2",
            "clean.hold_out.max_pairs=5",
            "export.formats=[ctranslate2]",
        ]
    )
    done = call("run", "--corpus", "我的 数据.tsv".encode("gbk"), *settings, "--no-prefect", "--json", **gbk)
    assert done.returncode == 0, done.stderr
    export = json.loads(done.stdout)["stages"]["export"]
    assert "语料 [1]" in export["path"]
    answers = [
        call("translate", "--model", model, "--beam", "1", "--src", "我喜欢书。".encode("gbk"), **gbk).stdout
        for model in ("我的 数据".encode("gbk"), export["id"])
    ]
    assert answers[0].strip()
    assert answers[0] == answers[1]


@pytest.mark.parametrize(("folder", "file"), [("语料", "a.tsv"), ("corpora", "语料.tsv")])
def test_a_path_that_the_locale_cannot_read_is_named_as_the_cause(tmp_path, folder, file):
    (tmp_path / folder).mkdir()
    write_corpus(tmp_path / folder / file, toy_pairs(200))
    done = call("run", "--corpus", file, cwd=tmp_path / folder, LC_ALL="C", PYTHONUTF8="0")
    assert done.returncode == 1
    assert b"not in the locale's encoding" in done.stderr
