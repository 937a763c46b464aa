import tempfile
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hanying.model.shape import EOS, PAD, SOS, UNK
from hanying.pipeline.config.load import load_config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.stages.encode.corpus import Sentences
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.text.stand_ins import CLOSINGS, NUMBERS, OPENINGS, STAND_IN, STAND_INS, WORDS
from hanying.pipeline.text.tokenizers import load_tokenizer
from hanying.pipeline.text.tokenizers.jieba_cutter import Cutter
from hanying.pipeline.text.tokenizers.words import Segmenter
from support.commands import hanying
from support.toy import toy_pairs, write_corpus


@pytest.fixture
def build(store, toy_corpus):
    def build(*settings, until="vocab", corpus=toy_corpus):
        config = load_config(corpus=[str(corpus)], overrides=settings)
        return run_pipeline(config, store, until=until).stages[until].artifact

    return build


@pytest.mark.parametrize("settings", [(), ("vocab.joint=true",), ("vocab.algorithm=unigram",)])
def test_subwords_round_trip_punctuation_and_unseen_characters(build, settings):
    tokenizer = load_tokenizer(build(*settings).path, "zh")
    texts = ["今天下雨了，你想在家看书吗？", "你好𠮷🙂", "已删除 %d 个文件……", "<s>"]
    encoded = tokenizer.encode(texts)
    assert tokenizer.decode(encoded) == texts
    assert min(map(min, encoded)) > UNK
    assert tokenizer.pieces()[:4] == ["<pad>", "<s>", "</s>", "<unk>"]
    assert tokenizer.labels(encoded[1])[-1] == "🙂"


def test_byte_pieces_never_make_a_second_line(build):
    tokenizer = load_tokenizer(build().path, "en")
    assert tokenizer.decode(tokenizer.encode(["I\nlike\u2028hats"])) == ["I like hats"]


def test_too_large_a_size_shrinks_and_too_small_a_one_states_the_minimum(build):
    assert build("vocab.size=8000").manifest.figures["sizes"]["en"] < 1000
    with pytest.raises(HanyingError, match="at least") as raised:
        build("vocab.size=10")
    assert build(f"vocab.size={raised.value.minimum}").manifest.figures["sizes"]["zh"] == raised.value.minimum


@pytest.mark.parametrize(
    ("language", "text", "tokens"),
    [
        ("zh", "新款iPhone。", ["新款", "iPhone", "。"]),
        ("zh", "价格是1,000.5元", ["价格", "是", "1,000.5", "元"]),
        ("zh", "喜欢New York的地图", ["喜欢", "New", "York", "的", "地图"]),
        ("en", "I don't know (yet), Tom.", ["I", "don", "'t", "know", "(", "yet", ")", ",", "Tom", "."]),
    ],
)
def test_latin_words_numbers_and_punctuation_stay_whole(language, text, tokens):
    assert Segmenter(language).split(text) == tokens
    assert Segmenter(language).join(tokens) == text


@given(
    st.sampled_from(["zh", "en"]),
    st.lists(st.sampled_from([*"我用的地图。，？ '\".-%$()3", " ", "New", "York", "'s", "U.S.", "é"]), max_size=12),
)
def test_words_are_joined_back_as_they_were_written(language, parts):
    segmenter, text = Segmenter(language, terms=["New York", "地图"]), " ".join("".join(parts).split())
    assert segmenter.join(segmenter.split(text)) == text


def test_word_lists_hold_the_most_frequent_words_and_the_users_terms(build, tmp_path):
    dictionary = tmp_path / "词典.txt"
    dictionary.write_bytes("红色的书 10 n\r\n\r\n孩子们\r\n".encode("utf-8-sig"))
    tokenizer = load_tokenizer(build("vocab.kind=jieba", f"vocab.user_dictionary={dictionary}").path, "zh")
    assert [tokenizer.pieces()[index] for index in (PAD, SOS, EOS, UNK)] == ["<pad>", "<s>", "</s>", "<unk>"]
    assert tokenizer.labels(tokenizer.encode(["孩子们喜欢红色的书和龙"])[0])[:4] == [
        "孩子们",
        "喜欢",
        "红色的书",
        "<unk>",
    ]
    assert load_tokenizer(build("vocab.kind=jieba", "vocab.size=1").path, "en").pieces()[4:] == [*STAND_INS, "."]
    assert load_tokenizer(build("vocab.kind=jieba", "vocab.min_count=1000").path, "en").pieces()[4:] == [
        *STAND_INS,
        ".",
    ]


def test_jieba_leaves_no_cache_and_makes_no_noise(store, toy_corpus):
    with tempfile.TemporaryDirectory() as temp:
        arguments = ["--corpus", toy_corpus, "--set", "vocab.kind=jieba", "--until", "vocab", "--no-prefect"]
        done = hanying("run", *arguments, store=store.root, env={"TMPDIR": temp})
        assert not list(Path(temp).iterdir())
    assert "prefix dict" not in done.stderr.lower()


def test_long_pairs_are_left_out_and_counted_never_cut(build, tmp_path):
    long = (
        "我喜欢红色的书，你需要绿色的汽车，他们想要白色的杯子。",
        "I like red books, you need green cars, they want white cups.",
    )
    corpus = write_corpus(tmp_path / "long.tsv", [*toy_pairs(400), long])
    encoded = build("encode.max_length=12", until="encode", corpus=corpus)
    assert encoded.manifest.figures["too_long"] == 1
    pairs = Pairs.open(encoded.path, "train", "zh2en")
    tokenizer = load_tokenizer(build(corpus=corpus).path, "en")
    assert set(tokenizer.decode([pairs.target[i] for i in range(len(pairs))])) <= {en for _, en in toy_pairs(400)}
    assert (pairs.batch().labels == EOS).sum() == len(pairs)


@pytest.mark.parametrize("settings", [(), ("vocab.joint=true",), ("vocab.algorithm=unigram",), ("vocab.kind=jieba",)])
def test_the_stage_stores_the_ids_that_translation_would_give(build, tmp_path, settings):
    odd = [("我喜欢 New York 的帽子。", "I like New York's hats 🙂, naïve as it is."), ("他们卖鞋！", "Shoes!")]
    corpus = write_corpus(tmp_path / "odd.tsv", [*toy_pairs(300), *odd])
    clean, vocab, encoded = (build(*settings, until=stage, corpus=corpus) for stage in ("clean", "vocab", "encode"))
    for split in ("train", "valid"):
        texts = pl.read_parquet(clean.path / split)
        for language in ("zh", "en"):
            stored = Sentences.open(encoded.path, split, language)
            expected = load_tokenizer(vocab.path, language).encode(texts[language].to_list())
            assert [stored[index] for index in range(len(stored))] == expected


@pytest.mark.parametrize("settings", [(), ("vocab.kind=jieba",)])
def test_what_both_sides_have_becomes_a_stand_in_in_most_pairs(build, tmp_path, settings):
    pairs = [
        (f"{zh[:-1]}<b>共{n}万</b>和%s。", f"{en[:-1]} %s <b>all {n}0000</b>.")
        for n, (zh, en) in enumerate(toy_pairs(300), 1)
    ]
    corpus = write_corpus(tmp_path / "items.tsv", pairs)
    vocab, encoded = (build(*settings, until=stage, corpus=corpus) for stage in ("vocab", "encode"))
    found = []
    for language in ("zh", "en"):
        stored = Sentences.open(encoded.path, "train", language)
        texts = load_tokenizer(vocab.path, language).decode([stored[index] for index in range(len(stored))])
        found.append(["".join(STAND_IN.findall(text)) for text in texts])
    tagged = OPENINGS[0] + NUMBERS[0] + CLOSINGS[0]
    counts = Counter(zip(*found, strict=True))
    assert counts.keys() == {(tagged + WORDS[0], WORDS[0] + tagged), ("", "")}
    assert counts["", ""] / counts.total() == pytest.approx(0.2, abs=0.01)


def test_indexing_on_demand_cuts_as_jiebas_whole_dictionary_does():
    cutter = Cutter()
    whole = type(cutter.tokenizer)()
    with whole.get_dict_file() as file:
        whole.FREQ, whole.total = whole.gen_pfdict(file)
    whole.initialized = True
    for text in ("南京市长江大桥", "他来到了网易杭研大厦", "结婚的和尚未结婚的", "𠮷野家"):
        assert list(cutter.cut(text)) == list(whole.cut(text))
    assert len(cutter.tokenizer.FREQ) < len(whole.FREQ) / 10
    cutter.cut("".join(cutter.unindexed))
    assert (cutter.tokenizer.FREQ, cutter.tokenizer.total) == (whole.FREQ, whole.total)
