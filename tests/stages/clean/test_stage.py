import random

import polars as pl
import pytest
from opencc import OpenCC

from hanying.pipeline.config.clean import NormaliseConfig
from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.stages.clean import split, stage
from hanying.pipeline.stages.clean.overlap import seen_in_training
from hanying.pipeline.stages.download import stage as download_stage
from hanying.pipeline.system.files import digest_path, read_json
from support.cleaning import Cleaned, clean_pairs
from support.corpora import save
from support.toy import toy_pairs

VALID = [("验证句。", "To validate.")]
TEST = [("你好。", "Hello.")]


def in_traditional(pairs):
    convert = OpenCC("s2tw").convert
    return [(convert(zh), en) for zh, en in pairs]


def test_every_pair_read_is_kept_or_rejected_with_its_place(tmp_path):
    pairs = toy_pairs(400)
    ragged = pl.DataFrame({"zh": ["好", None], "en": [None, "x"], "problem": [None, "3 fields, not 2"]})
    cleaned = clean_pairs(tmp_path, {"a": pairs[:300], "b": pairs[290:], "c": ragged}, test=TEST)
    report = cleaned.report
    on_disk = {part: len(cleaned.table(part)) for part in ("train", "valid", "test")}
    assert report["splits"] == on_disk
    assert (report["read"], report["kept"], report["rejected"]) == (413, sum(on_disk.values()), 12)
    assert report["by_rule"] == {"duplicate": 10, "empty": 1, "malformed": 1}
    by_source = [(one["name"], one["read"], one["kept"], one["rejected"]) for one in report["by_source"]]
    assert by_source == [("a", 300, 300, 0), ("b", 110, 100, 10), ("c", 2, 0, 2), ("test", 1, 1, 0)]
    places = cleaned.table("rejected").select("source", "line", "reason").rows()
    assert places == [*(("b", line, "duplicate") for line in range(1, 11)), ("c", 1, "empty"), ("c", 2, "malformed")]
    assert report["examples"]["malformed"][0]["problem"] == "3 fields, not 2"
    for histogram in report["lengths"].values():
        assert sum(histogram["counts"]) == on_disk["train"] + on_disk["valid"]
        assert len(histogram["edges"]) == len(histogram["counts"]) + 1
    assert not (cleaned.path / "scratch").exists()


def test_a_pair_keeps_its_source_file_and_line_through_clean_and_its_source_through_encode(
    store, tmp_path, monkeypatch
):
    monkeypatch.setattr(download_stage, "SHARD_ROWS", 70)  # so that files and shards cut across each other
    pairs = toy_pairs(400)
    files = {"tm/a.tsv": pairs[:100], "tm/old/b.tsv": [*pairs[100:250], ("好", "好")], "c.tsv": pairs[250:]}
    save(tmp_path, {name: "".join(f"{zh}\t{en}\n" for zh, en in rows) for name, rows in files.items()})
    places = {
        pair: ("c", name, line) if name == "c.tsv" else ("tm", name.removeprefix("tm/"), line)
        for name, rows in files.items()
        for line, pair in enumerate(rows, 1)
    }
    stages = run_pipeline(load_config(corpus=[str(tmp_path / "tm"), str(tmp_path / "c.tsv")]), store, "encode").stages
    cleaned, encoded = Cleaned(stages["clean"].artifact.path, {}), stages["encode"].artifact
    for part in ("train", "valid", "test"):
        assert cleaned.table(f"origins/{part}").rows() == [places[pair] for pair in cleaned.pairs(part)]
    assert cleaned.table("rejected").select("source", "file", "line").rows() == [("tm", "old/b.tsv", 151)]
    runs = zip(encoded.manifest.figures["sources"], read_json(encoded.path / "sources.json"), strict=True)
    names = [name for name, run in runs for _ in range(run["pairs"])]
    assert names == [places[pair][0] for pair in cleaned.pairs("train")]


def test_the_two_scripts_make_one_pair_and_other_translations_stay(tmp_path):
    pairs = [("我愛學習", "I love study"), ("我爱学习", "I love study"), ("我爱学习", "I love to learn")]
    assert clean_pairs(tmp_path, pairs, VALID, TEST).pairs("train") == pairs[1:]


def test_duplicates_are_found_across_parts_of_the_hash_table(tmp_path, monkeypatch):
    monkeypatch.setattr(split, "PAIRS_PER_HASH_TABLE", 30)
    assert clean_pairs(tmp_path, toy_pairs(100) + toy_pairs(150), VALID, TEST).pairs("train") == toy_pairs(150)


def test_a_nearly_all_traditional_corpus_stays_so(tmp_path, caplog):
    pairs = in_traditional(toy_pairs(100))
    cleaned = clean_pairs(tmp_path, [*pairs, ("我爱学习", "I love study")], in_traditional(VALID), [("谢谢", "Thanks")])
    assert cleaned.pairs("train") == [*pairs, ("我愛學習", "I love study")]
    assert NormaliseConfig(**read_json(cleaned.path / "normalisation.json")).script == "traditional"
    assert "test set test is in simplified characters, and the model's are traditional" in caplog.text
    assert "validation set" not in caplog.text
    assert clean_pairs(tmp_path, pairs[:60] + toy_pairs(100)[60:]).figures["script"] == "simplified"


def test_a_match_on_either_side_is_a_leak(tmp_path):
    leaks = [("你好！", "Hi."), ("您好。", "hello!"), ("驗 證 句", "Check."), ("喂。", "Howdy")]
    test = pl.DataFrame({"zh": ["你好。", ""], "en": ["Hello.", "..."], "en.2": ["Howdy!", None]})
    cleaned = clean_pairs(tmp_path, toy_pairs(10) + leaks, VALID, test)
    assert cleaned.pairs("train") == toy_pairs(10)
    assert cleaned.figures["by_rule"] == {"leak": 4}


def test_a_sentence_leaks_inside_a_longer_line_and_in_other_spellings_but_a_common_phrase_does_not(tmp_path):
    test = [
        ("我们明天上午在火车站见面。", "We meet at the station tomorrow morning."),
        ("他在咖啡馆。", "He is at the café."),
        *TEST,
    ]
    leaks = [
        ("好的。我们明天上午在火车站见面。别迟到。", "Fine, see you there. Do not be late."),
        ("那就这么定了，明早车站见。", "So we meet at the station tomorrow morning, then."),
        ("别找了，他在咖啡馆。", "Stop looking, he is at the café."),
        ("他去喝咖啡了。", "He is at the cafe."),
        ("1. 你好。", "1. Hi there."),
    ]
    good = [("你好，世界。", "Hello, world."), ("他在咖啡馆工作。", "He works in a coffee shop.")]
    cleaned = clean_pairs(tmp_path, leaks + good, VALID, test)
    assert (cleaned.pairs("train"), cleaned.figures["by_rule"]) == (good, {"leak": 5})
    careless = clean_pairs(tmp_path, leaks[:1] + good, VALID, test, leaks="equal")
    assert seen_in_training(pl.DataFrame(test, ["zh", "en"], orient="row"), [careless.artifact]).to_list() == [
        True,
        False,
        False,
    ]


def test_one_file_as_both_sets_gets_a_warning(tmp_path):
    assert "in the validation set too" in clean_pairs(tmp_path, toy_pairs(60), TEST, TEST).report["warnings"][0]


def test_swapped_rows_are_swapped_back_and_every_change_is_counted_by_source_and_step(tmp_path):
    pairs = toy_pairs(60)
    sources = {
        "a": pairs[:20] + [(en, zh) for zh, en in pairs[20:40]],
        "b": [*pairs[40:], ("你好嗎?", "How  are you?")],
    }
    cleaned = clean_pairs(tmp_path, sources, VALID, TEST)
    assert cleaned.pairs("train") == [*pairs, ("你好吗？", "How are you?")]
    a, b, *_ = cleaned.report["by_source"]
    assert (a["changed"], a["by_step"]) == (20, {"swapped": 20})
    assert (b["changed"], b["by_step"]) == (1, {"whitespace": 1, "punctuation": 1, "script": 1})
    [shown] = cleaned.report["changes"]["script"]
    assert (shown["source"], shown["line"], shown["zh"], shown["zh_after"]) == ("b", 21, "你好嗎?", "你好吗？")


def test_a_space_is_a_pause_in_subtitles_and_parts_words_in_a_segmented_file(tmp_path):
    segmented = [(f"{zh[:2]} {zh[2:5]} {zh[5:8]} {zh[8:]}".strip(), en) for zh, en in toy_pairs(30)]
    sources = {
        "words": [*segmented, ("我 喜欢", "I like it")],
        "film": [*toy_pairs(60)[30:], ("别 走吧", "Don't, let's go")],
    }
    assert {"我喜欢", "别 走吧"} <= set(clean_pairs(tmp_path, sources, VALID, TEST).table("train")["zh"])


def test_supplied_sets_are_never_filtered_or_rewritten(tmp_path):
    odd = [(" 我 愛你?", "I &amp; you"), (" 我 愛你?", "I &amp; you"), ("<b>x</b>", "<b>x</b>"), (None, "Alone")]
    further = pl.DataFrame({"zh": ["甲"], "en": ["A"], "en.2": ["First"]})
    cleaned = clean_pairs(tmp_path, toy_pairs(60), {"v": odd, "w": further}, {"../新闻 1": odd, "新闻/1": further})
    whole = [*odd[:3], ("", "Alone")]
    assert cleaned.table("valid").rows() == [*((zh, en, en) for zh, en in whole), ("甲", "A", "First")]
    first, second = sorted((cleaned.path / "test").iterdir())
    assert (first.name, pl.read_parquet(first).rows()) == ("000.新闻-1.parquet", whole)
    assert pl.read_parquet(second).equals(further)
    assert cleaned.pairs("train") == toy_pairs(60)


def with_alternatives(count):
    """Pairs of which many share a Chinese side, and many an English side."""
    pairs = toy_pairs(count)
    pairs += [(zh, f"Well, {en}") for zh, en in pairs[::3]] + [(f"嗯，{zh}", en) for zh, en in pairs[::2]]
    random.Random(0).shuffle(pairs)
    return pairs


def test_as_a_corpus_grows_no_sentence_changes_to_another_held_out_role(tmp_path):
    corpus = with_alternatives(2000)
    earlier = {"train": set(), "valid": set(), "test": set()}
    for size in (50, 80, 150, 400, 1000, 2000, len(corpus)):
        cleaned = clean_pairs(tmp_path, corpus[:size], hold_out={"max_pairs": 30})
        now = {part: cleaned.table(part) for part in earlier}
        for one, other in (("valid", "train"), ("test", "train"), ("valid", "test"), ("test", "valid")):
            assert not set(now[one]["zh"]) & (earlier[other] | set(now[other]["zh"]))
            assert not set(now[one]["en"]) & set(now[other]["en"])
        for part, sentences in earlier.items():
            sentences.update(now[part]["zh"])
    assert len(now["test"]) == now["test"]["zh"].n_unique() == 30


def test_held_out_sets_follow_the_fraction_and_not_the_order(tmp_path):
    forwards, backwards = (clean_pairs(tmp_path, with_alternatives(2000)[::step]) for step in (1, -1))
    for part in ("valid", "test"):
        assert 90 < forwards.figures[part] < 150  # 4% of 3,000 distinct sentences
        assert set(forwards.pairs(part)) == set(backwards.pairs(part))


@pytest.mark.parametrize("seed", range(5))
def test_fifty_pairs_are_enough(tmp_path, seed):
    figures = clean_pairs(tmp_path, toy_pairs(50, seed)).figures
    assert min(figures["valid"], figures["test"]) >= 1
    assert figures["train"] >= 35


def test_too_small_a_corpus_is_told_so(tmp_path):
    with pytest.raises(HanyingError, match=r"2 usable pairs, the corpus is too small.*--valid and --test"):
        clean_pairs(tmp_path, toy_pairs(2))


def test_training_bytes_depend_only_on_the_kept_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "PAIRS_PER_FILE", 200)
    pairs = toy_pairs(700)
    whole = clean_pairs(tmp_path, pairs, workers=1)
    pieces = clean_pairs(tmp_path, {"x": [("junk", "junk"), *pairs[:33]], "y": pairs[20:450], "z": pairs[450:]})
    assert len(list((whole.path / "train").iterdir())) == 4
    for part in ("train", "valid", "test"):
        assert digest_path(whole.path / part) == digest_path(pieces.path / part)


def test_losing_most_of_a_source_names_the_rule_with_examples(tmp_path, caplog):
    tagged = [(f"<b>{zh}</b>", en) for zh, en in toy_pairs(30)]
    cleaned = clean_pairs(tmp_path, {"good": toy_pairs(100), "web": tagged})
    (warning,) = cleaned.report["warnings"]
    assert warning in caplog.text
    for part in ("30 of the 30 pairs of web", "markup: 30", f"web, line 1: '{tagged[0][0]}'", "clean.skip=[markup]"):
        assert part in warning


def test_losing_everything_is_an_error_that_names_the_rule(tmp_path):
    with pytest.raises(HanyingError, match=r"(?s)wrong_script: 60.*line 1.*Nothing is left"):
        clean_pairs(tmp_path, [(en, en[::-1]) for _, en in toy_pairs(60)])
    with pytest.raises(HanyingError, match=r"(?s)leak: 60.*not part of the corpus.*Nothing is left"):
        clean_pairs(tmp_path, toy_pairs(60), test=toy_pairs(60))


def test_seen_in_training_takes_raw_pairs(tmp_path):
    cleaned = clean_pairs(tmp_path, [("我爱学习。", "I love study."), ("再见", "Bye")], VALID, TEST)
    pairs = pl.DataFrame({"zh": ["我 愛 學習!", "拜拜", "你好。", None], "en": ["No.", "BYE!", "Hello.", ""]})
    assert seen_in_training(pairs, [cleaned.artifact]).to_list() == [True, True, False, False]
