"""The processes that hold a served model."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from operator import contains

import httpx
import psutil
import pytest

from hanying import Translator
from hanying.pipeline.errors import HanyingError
from hanying.server.workers import Workers
from support.pages import untrained_bundle
from support.processes import alive, family, kill_family, start, wait_for
from support.toy import toy_pairs


def start_workers(folder):
    """The workers, and their processes."""
    before = psutil.Process().children()
    workers = Workers(folder, {})
    new = [child for child in psutil.Process().children() if child not in before]
    return workers, [child for child in new if "--multiprocessing-fork" in child.cmdline()]


def test_a_narrow_model_gets_processes_that_survive_errors_and_deaths(toy_model, translator, monkeypatch, caplog):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    workers, processes = start_workers(toy_model)
    assert workers.count == len(processes) == 2
    with pytest.raises(HanyingError, match="more than 1,000,000 characters"):
        workers.run(Translator.translate_batch, ["书" * 1_000_001])
    with pytest.raises(RuntimeError, match="TypeError"):
        workers.run(contains, [])
    assert not caplog.text

    for process in processes:
        process.kill()
    batches = [[zh] for zh, _ in toy_pairs(8)]
    with ThreadPoolExecutor(4) as threads:
        answers = threads.map(lambda texts: workers.run(Translator.translate_batch, texts), batches)
        assert list(answers) == list(map(translator.translate_batch, batches))
    assert caplog.text.count("Starting another") == 2


def test_a_wide_model_gets_one_process_which_ends_when_it_is_dropped(toy_model, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    workers, processes = start_workers(untrained_bundle(toy_model, tmp_path / "wide", width=512))
    assert len(processes) == 1
    del workers
    wait_for(lambda: not alive(processes), "the process to end", seconds=30)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGKILL"])
def test_no_process_outlives_the_server(toy_model, translator, tmp_path, ending):
    server = start("hanying", "serve", "--model", toy_model, "--port", 0, store=tmp_path, env={"OMP_NUM_THREADS": "2"})
    try:
        url = re.search(r"http://\S+", server.stderr.readline() + server.stderr.readline())[0]
        texts = [zh for zh, _ in toy_pairs(30)]  # one request, shared between the processes
        request = {"q": texts, "source": "zh", "target": "en"}
        answer = httpx.post(f"{url}/translate", json=request, timeout=30, trust_env=False)
        assert answer.json() == {"translatedText": translator.translate_batch(texts)}
        processes = family(server)
        assert len(processes) >= 3
        for process in processes if ending == "SIGINT" else processes[:1]:  # Ctrl-C reaches them all
            process.send_signal(getattr(signal, ending))
        assert server.communicate(timeout=30) == ("", "")
        wait_for(lambda: not alive(processes), "the processes to end", seconds=30)
    finally:
        kill_family(server)
