import json

import pytest

from hanying.pipeline.errors import HanyingError
from support.corpora import PAIRS, read, read_rows, save

BOTH_WAYS = [*PAIRS, *(pair[::-1] for pair in PAIRS)]


def chat(*texts):
    turns = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return {"messages": [{"role": "system", "content": "You translate."}, *turns]}


def saved(folder, records):
    return save(folder, {"a.jsonl": "".join(json.dumps(record) + "\n" for record in records)})[0]


@pytest.mark.parametrize(
    "prompt",
    [
        "{}",
        "Translate: {}",
        "Translate the following text into the other language:\n\n{}",
        "You are a translator. Translate this sentence.\n{}",
        "Translate to English. {}",
        'Translate "{}" into English.',
        "Translate this from Chinese to English:\nChinese: {}\nEnglish:",
        "请将下面的句子翻译成英文：{}",
        "把“{}”翻译成英语",
        "“{}”用英语怎么说？",
        "中译英：{}",
        "{}\n请把上面的句子译成英文。",
        "Do your job: {}",
    ],
)
def test_the_prompt_is_removed(tmp_path, prompt):
    assert read(saved(tmp_path, [chat(prompt.format(one), other) for one, other in BOTH_WAYS])) == PAIRS * 2


@pytest.mark.parametrize(
    "record",
    [
        lambda one, other: {"instruction": "翻译", "input": one, "output": other},
        lambda one, other: {"prompt": f"Translate: {one}", "completion": f" Translation: {other}"},
        lambda one, other: chat(f"Translate this: {one}", f"Here is the translation:\n\n{other}"),
        lambda one, other: {"conversation": [{"human": one, "assistant": other}]},
        lambda one, other: chat([{"type": "text", "text": one}], other),
    ],
)
def test_shapes_of_records(tmp_path, record):
    assert read(saved(tmp_path, [record(*pair) for pair in BOTH_WAYS])) == PAIRS * 2


@pytest.mark.parametrize(
    "pair",
    [
        ("他说：走吧。", "He said: let's go."),
        ("把这个译成英文：你好", "Translate this into English: hello"),
        ("来源：新华社", "Source: Xinhua"),
        ("这句话很难翻译，我放弃了。", "This sentence is hard to translate, so I gave up."),
    ],
)
def test_a_sentence_that_looks_like_a_prompt_stays_whole(tmp_path, pair):
    records = [chat(*pair), chat(*pair[::-1]), chat(f"Translate into English: {pair[0]}", pair[1])]
    assert read(saved(tmp_path, records)) == [pair] * 3


def test_chats_that_are_wrapped_in_an_object(tmp_path):
    assert read(*save(tmp_path, {"a.json": json.dumps({"data": [chat(*pair) for pair in PAIRS]})})) == PAIRS


def test_every_exchange_is_a_pair_and_other_talk_is_not(tmp_path):
    rows = read_rows(saved(tmp_path, [chat(*PAIRS[0], *PAIRS[1]), chat("你好吗？", "我很好。"), chat(*PAIRS[2])]))
    assert rows.select("line", "problem").rows() == [(1, None), (1, None), (2, "not a translation"), (3, None)]
    with pytest.raises(HanyingError, match="conversations, but no translations"):
        read(saved(tmp_path, [chat("你好吗？", "我很好。")]))


def test_reasoning_and_answers_of_no_weight_are_left_out(tmp_path):
    records = [chat(zh, f"<think>Let me see.</think>\n\n{en}") for zh, en in PAIRS]
    records[0]["messages"] += [
        {"role": "user", "content": "开门"},
        {"role": "assistant", "content": "No.", "weight": 0},
    ]
    assert read(saved(tmp_path, records)) == PAIRS
