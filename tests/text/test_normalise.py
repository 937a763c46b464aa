import subprocess
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xxhash import xxh3_64_intdigest

from hanying.pipeline.config.clean import NormaliseConfig
from hanying.pipeline.stages.clean.text import match_keys, normalise_column
from hanying.pipeline.text.normalise import normalise
from hanying.pipeline.text.spans import find_spans

SIMPLIFIED = NormaliseConfig(script="simplified").model_dump()
TRADITIONAL = NormaliseConfig(script="traditional").model_dump()


def both_ways(text, language, settings=SIMPLIFIED):
    (alone,) = normalise([text], language, settings)
    assert normalise_column(pl.Series([text]), language, settings).to_list() == [alone]
    return alone


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我愛學習", "我爱学习"),
        ("他看著我，問什麼是顯著的。", "他看着我，问什么是显著的。"),
        ("他看著窗外", "他看着窗外"),
        ("你说甚麼", "你说什么"),
        ("为了健康，乾杯", "为了健康，干杯"),
        ("王乾来到這里", "王乾来到这里"),
        ("衣服還沒乾", "衣服还没干"),
        ("我有⼀个⼥⼉，很⻓", "我有一个女儿，很长"),
        ("火@@ 车 晚@@ 点 了 。", "火车晚点了。"),
        ("▁他 在 看 书 。", "他在看书。"),
        ("我 不 知道 他 是 谁", "我不知道他是谁"),
        ("{\\fn黑体\\fs22}{\\an8}请进。\\N别客气。", "请进。别客气。"),
        ("你好吗?", "你好吗？"),
        ("你好, 世界!", "你好，世界！"),
        ("真的吗?!", "真的吗？！"),
        ("他走了.", "他走了。"),
        ("他说:“走吧.”", "他说：“走吧。”"),
        ("我用Python,你用Java?", "我用Python，你用Java？"),
        ("时间:12:30", "时间：12:30"),
        ("北京(首都)很大", "北京（首都）很大"),
        ("我 喜欢 New York 。", "我喜欢 New York。"),
        ("他 说 : “ 你 好 ” , 然后 走 了 .", "他说：“你好”，然后走了。"),
        ("ＡＢＣ１２３增长３．５％，好", "ABC123增长3.5%，好"),
        ("\ufeff你\u200b好\u3000\x00", "你好"),
        ("汤姆&amp;玛丽&#x4E2D;&nbsp;", "汤姆&玛丽中"),
    ],
)
def test_chinese_is_rewritten(text, expected):
    assert both_ways(text, "zh") == expected


@pytest.mark.parametrize(
    "text",
    [
        "今天下雨了，你想在家看书吗？",
        "已删除 %d 个文件",
        "你好，{name}",
        "用 %1$@ 打开",
        "格式为{名称:>10}",
        "价格是1,000.5元",
        "见 https://example.org/中文?词=1&copy=x,y",
        "打开文件.txt",
        '调用 print("你好, 世界!") 即可',
        "写作 ``x = '中 文?'`` 或 `&amp;`",
        "参见:func:`len` 函数，例如::",
        "如果甲!=乙",
        "包括 :class:`Proxy` 和 :else 命令",
        "请加 ! 强制执行",
        "打开(&O)",
        "请稍候...",
        "一. 引言",
        "好的:)",
        "乾隆的著作……",
        "王乾住在乾安县，效果显著，著有三本书。",
        "灰脸鵟是一种鸟",
        "别 走吧",
        "我不知道 你问他吧 他什么都知道",
        "默认： ``0`` （星期日）",
        '写作 ``"a    "``',
        "如下![截图](a.png)",
        "用 , 或 ; 分隔",
        "见 `文档, 第一章 <https://example.org>`_ 。",
        "有{n, plural, one {# 个文件, 一个} other {# 个文件!}}",
        "写信给 a.b@example.org ，或看 /etc/hosts 。",
        "点击 <a title='學習,好'> 这里",
        "①号，㎡，½，你好𠮷👨‍👩‍👧",
    ],
)
def test_good_chinese_is_untouched(text):
    assert both_ways(text, "zh") == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((f"Wait.{space}Go.", "Wait. Go.") for space in ("\r", "\n", "\t", "\f", "\x85", "\u2028", "\xa0", "  ")),
        ("Tom &amp;amp; Mary&apos;s", "Tom & Mary's"),
        ("AT&T; a?b=1&copy=2 &notit;", "AT&T; a?b=1&copy=2 &notit;"),
        ("Hello，world（again）！", "Hello, world (again)!"),
        ("He wrote 你好，世界。", "He wrote 你好，世界。"),
        ("cafe\u0301 “x²” — it’s", "café “x²” — it's"),
        ("I don’t like the boys’ ‘toys’", "I don't like the boys’ ‘toys’"),
        ("the ﬁrst ofﬁce", "the first office"),
        ("the tr@@ ain is late .", "the train is late."),
        ("▁He ▁is ▁re ading ▁a ▁book .", "He is reading a book."),
        ("I don &apos;t know a well @-@ known thing .", "I don't know a well-known thing."),
        ('He said , " I do n\'t have $ 5 ( yet ) . "', 'He said, "I don\'t have $5 (yet)."'),
        ("{\\i1}Go{\\i0}\\Nhome", "Go home"),
        *((text, text) for text in ('Use ``"a    "`` here', "Open C:\\New\\a.txt", "See the .txt file", "x ? y : z")),
    ],
)
def test_english(text, expected):
    assert both_ways(text, "en") == expected


def test_a_traditional_model_converts_simplified_text_and_leaves_traditional_alone():
    assert both_ways("我爱学习", "zh", TRADITIONAL) == "我愛學習"
    assert both_ways("皇后在台北走了三公里，吃了麵。", "zh", TRADITIONAL) == "皇后在台北走了三公里，吃了麵。"


@pytest.mark.parametrize(
    ("setting", "text"),
    [
        ({"script": "keep"}, "學習"),
        ({"entities": False}, "甲&amp;乙"),
        ({"widths": False}, "ＡＢ型"),
        ({"join_segmented": False}, "我 喜欢 这 本 书"),
        ({"residue": False}, "火@@ 车"),
        ({"punctuation": False}, "好吗?"),
    ],
)
def test_each_step_can_be_turned_off(setting, text):
    assert both_ways(text, "zh", SIMPLIFIED | setting) == text != both_ways(text, "zh")


def test_half_a_surrogate_pair_is_dropped():
    assert normalise(["學\udc80習"], "zh", SIMPLIFIED) == ["学习"]


FRAGMENTS = [*"你愛爱著乾台么 \t\n\u200b,.!?;:()（）。，“”`{}<>&#１Ａ．％aé\u03011一", "&amp;", "&#32;", "amp;", "www."]
FRAGMENTS += ["@@", "▁", "’", "\\N", "%s", "/a", "⼥", " ."]
TEXTS = st.lists(st.one_of(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join), st.text()), max_size=20)


@settings(max_examples=150)
@given(TEXTS, st.sampled_from(["zh", "en"]), st.sampled_from([SIMPLIFIED, TRADITIONAL]))
def test_it_is_idempotent_gives_one_line_and_agrees_in_bulk(texts, language, settings):
    once = normalise(texts, language, settings)
    assert normalise(once, language, settings) == once
    assert all(text == text.strip() and len(text.splitlines()) <= 1 for text in once)
    assert all("  " not in text or any(find_spans(text)) for text in once)
    assert normalise_column(pl.Series(texts, dtype=pl.String), language, settings).to_list() == once


def test_match_keys_never_change_since_held_out_sets_depend_on_them():
    english = match_keys(pl.Series(["Hello, “World”!", "é 1", "..."]), "en", SIMPLIFIED)
    assert english.to_list() == [xxh3_64_intdigest(text.encode()) for text in ("helloworld", "é1", "")]
    assert english[2] == 0x2D06800538D394C2  # XXH3's published value for no input
    chinese = match_keys(pl.Series(["我愛學習！"]), "zh", TRADITIONAL)
    assert chinese.item() == xxh3_64_intdigest("我爱学习".encode())


def test_translation_pays_for_no_heavy_import():
    code = "import sys, hanying.pipeline.text.normalise; print({'polars', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").strip() == "set()"
