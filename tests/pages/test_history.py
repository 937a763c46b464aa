"""A name's history, and two of its models side by side."""

import json
import re
import shlex
import shutil

import pytest

from hanying.flows.panels import curve_chart
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.pages.comparison import marked
from hanying.pipeline.pages.render import HERE
from hanying.pipeline.pages.words import chinese
from hanying.pipeline.store import Store
from hanying.pipeline.store.names import promoted
from hanying.server.models import ServedModels
from support.commands import hanying
from support.pages import MARKUP, check_for_every_reader
from support.processes import wait_for
from support.toy import toy_pairs, write_corpus
from support.versions import command, run_with_copied_model  # noqa: F401

ODD_PAIR = ("请看这个`" + MARKUP + "`的例子。", "Please look at this `" + MARKUP + "` example.")


@pytest.fixture(scope="module")
def nights(toy_run, tmp_path_factory):
    """The first model, one on more data that replaces it, and a bad one with another setting."""
    folder = tmp_path_factory.mktemp("nights")
    store = Store(shutil.copytree(toy_run.store.root, folder / "store"))
    first = promoted(store, "toy", "zh2en")
    corpus = write_corpus(folder / "toy.tsv", toy_pairs(1800)[5:])
    extra = write_corpus(folder / "extra.tsv", [*toy_pairs(1803)[1800:], ODD_PAIR])
    second = run_with_copied_model(store, corpus, first, noise=1e-7).promotion.model
    both = f"data.train=[{corpus}, {extra}]", "clean.skip=[misaligned, wrong_script]"
    third = run_with_copied_model(store, corpus, first, "seed=7", *both, noise=0.25).promotion.model
    return store, [first.id, second.id, third.id]


@pytest.fixture
def toy_store(nights, store):
    shutil.copytree(nights[0].root, store.root)
    return store


def test_each_model_has_its_changes_its_score_on_one_set_and_its_fate(nights, command):  # noqa: F811
    history = json.loads(command("history", "--json"))
    first, second, third = history["models"]
    assert [(one["id"], one["status"]) for one in history["models"]] == list(
        zip(nights[1], ["replaced", "current", "rejected"], strict=True)
    )
    assert history["sentences"] > 20 and first["bleu"] == second["bleu"] > 90 > third["bleu"]
    assert second["sources"] == {"toy": [1500, 1795]} and 200 < second["more_pairs"] < 300 and not second["settings"]
    assert third["settings"]["seed"] == [1, 7] and third["sources"] == {"extra": [None, 4]}
    assert (third["decision"]["against"], third["decision"]["won"]) == (second["id"], False)
    assert re.search(
        rf"{third['id']} +BLEU +{third['bleu']:.2f} +not promoted\n.*extra added.*\n.*its BLEU is",
        command("history", "toy"),
    )
    with pytest.raises(HanyingError, match="Did you mean toy"):
        command("history", "toys")


def test_once_its_scores_are_cached_it_loads_no_heavy_library(toy_store):
    first = hanying("history", "--json", store=toy_store.root).stdout
    again = hanying("history", "--json", store=toy_store.root, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
    assert again.stdout == first and "json" in loaded and not loaded & {"torch", "polars", "numpy"}


def test_the_pages_command_goes_back_and_a_running_server_follows(nights, toy_store, command, serve, page, tmp_path):  # noqa: F811
    client = serve(ServedModels(toy_store, "toy"))
    command("history", "--out", tmp_path / "history.html")
    page.goto((tmp_path / "history.html").as_uri())
    assert page.locator(".model > div > code").all_inner_texts() == nights[1][::-1]
    assert page.locator("#curve circle").count() == 3
    check_for_every_reader(page)
    page.click("#language")
    assert f"{nights[1][1]}" in page.inner_text(".model.rejected") and "未上线" in page.inner_text(".model.rejected")
    command(*shlex.split(page.locator(".command code").first.inner_text())[1:])
    wait_for(lambda: client.get("/health").json()["models"] == {"zh2en": nights[1][0]}, "the rollback", 120)


def test_the_diff_page_shows_significance_pairs_settings_and_marked_sentences(nights, command, page, tmp_path):  # noqa: F811
    first, second, third = nights[1]
    command("diff", second, third, "--out", tmp_path / "diff.html")
    page.goto((tmp_path / "diff.html").as_uri())
    paired = json.loads(command("diff", second, third, "--json"))["scores"]["test"]["paired"]
    row = page.locator("#scores tr", has=page.get_by_role("rowheader", name="test")).inner_text()
    assert f"{paired['candidate_bleu']:.1f}" in row and f"worse p = {paired['p_value']:.3f}" in row
    assert page.locator("#lost tbody tr").count() == 10 and page.locator("#lost del").count() >= 10
    assert MARKUP in page.inner_text("#came") and page.locator("main script, img").count() == 0
    assert re.search(r"seed\s+1\s+7", page.inner_text("#settings"))
    check_for_every_reader(page)

    command("diff", first, second, "--out", tmp_path / "diff.html")
    page.reload()
    assert "no clear difference" in page.inner_text("#scores")
    assert set(page.locator("#went td[lang=zh]").all_inner_texts()) & {zh for zh, _ in toy_pairs(5)}


def test_models_that_were_never_evaluated_are_compared_too_and_data_is_refused(nights, toy_store, command, tmp_path):  # noqa: F811
    shutil.rmtree(toy_store.root / "evaluate")
    command("diff", nights[1][0], nights[1][2], "--out", tmp_path / "diff.html")
    assert 'class="badge worse"' in (tmp_path / "diff.html").read_text("utf-8")
    with pytest.raises(HanyingError, match="is a clean artifact"):
        command("diff", toy_store.versions("clean")[0].id, "toy", "--out", tmp_path / "diff.html")


def test_differences_are_marked_by_word_and_in_chinese_by_character():
    assert marked("I like red books", "I like read books")[1] == [("I like ", False), ("read", True), (" books", False)]
    assert marked("我喜欢书", "我不喜欢书") == (
        [("我", False), ("喜欢书", False)],
        [("我", False), ("不", True), ("喜欢书", False)],
    )


def test_uneven_steps_are_drawn_to_scale_in_the_prefect_ui():
    chart = curve_chart("BLEU", [(0, 0), (900, 9), (1000, 30)])
    values = json.loads(re.search(r"line (\[.*\])", chart)[1])
    assert "0 --> 1000" in chart and values[len(values) // 2] == 5 and values[-1] == 30


def test_every_word_of_every_page_has_its_chinese_and_no_other_is_kept():
    sources = "".join(file.read_text("utf-8") for kind in ("html", "js") for file in HERE.rglob(f"*.{kind}"))
    used = set(re.findall(r'\b(?:t\(|words\(|worded\("[\w-]+", )\s*"([^"]*)"', sources))
    assert used == set(chinese())
    for english, translated in chinese().items():
        assert set(re.findall(r"\{\w+\}", english)) == set(re.findall(r"\{\w+\}", translated))
