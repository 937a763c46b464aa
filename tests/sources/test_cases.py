"""Files as translators' tools, subtitlers and chat data sets have them."""

import pytest

from hanying.pipeline.errors import HanyingError
from support.corpora import CASES, download_job, read, save, stored_pairs

SIX = [
    ("门开着。", "The door is open."),
    ("请进来坐。", "Please come in and sit down."),
    ("今天很冷。", "It is cold today."),
    ("我想喝茶。", "I want some tea."),
    ("他在看书。", "He is reading a book."),
    ("火车晚点了。", "The train is late."),
]
MENU = [("打开文件", "Open a file"), ("保存文件", "Save the file"), ("退出程序", "Quit the program")]
EXPECTED = {
    **dict.fromkeys(["alpaca-both-ways.json", "alpaca-prompt-inside.json", "sharegpt.jsonl", "alternating.txt"], SIX),
    **dict.fromkeys(["app_zh_CN.ts", "bilingual.ass", "bilingual.srt", "terms.tbx"], SIX),
    **dict.fromkeys(["subtitles", "subtitles/film.en.srt"], SIX[:3]),
    **dict.fromkeys(["locales", "locales/zh.json", "res"], MENU),
    "memoq.mqxliff": SIX[:1],
    "trados.sdlxliff": [
        SIX[0],
        ("请进。", "Please come in."),
        ("先关掉电源。", "Switch off the power first."),
        ("会议在周二。", "The meeting is on Tuesday."),
    ],
    "segments.xlf": [
        ("今天天气很好。", "The weather is fine today."),
        ("第一行<x1/>第二行", "First line<x1/>second line"),
        ("删除 %d 个文件", "Delete %d files"),
    ],
    "codes.tmx": [
        ("第一行<br/>第二行", "First line<br/>second line"),
        ("他是我的朋友。", "He is my friend."),
        ("他是我的敌人。", "He is my enemy."),
        ("他是我的老板。", "He is my boss."),
    ],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_its_pairs_are_stored(store, name):
    assert stored_pairs(download_job(store, train=CASES / name).run().artifact) == EXPECTED[name]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", [name for name in EXPECTED if "." in name and "/" not in name])
def test_as_windows_saves_it_and_without_its_suffix(tmp_path, name, encoding):
    content = (CASES / name).read_text("utf-8").replace("\n", "\r\n").encode(encoding)
    for path in save(tmp_path, {name.upper(): content, "export": content}):
        assert read(path) == EXPECTED[name]


def test_a_table_of_one_language_is_refused():
    with pytest.raises(HanyingError, match=r"strings_en\.json has one language, English"):
        read(CASES / "strings_en.json")
