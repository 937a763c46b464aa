"""Translations kept as data for chat models: ShareGPT, OpenAI's messages and Alpaca. Rows may go either way."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from hanying.pipeline.sources.readers.columns import CHINESE, LATIN
from hanying.pipeline.sources.readers.document import Document, NoPairsError
from hanying.pipeline.sources.readers.json_values import Record, whole_characters
from hanying.pipeline.sources.readers.prompts import Prompts
from hanying.pipeline.sources.readers.rows import Batches, Pair, in_batches

Exchange = tuple[str, str]  # what was asked, and the answer

TURN_LISTS = ("conversations", "conversation", "messages", "dialog")
QUESTIONS = ("input", "instruction", "prompt", "query", "question", "human")
ANSWERS = ("output", "response", "completion", "answer", "assistant")
USERS, ASSISTANTS = ("user", "human"), ("assistant", "gpt", "chatgpt", "model", "bot")
NOT_TO_LEARN_FROM = "0"  # numbers are read as they are written
REASONING = re.compile(r"(?s)^\s*<think>.*?</think>\s*")


def holds_chats(sample: Sequence[Record]) -> bool:
    return 2 * sum(bool(_exchanges(record)) for _, record in sample) > len(sample)


def read_chats(document: Document, sample: Sequence[Record], records: Iterable[Record]) -> Batches:
    prompts = Prompts([exchange for _, record in sample for exchange in _exchanges(record)])
    if all(problem for *_, problem in _pairs(sample, prompts)):
        raise NoPairsError(f"{document} holds conversations, but no translations between Chinese and English.")
    return in_batches(_pairs(records, prompts))


def _pairs(records: Iterable[Record], prompts: Prompts) -> Iterator[Pair]:
    for line, record in records:
        if not (exchanges := _exchanges(record)):
            yield line, None, None, "no question with an answer"
        for exchange in exchanges:
            english, chinese = sorted(prompts.removed_from(*exchange), key=_chinese_share)
            is_translation = _chinese_share(english) < min(0.2, _chinese_share(chinese))
            yield line, chinese, english, None if is_translation or not (chinese and english) else "not a translation"


def _chinese_share(text: str) -> float:
    chinese = len(CHINESE.findall(text))
    return chinese and chinese / (chinese + len(LATIN.findall(text)))


def _exchanges(record: Any) -> list[Exchange]:
    if isinstance(record, dict):
        if (turns := next((record[name] for name in TURN_LISTS if isinstance(record.get(name), list)), None)) is None:
            return _one_exchange(record)
        record = turns
    turns = [turn for turn in record if isinstance(turn, dict)] if isinstance(record, list) else []
    spoken = [(str(turn.get("role") or turn.get("from")).strip().lower(), turn) for turn in turns]
    exchanges = [
        (_content(asked), REASONING.sub("", _content(answer)))
        for (first, asked), (second, answer) in pairwise(spoken)
        if first in USERS and second in ASSISTANTS and answer.get("weight") != NOT_TO_LEARN_FROM
    ]
    return exchanges or [exchange for turn in turns for exchange in _one_exchange(turn)]


def _one_exchange(record: dict[str, Any]) -> list[Exchange]:
    """Alpaca's text is its `input`; only if that is empty does it lie inside the `instruction`."""
    texts = [[record[name] for name in names if isinstance(record.get(name), str)] for names in (QUESTIONS, ANSWERS)]
    if not all(texts):
        return []
    question, answer = (whole_characters(next(filter(str.strip, found), "")) for found in texts)
    return [(question, answer)]


def _content(turn: dict[str, Any]) -> str:
    content = turn.get("content", turn.get("value"))
    if isinstance(content, list):
        return "\n".join(whole_characters(part.get("text")) for part in content if isinstance(part, dict)).strip()
    return whole_characters(content)
