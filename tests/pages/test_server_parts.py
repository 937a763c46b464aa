"""Batching and language detection, each alone."""

import asyncio
import threading
from operator import call
from types import SimpleNamespace

import pytest

from hanying.server.batching import BATCH_CHARACTERS, Batcher
from hanying.server.languages import detect


def upper(texts):
    return [text.upper() for text in texts]


def submit_together(*requests, processes=1):
    """Each request's results or error, and the order in which they finished."""

    async def main():
        batcher, order = Batcher(), []
        model = SimpleNamespace(count=processes, run=call)
        worker = asyncio.create_task(batcher.run())

        async def submit(index, work, texts):
            results = await batcher.submit(model, work, texts)
            order.append(index)
            return results

        submitted = (submit(index, *request) for index, request in enumerate(requests))
        results = await asyncio.wait_for(asyncio.gather(*submitted, return_exceptions=True), 20)
        worker.cancel()
        assert batcher.requests == batcher.characters == len(batcher.jobs) == 0
        return results, order

    return asyncio.run(main())


def test_short_requests_overtake_a_long_one_whose_order_is_kept():
    long = [f"line {number}" for number in range(BATCH_CHARACTERS)]
    results, order = submit_together((upper, long), (upper, ["a", "b"]), (list, ["c"]))
    assert results == [upper(long), ["A", "B"], ["c"]]
    assert order == [1, 2, 0]


def test_a_request_is_shared_among_the_processes_and_keeps_its_order_whichever_ends_first():
    second_ran = threading.Event()

    def work(texts):
        assert texts == ["c", "d"] or second_ran.wait(20)
        threading.Timer(0.05, second_ran.set).start()
        return upper(texts)

    assert submit_together((work, ["a", "b", "c", "d"]), processes=2)[0] == [["A", "B", "C", "D"]]


def test_work_that_fails_does_not_stop_the_rest():
    (failed, fine), _ = submit_together((lambda texts: 1 / 0, ["a" * BATCH_CHARACTERS] * 3), (upper, ["b"]))
    assert isinstance(failed, ZeroDivisionError) and fine == ["B"]


@pytest.mark.parametrize(
    ("text", "target", "language"),
    [
        ("打开 Visual Studio Code", "en", "zh"),
        ("What does 你好 mean?", "zh", "en"),
        ("我用iPhone。", "zh", "zh"),
        ("Good morning.", "en", "en"),
    ],
)
def test_detection(text, target, language):
    assert detect(text, target).language == language
