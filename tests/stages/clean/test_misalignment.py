import random
import re

import polars as pl
import pytest

from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.stages.clean.alignment import filter as alignment
from hanying.pipeline.stages.download import stage as download_stage
from hanying.pipeline.system.files import digest_path
from support.cleaning import clean_pairs
from support.commands import real_data
from support.corpora import read
from support.toy import toy_pairs, write_corpus

OWN_SETS = {"valid": [("验证句。", "To validate.")], "test": [("测试句。", "To test.")]}
PAIRS = toy_pairs(3000)


def with_noise(pairs, partner=lambda index: index + 1):
    """30% get another pair's English. Returns the pairs, and the lines that are wrong."""
    chance = random.Random(0)
    noisy = [
        (zh, pairs[partner(i) % len(pairs)][1] if chance.random() < 0.3 else en) for i, (zh, en) in enumerate(pairs)
    ]
    return noisy, {line for line, (one, other) in enumerate(zip(pairs, noisy, strict=True), 1) if one != other}


def slipped(pairs, line):
    """The English file has lost this line."""
    english = [en for number, (_, en) in enumerate(pairs, 1) if number != line]
    return list(zip((zh for zh, _ in pairs), english, strict=False))


def rejected_lines(cleaned, source="train"):
    rejected = cleaned.table("rejected").filter(~pl.col("reason").is_in(["duplicate", "leak"]), source=source)
    return set(rejected["line"])


def assert_sorted_out(cleaned, wrong, size):
    rejected = rejected_lines(cleaned)
    assert len(rejected & wrong) >= 0.85 * len(wrong)
    assert len(rejected - wrong) <= 0.02 * (size - len(wrong))


@pytest.mark.parametrize(
    "partner", [lambda i: i + 1, lambda i: i - 1, lambda i: i * 7 + 500], ids=["next", "last", "far"]
)
def test_shifted_pairs_go_and_good_ones_stay(tmp_path, partner):
    noisy, wrong = with_noise(PAIRS, partner)
    cleaned = clean_pairs(tmp_path, noisy, **OWN_SETS)
    assert_sorted_out(cleaned, wrong, len(noisy))
    assert set(cleaned.figures["by_rule"]) == {"misaligned"}


@pytest.mark.parametrize("name", ["tatoeba/split/train.zh", "mixed/train/libreoffice-help.tsv.xz"])
def test_on_real_text(tmp_path, name):
    pairs = read(real_data(name))
    noisy, wrong = with_noise(pairs)
    assert_sorted_out(clean_pairs(tmp_path, noisy, **OWN_SETS), wrong, len(pairs))


def test_a_small_source_of_another_kind_and_a_loose_one_are_not_wiped_out(tmp_path):
    sources = {
        "everyday": read(real_data("tatoeba/split/train.zh"))[:15_000],
        "verses": read(real_data("mixed/train/bible.tsv.xz"), limit=300),
        "loose": read(real_data("mixed/train/wiki-bios.tsv.xz"), limit=1500),
    }
    cleaned = clean_pairs(tmp_path, sources, **OWN_SETS)
    for entry in cleaned.report["by_source"][:3]:
        assert entry["by_rule"].get("misaligned", 0) <= 0.05 * entry["read"], entry


def test_a_slip_is_rejected_whole_and_reported_where_it_starts(tmp_path):
    cleaned = clean_pairs(tmp_path, slipped(PAIRS, 2200), **OWN_SETS)
    [slip] = cleaned.report["slips"]
    assert abs(slip["line"] - 2200) <= 2 and slip["last_line"] >= 2997
    assert f"train slips at about line {slip['line']}" in cleaned.report["warnings"][0]
    assert len(rejected_lines(cleaned) ^ set(range(2200, 3000))) <= 5


@pytest.mark.parametrize("line", [1, 60, 1000])
def test_a_corpus_that_slips_early_is_refused_with_the_line(tmp_path, line):
    pairs = read(real_data("mixed/train/3am.tsv.xz"), limit=3000)
    with pytest.raises(HanyingError, match="Most pairs of this corpus are misaligned") as refusal:
        clean_pairs(tmp_path, slipped(pairs, line), **OWN_SETS)
    assert abs(int(re.search(r"slips at about line (\d+)", str(refusal.value))[1]) - line) <= 10


def test_a_shuffled_corpus_is_refused_with_examples_unless_the_rule_is_off(tmp_path):
    shuffled = [(zh, en) for (zh, _), (_, en) in zip(PAIRS, toy_pairs(3000, seed=1), strict=True)]
    with pytest.raises(HanyingError, match=r"(?s)misaligned.*train, line \d+: '.*clean.skip=\[misaligned\]"):
        clean_pairs(tmp_path, shuffled, **OWN_SETS)
    assert clean_pairs(tmp_path, shuffled, **OWN_SETS, skip=["misaligned"]).figures["train"] == 3000


@pytest.mark.parametrize("size", [60, 1000])
def test_where_no_word_comes_twice_the_pairs_stay_and_the_report_says_so(tmp_path, size):
    chance = random.Random(0)
    terms = [
        (chr(0x4E00 + 2 * n) + chr(0x4E01 + 2 * n), "".join(chance.choices("bcdfghklmnp", k=6))) for n in range(size)
    ]
    figures = clean_pairs(
        tmp_path, terms, **OWN_SETS, normalise={"script": "keep"}, skip=["wrong_language", "mojibake"]
    ).figures
    assert figures["train"] == figures["unjudged"] == size


def test_any_number_of_workers_gives_the_same_result_from_a_bounded_sample(store, tmp_path, monkeypatch):
    monkeypatch.setattr(download_stage, "SHARD_ROWS", 700)
    monkeypatch.setattr(alignment, "SAMPLE_PAIRS", 1200)
    corpus = write_corpus(tmp_path / "a.tsv", slipped(with_noise(PAIRS[:1000])[0] + PAIRS[1000:], 2500))
    configs = (load_config(corpus=[str(corpus)], overrides=[f"workers.count={count}"]) for count in (1, 2))
    one, two = (run_pipeline(config, store, "clean", "clean").stages["clean"].artifact for config in configs)
    assert one.manifest.figures["by_rule"]["misaligned"] > 700
    assert digest_path(one.path / "rejected") == digest_path(two.path / "rejected")
    assert (one.path / "report.json").read_text("utf-8").count('"last_line"') == 1  # though it crosses a shard's end


def test_an_encoder_from_a_folder_judges_what_the_corpus_cannot_teach(tmp_path):
    sentence_transformers = pytest.importorskip("sentence_transformers")
    import torch
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    chance = random.Random(0)
    terms = [(chr(0x4E00 + n), "".join(chance.choices("bcdfghklmnp", k=6))) for n in range(400)]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(word for term in terms for word in term)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    meanings = torch.randn(len(terms), 256, generator=torch.Generator().manual_seed(0)).repeat_interleave(2, dim=0)
    sentence_transformers.SentenceTransformer(modules=[StaticEmbedding(tokenizer, meanings)]).save(
        str(tmp_path / "encoder")
    )
    noisy, wrong = with_noise(terms, lambda index: index * 7 + 100)
    options = {**OWN_SETS, "normalise": {"script": "keep"}, "skip": ["wrong_language"]}
    assert not rejected_lines(clean_pairs(tmp_path, noisy, **options))
    assert_sorted_out(
        clean_pairs(tmp_path, noisy, **options, semantic={"enabled": True, "model": str(tmp_path / "encoder")}),
        wrong,
        400,
    )
