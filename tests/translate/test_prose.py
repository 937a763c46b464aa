"""What happens around a model. Most tests give it a script, so that they say what it was asked and what it wrote."""

import random
import re
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from hanying import Translator
from hanying.pipeline.text.spans import find_spans
from hanying.pipeline.text.stand_ins import STAND_INS
from hanying.pipeline.translate.model import Output
from support.toy import toy_pairs, write_corpus
from support.versions import run_in_process

ZH, EN = map(list, zip(*toy_pairs(40), strict=True))
# Stand-ins as these tests spell them: words, numbers, years, openings and closings.
SHOWN = "ⓐⓑⓒⓓⓔ①②③④ⓨⓩ⟨⟪⟦⟩⟫⟧"
SHOW, MEAN = str.maketrans(STAND_INS, SHOWN), str.maketrans(SHOWN, STAND_INS)


@pytest.fixture(scope="module")
def scripted(models):
    """A Translator whose model answers from a table or a function, with one output or a list of them."""

    def translator(script, lang="zh2en", stand_ins=True, **options):
        translator = Translator(models("subwords" if lang == "zh2en" else lang), **options)
        model, answer = translator.model, script if callable(script) else script.__getitem__

        def write(sources, search):
            answers = (answer(text.translate(SHOW)) for text in model.source_tokenizer.decode(sources))
            ranked = ([found] if isinstance(found, str) else found[: search.n_best] for found in answers)
            return [[Output(text.translate(MEAN), list(map(ord, text)), -0.1) for text in texts] for texts in ranked]

        model.bundle, model.write = replace(model.bundle, stand_ins=stand_ins), write
        translator.texts.pieces.usual_length = model.room = 200
        return translator

    return translator


@pytest.mark.parametrize(
    ("text", "asked", "answer", "expected"),
    [
        ("他出生于1987年。", "他出生于ⓨ年。", "He was born in ⓨ.", "He was born in 1987."),
        ("他在2021年3月5日涨了5%。", "他在ⓨ涨了①。", "He rose ①% in ⓨ.", "He rose 5% on March 5, 2021."),
        ("票房达到70亿元。", "票房达到①元。", "It took ① yuan.", "It took 7 billion yuan."),
        ("请点击{1>保存<1}吧。", "请点击⟨保存⟩吧。", "Click⟨ Save⟩ now.", "Click {1>Save<1} now."),
        ("把%L1移到%L2。", "把ⓐ移到ⓑ。", "To ⓑ move ⓐ.", "To %L2 move %L1."),
        ("有三万人和1亿5000万元。", "有①人和②元。", "It has ② yuan, ① men.", "It has 150 million yuan, 30,000 men."),
        ("有3至5万人。", "有①至②人。", "There are ① to ② men.", "There are 30,000 to 50,000 men."),
        ("他是第２１名。", "他是第①名。", "He came ①th.", "He came 21st."),
        ("他有3本书。", "他有3本书。", "He has three books.", "He has three books."),
        ("订单 A-12345 到了。", "订单 ⓐ 到了。", "Orderⓐ came.", "Order A-12345 came."),
        ("把{a}移到`b c`。", "把ⓐ移到ⓑ。", "To ⓑ move ⓐ.", "To `b c` move {a}."),
        ("请点击<b>保存</b>吧。", "请点击⟨保存⟩吧。", "Click⟨ Save⟩ now.", "Click <b>Save</b> now."),
        ("&lt;无&gt;有三百五十个", "ⓐ无ⓑ有①个", "ⓐNoneⓑ has ①", "&lt;None&gt; has 350"),
        ("-a\t\t\x1b[1m你好。\x1b[0m", "你好。", "Hello.", "-a\t\t\x1b[1mHello.\x1b[0m"),
        (f"校验和是{'5f' * 40}。", "校验和是ⓐ。", "The sum is ⓐ.", f"The sum is {'5f' * 40}."),
        ("看[这里](a.md)吧。", "看⟨这里⟩吧。", "See⟨ here⟩.", "See [here](a.md)."),
        ("  1、<i>你好。</i>😀", "你好。", "Hello.", "  1. <i>Hello.</i> 😀"),
        ("另存为(&A)...", "另存为", "Save as.", "Save &as..."),
    ],
)
def test_chinese_items_go_round_the_model(scripted, text, asked, answer, expected):
    assert scripted({asked: answer}).assess([text]) == [(expected, "model", 0.905, [])]


@pytest.mark.parametrize(
    ("text", "asked", "answer", "expected"),
    [
        ("It took 1.5 million or two billion.", "It took ① or ②.", "花了①或②。", "花了150万或20亿。"),
        ("We sell on 5 May 2021.", "We sell on ⓨ.", "我们在ⓨ年卖。", "我们在2021年5月5日卖。"),
        ("See http://a.b/c now.", "See ⓐ now.", "现在看ⓐ吧。", "现在看 http://a.b/c 吧。"),
        ("Use os.path or --force.", "Use ⓐ or ⓑ.", "用ⓐ或ⓑ。", "用os.path或--force。"),
        ("Buy <b>red books</b> now.", "Buy⟨ red books⟩ now.", "买⟨红书⟩吧。", "买<b>红书</b>吧。"),
        ("WE LIKE RED BOOKS.", "We like red books.", "我们喜欢红书。", "我们喜欢红书。"),
        ("## We Like Red Books", "We like red books", "我们喜欢红书。", "## 我们喜欢红书"),
        ("- [x] you and i like books.", "You and I like books.", "我们喜欢书。", "- [x] 我们喜欢书。"),
        ("Sell &books...", "Sell books", "卖书", "卖书(&B)..."),
        ("We like 书 a lot.", "We like ⓐ a lot.", "我们很喜欢ⓐ。", "我们很喜欢书。"),
    ],
)
def test_english_items_and_case_go_round_the_model(scripted, text, asked, answer, expected):
    assert scripted({asked: answer}, "en2zh").assess([text]) == [(expected, "model", 0.905, [])]


@pytest.mark.parametrize(
    ("text", "answer", "expected", "flags"),
    [
        ("他生于1987年。", "He was born in 1998.", "He was born in 1987.", ["number"]),
        ("他有3本书。", "He has 5 books.", "He has 3 books.", ["number"]),
        ("请打开{a}。", "Please open.", "Please open {a}.", ["span"]),
        ("请打开{a}。", "Open ⓐ and ⓐ.", "Open {a} and.", ["span"]),
        ("请打开{a}。", "Open %s <b>.", "Open {a}.", ["span"]),
        ("把%s放进%d。", "In ⓑ put ⓐ.", "In %s put %d.", ["span"]),
        ("请<b>点<i>击</i>它</b>吧。", "Do⟨ click⟪ it⟩ now⟫.", "Do <b>click <i>it</i> now</b>.", ["span"]),
        ("你好。", "Hello hhhhhhhhhhhh", "Hello h", ["loop"]),
        ("你好。", "Go on, go on, go on, go on, go on, go.", "Go on, go.", ["loop"]),
        ("不，不，不，不，不。", "No, no, no, no, no.", "No, no, no, no, no.", []),
        ("这句话有很多很长的内容而模型什么也没有写出来。", "It.", "It.", ["length"]),
    ],
)
def test_what_a_model_gets_wrong_is_put_right_and_flagged(scripted, text, answer, expected, flags):
    ((written, _, confidence, found),) = scripted(lambda _: answer).assess([text])
    assert (written, found) == (expected, flags)
    assert confidence == pytest.approx(0.905 / 2 ** len(flags), abs=0.001)


def test_a_model_that_writes_only_inventions_leaves_no_line_empty(scripted):
    results = scripted({"你好。": "ⓐ", "再见。": ["{x}", "Bye ⓐ."]}).assess(["你好。", "再见。"])
    assert [(result.text, result.flags) for result in results] == [("你好。", ["length", "span"]), ("Bye.", ["span"])]


def test_a_fault_gets_a_wider_search_a_stand_in_and_then_halves(scripted):
    script = {
        "打开ⓐ。": ["Open.", "Open it.", "Open ⓐ."],
        "我用Kubernetes。": "I use Cuba.",
        "我用ⓐ。": "I use ⓐ.",
        "打开ⓐ，关闭ⓑ。": "Open ⓐ.",
        "关闭ⓐ。": "Sell ⓐ.",
    }
    results = scripted(script).assess(["打开{a}。", "我用Kubernetes。", "打开{a}，关闭{b}。"])
    assert [result.text for result in results] == ["Open {a}.", "I use Kubernetes.", "Open {a}, sell {b}."]
    assert not any(result.flags for result in results)


SPANS = ["%s", "%(n)d", "{name}", "`a b`", "http://a.b/c?d=1", "a@b.org", "/usr/bin", "😀", "<br/>", "<x1/>"]
PROSE = {
    "zh2en": ["我", "书", "，", "。", "“", "”", "3", "1987", "70亿"],
    "en2zh": ["We", "like", ",", ".", '"', "3", "250"],
}


def marked_up(words):
    return st.recursive(
        st.sampled_from(words + SPANS),
        lambda inner: st.tuples(st.sampled_from(["", "b", "i", "g1"]), st.lists(inner, min_size=1, max_size=5)).map(
            lambda drawn: f"<{drawn[0]}>{' '.join(drawn[1])}</{drawn[0]}>" if drawn[0] else " ".join(drawn[1])
        ),
        max_leaves=25,
    )


def spans_in(text):
    spans = Counter(text[start:end] for kind, start, end in find_spans(text) if kind != "emoji")
    return spans, text.count("😀")


def assert_spans_survive(text, written):
    assert spans_in(written) == spans_in(text), written
    etree.fromstring(f"<a>{''.join(re.findall('<[^<>]*>', written))}</a>")
    for number in ("1987", "250"):
        assert written.count(number) >= text.count(number)


@pytest.mark.parametrize("stand_ins", [True, False])
@pytest.mark.parametrize("lang", PROSE)
def test_whatever_a_model_writes_each_span_comes_once_and_tags_nest(scripted, lang, stand_ins):
    words = [*SHOWN, *SHOWN, "a ", " b", "书", ".", " ", "12", "%s", "<b>", "{", "}", "`", "<", ">", "Tom", "汤姆"]

    def babble(source):
        draw = random.Random(source)
        return "x " + "".join(draw.choices(words, k=draw.randrange(12)))

    translator = scripted(babble, lang, stand_ins)

    @given(marked_up(PROSE[lang]))
    def check(text):
        assert_spans_survive(text, translator.translate(text))

    check()


@pytest.mark.parametrize("engine", ["pytorch", "onnx", "ctranslate2"])
def test_a_model_that_knows_no_stand_ins_keeps_spans_on_every_engine(models, engine):
    texts = [f"我喜欢<b>红色的 {span} </b>书，在1987年。" for span in SPANS]
    for text, written in zip(texts, Translator(models("subwords", engine)).translate_batch(texts), strict=True):
        assert_spans_survive(text, written)


def test_training_teaches_stand_ins_from_a_corpus_without_any(store, toy_corpus):
    stages = run_in_process(store, toy_corpus, "vocab.kind=jieba", "train.max_steps=900", until="train").stages
    texts = ["我喜欢红色的{thing}。", "他们今天卖<b>汽车</b>。", "孩子们需要新`a b`。"]
    results = Translator(stages["train"].artifact.path / "model").assess(texts)
    patterns = [r"I like \w+ {thing}\.", r"They sell .*<b>cars</b> today\.", r"Children need \w+ `a b`\."]
    assert all(map(re.fullmatch, patterns, (result.text for result in results))), results
    assert not any(result.flags for result in results)


def test_each_sentence_of_a_quotation_is_translated(models):
    one, two, three = EN[:3]
    translator = Translator(models())
    assert translator.translate(f"“{''.join(ZH[:3])}”") == f'"{one} {two} {three}"'
    assert translator.translate(f"【{ZH[0]}】{ZH[1]}<br>{ZH[2]}") == f"[{one}] {two}<br>{three}"
    assert translator.translate(f"{ZH[0][:-1]}：「{ZH[1]}{ZH[2]}」") == f'{one[:-1]}, "{two} {three}"'
    assert Translator(models("en2zh")).translate(f'"{one} {two} {three}"'.lower()) == f"“{''.join(ZH[:3])}”"


def test_run_on_clauses_are_cut_by_the_lengths_that_the_model_trained_on(toy_run):
    translator = Translator(toy_run.path("train") / "model")
    clauses = [text.removesuffix(".").lower() for text in translator.translate_batch(ZH[:20])]
    assert translator.translate("，".join(text[:-1] for text in ZH[:20]) + "。").lower() == ", ".join(clauses) + "."


@pytest.mark.parametrize(
    ("lang", "line"),
    [
        *(("zh2en", line) for line in ["http://a.b/中文", "Already  English.", " a@b.org", "`你好`", "1. %s: %d"]),
        *(("en2zh", line) for line in ["已经是中文，有 PDF。", "x = f(1)", "git commit -m a", "a_b.txt", "import os"]),
    ],
)
def test_a_line_with_nothing_in_the_source_language_is_copied(scripted, lang, line):
    assert scripted({}, lang).assess([line]) == [(line, "copied", 1, [])]


def test_the_branches_of_an_icu_message_are_translated(scripted):
    script = {"有ⓐ。": "There are ⓐ.", "ⓐ本书": "ⓐ books", "没有书": "no books"}
    message = "{{n, plural, =0 {{{}}} other {{#{}}}}}"
    assert scripted(script).translate(f"有{message.format('没有书', '本书')}。") == (
        f"There are {message.format('no books', ' books')}."
    )


def test_an_icu_message_inside_another_keeps_its_keywords(scripted):
    message = "{g, select, male {{n, plural, one {#} other {#BOOKS}}} other {NONE}}"
    source = message.replace("BOOKS", "本书").replace("NONE", "没有书")
    written = scripted({"ⓐ本书": "ⓐ books", "没有书": "no books"}).translate(source)
    assert written == message.replace("BOOKS", " books").replace("NONE", "no books")


def test_the_longest_term_wins_and_is_placed_by_the_model(scripted, tmp_path):
    terms = [("红色", "crimson"), ("红色的书", "old atlas"), ("色的", "hue"), ("5G网络", "5G grid")]
    glossary = write_corpus(tmp_path / "terms.tsv", terms)
    translator = scripted({"ⓐ是一本ⓑ。": "ⓐ is a ⓑ.", "ⓐ在ⓑ里。": "ⓐ is in ⓑ."}, glossary=glossary)
    assert translator.translate("紅色是一本红色的书。") == "Crimson is an old atlas."
    assert translator.translate("5g网络在`红色`里。") == "5G grid is in `红色`."
    assert translator.assess(["红色"]) == [("crimson", "memory", 1, [])]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        *((text, True) for text in ["Pull Requests", "pull-request", "POLICIES", "indices", "children", "IT", "boxes"]),
        *((text, False) for text in ["it", "policyholder", "pull the request", "`box`", "can't"]),
    ],
)
def test_english_terms_match_in_any_case_and_number(scripted, text, found):
    glossary = dict.fromkeys(["pull request", "Policy", "index", "child", "IT", "box", "can"], "术语")
    translator = scripted(lambda asked: "我们喜欢" + "ⓐ" * ("ⓐ" in asked), "en2zh", glossary=glossary)
    assert ("术语" in translator.translate(f"We like {text}.")) == found


def test_an_exact_match_in_the_memory_is_used_as_it_is(scripted, tmp_path):
    memory = write_corpus(
        tmp_path / "memory.tsv", [("你好。", "Old."), ("你好。", "Hi ,  there"), ("删除%d项", "%d gone")]
    )
    results = scripted({"再见。": "Bye."}, memory=memory).assess(["你好。", "- 删除%d项", "再见。你好。"])
    assert [result[:2] for result in results] == [
        ("Hi ,  there", "memory"),
        ("- %d gone", "memory"),
        ("Bye. Hi ,  there", "model"),
    ]


def test_a_memory_entry_with_other_tags_is_not_used(scripted):
    translator = scripted({"点⟨这里⟩。": "Click ⟨here⟩."}, memory={"点<g1>这里</g1>。": "Press <g2>this</g2>."})
    assert translator.translate("点<g1>这里</g1>。") == "Click <g1>here</g1>."
