import io
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.text.hidden import Hidden
from hanying.pipeline.text.sentences import PAUSES, join_sentences, pause_in, sentence_ends
from hanying.pipeline.translate.lines import BYTES_AT_ONCE, lines_as_they_come
from hanying.pipeline.translate.prose.layout import lay_out
from hanying.pipeline.translate.prose.texts import MAX_LINE


def split_sentences(line, language):
    return [line[start:end].strip() for start, end in pairwise([0, *sentence_ends(line, language), len(line)])]


@pytest.mark.parametrize(
    "marked",
    [
        "你好。|你是谁？|快走！",
        "真的吗？！|我不信",
        "他说：“好。|我去。”|她笑了。",
        '他来了。|"好。"|她笑了。',
        "“你好！”他说。",
        "“你来吗？”|“来。”",
        "我读了《怎么办？》这本书。",
        "【好。】|『是的。』|我想……|算了。",
        "价格是3.5元。",
    ],
)
def test_chinese_sentences(marked):
    assert split_sentences(marked.replace("|", ""), "zh") == marked.split("|")


@pytest.mark.parametrize(
    "marked",
    [
        "Hello.|Who are you?|Go!",
        "hello.|who are you?|go!",
        "Mr. Smith met Dr. Li and J. K. Rowling in the U.S. Senate.",
        "So do I.|He lives in the U.S.|She does not.",
        "It costs 3.5 dollars, e.g. This one, etc. and No. 5.|So what?",
        '"Hello!" Tom said.|"Wait.|Stop," she said.',
        'He said, "Go home."|Then he left.',
        "1. Open the file.|Save it.",
        "Wait... what?",
        "Call os.Exit now.",
    ],
)
def test_english_sentences(marked):
    assert split_sentences(marked.replace("|", " "), "en") == marked.split("|")


@given(st.text('好好。！？“”"（）.!?，… Aa1', max_size=40), st.sampled_from(["zh", "en"]))
def test_laying_out_loses_no_word_and_no_quote(line, language):
    written = "".join(piece.lead + piece.body + piece.trail for piece in lay_out(line, Hidden(), language))
    assert re.findall(r"\w", written) == re.findall(r"\w", line)
    assert len(re.findall('[“”"（）()]', written)) == len(re.findall('[“”"（）()]', line))


def test_a_long_sentence_is_cut_at_its_strongest_pause():
    assert pause_in("天很冷；我们回家，吃了饭就睡", PAUSES) == len("天很冷；")
    assert pause_in("it costs 1,000 dollars", PAUSES) == len("it costs ")


def test_joining_spaces_only_what_needs_it():
    assert join_sentences(["Hi.", "Go."], "en") == "Hi. Go."
    assert join_sentences(["你好。", "我用Python", "and C", "。"], "zh") == "你好。我用Python and C。"


def read(data):
    return list(lines_as_they_come(io.BufferedReader(io.BytesIO(data))))


def test_only_a_line_feed_ends_a_line():
    batches = read("\ufeff你\r\n好\r吗\u2028呀\n\n再见".encode())
    assert [line for batch in batches for line in batch] == ["你", "好\r吗\u2028呀", "", "再见"]
    assert read("你好\r再见\r".encode()) == [["你好", "再见"]]


@pytest.mark.parametrize("encoding", ["gbk", "big5", "utf-16"])
def test_input_in_another_encoding_reads_as_utf8_does(encoding):
    lines = ["我今天很忙，明天再去看你。", "他在北京工作了三年。", "你喜不喜歡吃中國菜？", "這本書是我哥哥的。"] * 2
    assert read("".join(f"{line}\r\n" for line in lines).encode(encoding)) == [lines]


def test_a_large_input_comes_in_bounded_batches():
    lines = [f"第{number}行" for number in range(40_000)]
    batches = read("\n".join(lines).encode())
    assert [line for batch in batches for line in batch] == lines
    assert max(len("".join(batch).encode()) for batch in batches) <= BYTES_AT_ONCE


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"ok\n" + "你好".encode("gbk"), "Line 2 .* not UTF-8"), (b"a" * 5 * MAX_LINE, "Line 1 has more than")],
    ids=["gbk", "endless"],
)
def test_unreadable_input_is_refused_by_line(data, message):
    with pytest.raises(HanyingError, match=message):
        read(data)
