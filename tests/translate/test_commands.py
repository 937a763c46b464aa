import json
import os
import shutil
import subprocess
import sys

import polars as pl
import pytest

from hanying import Translator
from hanying.commands import evaluate as evaluate_command
from hanying.commands import translate as translate_command
from hanying.pipeline.config.evaluate import EvaluateConfig
from hanying.pipeline.stages.evaluate.stage import evaluate
from hanying.pipeline.stages.export.stage import export_model
from hanying.pipeline.store import Artifact
from hanying.pipeline.system.files import read_json
from hanying.pipeline.text.scoring import score
from support.commands import hanying
from support.models import call
from support.toy import toy_pairs, write_corpus

ZH, EN = map(list, zip(*toy_pairs(3), strict=True))


def translating(folder):
    return [sys.executable, "-m", "hanying", "translate", "--model", folder]


def test_standard_input_line_for_line_in_any_locale(models):
    folder, ascii_locale = models("en2zh", "ctranslate2"), {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    done = hanying("translate", "--model", folder, stdin=f"\ufeff{EN[0]}\r\n\n   \n{EN[1]}", env=ascii_locale)
    assert done.stdout == f"{ZH[0]}\n\n\n{ZH[1]}\n"
    assert "en2zh, CTranslate2" in done.stderr


@pytest.mark.skipif(os.name == "nt", reason="arguments are Unicode there")
def test_typed_text_that_the_locale_cannot_read_is_never_dropped(models):
    command = [*translating(models("subwords", "ctranslate2")), "--src"]
    options = {"capture_output": True, "env": os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}}
    assert subprocess.run([*command, ZH[0].encode()], **options).stdout.decode() == f"{EN[0]}\n"
    refused = subprocess.run([*command, ZH[0].encode("gbk")], **options)
    assert refused.returncode
    assert b"neither in UTF-8" in refused.stderr


def test_each_line_is_answered_before_the_next_arrives(models):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(translating(models("subwords", "ctranslate2")), **pipes) as process:
        for source, expected in zip(ZH, EN, strict=True):
            print(source, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{expected}\n"
    assert process.returncode == 0


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_prompt(models):
    ours, theirs = os.openpty()
    with subprocess.Popen(translating(models("subwords", "ctranslate2")), stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        screen = b""
        for prompts, typed in enumerate([f"{ZH[0]}\n", "\x04"], 1):
            while screen.count(b"zh> ") < prompts:
                screen += os.read(ours, 1000)
            os.write(ours, typed.encode())
    os.close(ours)
    assert EN[0].encode() in screen
    assert process.returncode == 0


def test_n_best_prints_one_json_list_a_line(models, capsys):
    call(translate_command, "--model", models(), "--src", f"{ZH[0]}\n{ZH[1]}", "--n-best", 3)
    lists = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [best[0]["text"] for best in lists] == EN[:2]
    # Candidates that differ only by a loop become one.
    assert all(1 < len(best) <= 3 and best[0]["score"] > best[-1]["score"] for best in lists)


def test_the_stage_scores_what_users_get(toy_run):
    folder = toy_run.path("evaluate")
    pairs = pl.read_parquet(toy_run.path("clean") / "test" / "held-out.parquet")
    translations = Translator(toy_run.path("train")).translate_batch(pairs["zh"])
    assert (folder / "translations" / "test.txt").read_text(encoding="utf-8").splitlines() == translations
    assert read_json(folder / "scores.json")["test"] == score(translations, [pairs["en"].to_list()], "en") | {
        "overlap": 0,
        "copy_bleu": 0,
        "loop_rate": 0,
        "lost_span_rate": 0,
    }


def test_the_stage_keeps_the_order_of_test_sets_and_uses_every_reference(toy_run, tmp_path):
    clean = shutil.copytree(toy_run.path("clean"), tmp_path / "clean" / toy_run.path("clean").name)
    (clean / "test" / "held-out.parquet").unlink()
    right = Translator(toy_run.path("train")).translate_batch(ZH)
    pairs = pl.DataFrame({"zh": [text.replace("。", "\n。") for text in ZH], "en": ["Something else."] * 3})
    pairs.with_columns(pl.Series("en.2", right)).write_parquet(clean / "test" / "000.zeta-set.parquet")
    pairs.write_parquet(clean / "test" / "001.alpha.parquet")
    (out := tmp_path / "out").mkdir()
    scores = evaluate(EvaluateConfig(), None, Artifact(toy_run.path("train")), Artifact(clean), out)["scores"]
    assert list(scores) == ["valid", "test", "test-alpha"]
    assert (scores["test"]["bleu"], scores["test"]["signature"][:7]) == (100, "nrefs:2")
    assert scores["test-alpha"]["bleu"] < 10
    assert (out / "translations" / "test.txt").read_bytes().count(b"\n") == 3


def test_evaluate_reports_the_overlap_for_a_model_and_for_its_export(toy_run, tmp_path, capsys, monkeypatch):
    seen, unseen = (
        pl.read_parquet(toy_run.path("clean") / split).select("zh", "en").rows() for split in ("train", "test")
    )
    test = write_corpus(tmp_path / "new.tsv", [(seen[0][0].replace("。", "！"), "Other words."), seen[1], *unseen[:8]])

    def scores_of(model):
        call(evaluate_command, "--model", model, "--test", test, "--json")
        return json.loads(capsys.readouterr().out)["scores"]["new"]

    scores = scores_of(toy_run.path("train"))
    assert (scores["sentences"], scores["overlap"], scores["without_overlap"]["sentences"]) == (10, 2, 8)
    export_model(toy_run.path("train") / "model", "ctranslate2", False, tmp_path / "export")
    assert scores_of(tmp_path / "export")["overlap"] is None
    monkeypatch.setenv("HANYING_ARTIFACTS", str(toy_run.store.root))
    assert scores_of(tmp_path / "export")["overlap"] == 2
    call(evaluate_command, "--test", test)
    assert "2 pairs (20.0%)" in capsys.readouterr().out
