"""The report, written from files whose right reading is known."""

import json
import shutil

import pytest
import sacrebleu

from hanying.pipeline.pages import analysis, charts
from hanying.pipeline.pages.analysis import Row
from hanying.pipeline.pages.report import write_report
from hanying.pipeline.store.curves import read_curves
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.scoring import score
from support.pages import MARKUP, check_for_every_reader

EVIDENCE = {"overlap": 0, "copy_bleu": 0, "loop_rate": 0, "lost_span_rate": 0}
ROWS = [
    Row("一共有1,200个文件。", "There are 1200 files in all.", ["There are 1200 files in all.", "1,200 files."]),
    Row("还剩42天。", "24 days are left.", ["42 days are left.", "42 days to go."]),
    Row("你好，{name}！", "Hello, {nom}!", ["Hello, {name}!", "Hi, {name}!"]),
    Row(MARKUP, MARKUP, ["喵", "汪"]),
]


def test_the_report_shows_the_scores_and_lineage_of_a_run(toy_run, page):
    page.goto((toy_run.path("evaluate") / "report.html").as_uri())
    for name, scores in toy_run.result["scores"].items():
        row = page.locator("#scores tr", has=page.get_by_role("rowheader", name=name, exact=True)).inner_text()
        assert f"{scores['bleu']:.1f}" in row and f"± {scores['bleu_interval']:.1f}" in row
        assert scores["signature"] in page.inner_text("#scores")
    ids = [toy_run.path(stage).name for stage in ("download", "clean", "vocab", "encode", "train")]
    assert page.locator("#lineage summary code").all_inner_texts() == ids
    assert f"Of 1,500 pairs read, {read_json(toy_run.path('clean') / 'report.json')['kept']:,} were kept" in (
        page.inner_text("#cleaning")
    )
    assert page.locator("#training polyline").count() == 3
    for fact in ("at beam 5", "it had taken all its updates", "BLEU with greedy search", "toy.tsv", "Training pairs"):
        assert fact in page.inner_text("main")
    page.click("#language")
    assert "训练因达到设定的更新次数而结束" in page.inner_text("main") and page.title() == "toy 的报告 · Hanying"


def test_several_sets_and_references_with_markup_and_a_deleted_ancestor(toy_store, tmp_path, page):
    (train,), (clean,), (download,) = (toy_store.versions(stage) for stage in ("train", "clean", "download"))
    shutil.rmtree(download.path)
    sets = {"test": ROWS[:1], "test-menus": ROWS}
    (tmp_path / "translations").mkdir()
    scores = {}
    for name, rows in sets.items():
        lines = "".join(json.dumps(vars(row)) + "\n" for row in rows)
        (tmp_path / "translations" / f"{name}.jsonl").write_text(lines, encoding="utf-8")
        references = [[row.references[index] for row in rows] for index in range(2)]
        scores[name] = score([row.translation for row in rows], references, "en") | EVIDENCE
    write_json(tmp_path / "scores.json", scores)

    write_report(tmp_path, train, clean, 5)

    page.goto((tmp_path / "report.html").as_uri())
    menus = page.locator("[data-set=test-menus]")
    assert "50.0% 1 of 2" in menus.locator("[data-survival=numbers]").inner_text()
    assert "0.0% 0 of 1" in menus.locator("[data-survival=placeholders]").inner_text()
    assert "none in this set" in page.inner_text("[data-set=test] [data-survival=placeholders]")
    check_for_every_reader(page)
    best, worst = (
        menus.locator("details", has_text=kind).locator("td").all_inner_texts() for kind in ("Best", "Worst")
    )
    assert best[0] == ROWS[0].source and best[3] == "100.0"
    assert worst[:4] == [MARKUP, MARKUP, "喵\n汪", "0.0"]
    assert "no longer in the store" in page.locator("#lineage summary", has_text=download.id).inner_text()
    assert page.locator("main script, img").count() == 0


@pytest.mark.parametrize(
    ("source", "reference", "translation", "kept", "total"),
    [
        ("３月５日", "March 5", "5 March", 1, 1),  # the reference spells the month out
        ("5万人", "50,000 people", "50,000 people", 0, 0),
        ("涨了3.5%", "up 3.5%", "up 35%", 0, 1),
        ("第7，100号", "Nos. 7, 100", "Nos. 7 and 100", 2, 2),
        ("2比2", "2 to 2", "2 all", 1, 2),
        ("%1$s的{0}", "{0} of %1$s", "nothing", 0, 0),
    ],
)
def test_numbers_count_when_the_reference_keeps_them(source, reference, translation, kept, total):
    survival = analysis.survival([Row(source, translation, [reference])], analysis.numbers_in)
    assert (survival.kept, survival.total) == (kept, total)


def test_bleu_by_length_scores_each_group_alone():
    short = [Row("好。", "It is all very good.", ["It is all very good."])] * 3
    long = [Row("今天的天气很好。", "The weather is fine now.", ["The weather is fine today."])] * 3
    expected = sacrebleu.corpus_bleu([long[0].translation], [long[0].references]).score
    groups = analysis.bleu_by_length(short + long, "zh", "en")
    assert groups == [("2–7", 3, pytest.approx(100)), ("8", 3, pytest.approx(expected))]


def test_a_learning_curve_stays_small_and_leaves_out_what_is_not_a_number(tmp_path):
    rows = [{"step": step, "loss": 9 / step} for step in range(1, 20_000)] + [{"step": 20_000, "loss": None}]
    (tmp_path / "metrics.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    points = charts.thinned(read_curves(tmp_path)["loss"])
    assert 100 < len(points) <= 300 and all(0 < loss < 9 for _, loss in points)
    assert [charts.Axis.label(tick) for tick in charts.Axis.across(step for step, _ in points).ticks][-1] == "20k"
