import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hanying.pipeline.config.clean import OptionalRule
from hanying.pipeline.stages.clean.rules import REASONS
from hanying.pipeline.stages.clean.substrings import may_contain
from hanying.pipeline.stages.clean.utf8 import count_letters, count_words
from support.cleaning import clean_pairs

OWN_SETS = {"valid": [("验证句。", "To validate.")], "test": [("测试句。", "To test.")]}
PLAIN = ("这是一个好句子。", "This is a fine sentence.")

GOOD = [
    ("我明天要去北京开会。", "I am going to Beijing for a meeting tomorrow."),
    ("三万", "30,000"),
    ("9月11日", "September 11"),
    ("我用 Python 3.11", "I use Python 3.11"),
    ("已删除 %d 个文件", "Deleted %d files"),
    ("你好，{name}", "Hello, {name}"),
    ("用 %1$@ 打开", "Open in %1$@"),
    ("用法：run <name>", "Usage: run <name>"),
    ("标签 ``<br>`` 表示换行。", "The tag ``<br>`` breaks a line."),
    ("如果 a < b 且 c > d", "If a < b and c > d"),
    ("好。", "All right."),
    ("覆水难收。", "It is no use crying over spilt milk."),
    ("涓涓细流汇成大海。", "Small streams make the sea."),
    ("“好”字的意思是好。", "The character 好 means good."),
    ("他在圣保罗的咖啡馆。", "He is at a café in SÃO PAULO."),
    ("哈哈哈哈哈哈！", "Hahahahahaha!"),
    ("不不不，太好了。", "No, no, no, it is sooooooo good."),
    ("共有1000000人。", "There are 1,000,000 people."),
    ("他有3万元和1.5亿股。", "He has 30,000 yuan and 150 million shares."),
    ("9月11日来了三个人。", "On September 11, 3 people came."),
    ("下午3点见。", "See you at 15:00."),
    ("2010-2011年有10万人。", "There were 100,000 people in 2010–11."),
    ("晚上 7:30 见。", "See you at 19:30."),
    ("``importlib.resources.files`` 或 ``pkgutil``", "``importlib.resources.files`` or ``pkgutil``"),
    ("商品打8折。", "The goods are 20% off."),
    ("20世纪80年代", "The 1980s"),
    ("他跑了16公里。", "He ran 10 miles."),
    ("花了3千8百万。", "It cost 38 million."),
    ("人口是18·6亿。", "The population is 1.86 billion."),
    ("共1亿5000万元", "150 million yuan in all"),
    ("有七十亿人", "There are 7 billion people"),
    ("月薪1万5", "15,000 a month"),
    ("有3到5万人", "30,000 to 50,000 people"),
    ("利润是2500万美元", "A profit of $25m"),
    ("功率是5千瓦", "The power is 5 kW"),
    ("点击<b>保存</b>", "Click <b>Save</b>"),
    ('点击<a title="保存">这里</a>', 'Click <a title="Save">here</a>'),
    ("占位符", "Placeholder"),
    ("（无）", "None"),
    ("他住在洛杉矶的一家旅馆。", "He lives in a hotel in Los Angeles."),
    ("《君の名は》是一部电影。", "Your Name is a film."),
]
CHINESE, ENGLISH = "今天天气很好，我们去公园散步。", "The weather is fine, so we are walking in the park."
BAD = [
    ("empty", "你好。", " \u200b"),
    ("empty", None, "Hello."),
    ("too_long", CHINESE * 40, ENGLISH),
    ("too_long", CHINESE, "word " * 300),
    ("too_long", CHINESE, "x" * 300),
    ("mojibake", "你\ufffd好", "Hello"),
    ("mojibake", "锟斤拷锟斤拷", "Hello there"),
    ("mojibake", CHINESE.encode().decode("gbk", "ignore"), ENGLISH),
    ("mojibake", CHINESE.encode().decode("latin-1"), ENGLISH),
    ("mojibake", CHINESE.encode("gbk").decode("latin-1"), ENGLISH),
    ("mojibake", "这是我的。", "It’s mine.".encode().decode("cp1252")),
    ("mojibake", "一家咖啡馆", "A café".encode().decode("cp1252")),
    ("markup", "<p>你好</p>", "Hello"),
    ("markup", "（笑声）（掌声）", "Thank you very much."),
    ("untranslated", "今天很冷。 It is cold today.", "It is cold today."),
    ("untranslated", "我很忙。", "placeholder"),
    ("untranslated", "他来了。", "PH"),
    ("wrong_language", "我不知道他在哪里。", "Je ne sais pas où il est."),
    ("wrong_language", "今天天气很好。", "Das Wetter ist heute sehr schön."),
    ("wrong_language", "我想买一本书。", "Quiero comprar un libro."),
    ("wrong_language", "佢哋喺度食饭。", "They are eating."),
    ("wrong_language", "東京都知事選挙の投票結果", "Results of the Tokyo election"),
    ("numbers", "票房达到70亿。", "The takings reached 70 billion."),
    ("numbers", "票房达到七十亿。", "The takings reached 70 billion."),
    ("numbers", "来了3万人。", "3,000 people came."),
    ("numbers", "每次2.5毫克。", "Take 25 mg each time."),
    ("markup", "点击这里", 'Click <a href="x">here'),
    ("untranslated", "Hello world", "Hello, world!"),
    ("wrong_script", "Bonjour tout le monde", "Hello, everyone"),
    ("wrong_script", "私は学生です。", "I am a student."),
    ("wrong_script", "我是学生。", "Я студент, OK."),
    ("length_ratio", "是。", ENGLISH),
    ("length_ratio", CHINESE * 2, "Yes."),
    ("repetition", "我很高兴高兴高兴高兴高兴高兴", "I am very glad to be here today."),
    ("repetition", CHINESE, "The weather is the the the the the the the"),
    ("repetition", "好" * 20, "good " * 20),
    ("numbers", "我有3个苹果。", "I have 5 apples."),
    ("numbers", "他生于2019年3月。", "He was born in March 2018."),
    ("numbers", "第12条和第7条", "Articles 12 and 8"),
]


def test_good_pairs_are_kept_unchanged(tmp_path):
    assert clean_pairs(tmp_path, GOOD, **OWN_SETS).pairs("train") == GOOD


def test_each_bad_pair_is_rejected_by_its_rule(tmp_path):
    cleaned = clean_pairs(tmp_path, [PLAIN, *((zh, en) for _, zh, en in BAD)], **OWN_SETS)
    rejected = cleaned.table("rejected").select("reason", "zh", "en").rows()
    assert rejected == [(rule, zh or "", en) for rule, zh, en in BAD]


def test_every_optional_rule_can_be_skipped(tmp_path):
    optional = OptionalRule.__args__
    assert set(REASONS.categories) - set(optional) == {"malformed", "empty", "leak"}
    cleaned = clean_pairs(tmp_path, [PLAIN, PLAIN, *((zh, en) for _, zh, en in BAD)], **OWN_SETS, skip=optional)
    assert cleaned.figures["by_rule"] == {"empty": 2}


@pytest.mark.parametrize(
    ("setting", "rule", "pair"),
    [
        ({"max_zh_characters": 14}, "too_long", (CHINESE, ENGLISH)),
        ({"max_en_words": 10}, "too_long", (CHINESE, ENGLISH)),
        ({"max_word_characters": 9}, "too_long", ("国际化", "Internationalisation")),
        ({"min_han_share": 0.5}, "wrong_script", ("我用 Python", "I use Python")),
        ({"min_latin_share": 0.99}, "wrong_script", ("好字的意思", "What 好 means")),
        ({"max_length_ratio": 1.2}, "length_ratio", ("覆水难收。", "It is no use crying over spilt milk.")),
        ({"max_repeats": 2}, "repetition", ("我真的很累。", "I am very very very very tired")),
    ],
)
def test_thresholds_are_settings(tmp_path, setting, rule, pair):
    assert clean_pairs(tmp_path, [PLAIN, pair], **OWN_SETS).figures["by_rule"] == {}
    assert clean_pairs(tmp_path, [PLAIN, pair], **OWN_SETS, **setting).figures["by_rule"] == {rule: 1}


def test_counting_by_bytes_agrees_with_counting_characters():
    texts = pl.Series(["", "我用 Python 3。", "é@[`{ Zz", "", "テスト 𠮷", "a" * 70_000, ""])
    han, latin, unknown = count_letters(texts)
    assert han.to_list() == [0, 2, 0, 0, 0, 0, 0]
    assert latin.to_list() == [0, 6, 2, 0, 0, 70_000, 0]
    assert unknown.to_list() == [0, 1, 1, 0, 4, 0, 0]
    assert count_words(texts).to_list() == [1, 3, 2, 1, 2, 1, 1]
    assert count_words(texts[:0]).to_list() == []


@given(
    st.lists(st.text("ab好", min_size=30, max_size=50), max_size=4), st.lists(st.text("ab好", max_size=40), max_size=8)
)
def test_the_sieve_for_long_strings_misses_none(wanted, around):
    lines = [f"{one}{text}{one}" for text in wanted for one in ["", *around]]
    found = may_contain(pl.Series([*lines, "c" * 99], dtype=pl.String), pl.Series(wanted, dtype=pl.String))
    assert found.to_list() == [True] * len(lines) + [False]
