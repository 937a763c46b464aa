import logging
import os
import socket
import subprocess
import sys
from functools import partial
from operator import call

import psutil
import pytest

from hanying.pipeline.config.workers import WorkersConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system import executor
from hanying.pipeline.system.executor import keeping_processes, map_shards
from hanying.pipeline.system.progress import progress_of

TWO = WorkersConfig(count=2)


def test_results_come_in_order_with_progress(caplog):
    caplog.set_level(logging.INFO)
    assert map_shards(abs, [-3, 1, -2, 0], TWO, "work") == [3, 1, 2, 0]
    assert [progress_of(record)[:2] for record in caplog.records] == [("work", n / 4) for n in (1, 2, 3, 4)]


def test_processes_are_started_only_for_several_items():
    assert map_shards(call, [os.getpid], TWO, "work", processes=True) == [os.getpid()]
    assert os.getpid() not in map_shards(call, [os.getpid] * 2, TWO, "work", processes=True)


def test_a_dead_worker_process_gets_a_message():
    with pytest.raises(HanyingError, match=r"workers\.count"):
        map_shards(call, [partial(os._exit, 1)] * 2, TWO, "work", processes=True)


def test_worker_processes_end_when_their_parent_is_killed():
    code = (
        "from hanying.pipeline.system.executor import keeping_processes, map_shards\n"
        "from hanying.pipeline.config.workers import WorkersConfig\n"
        "job = 'import time; print(flush=True); time.sleep(60)'\n"
        "map_shards(exec, [job, job], WorkersConfig(count=2), 'work', processes=True)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) >= 2
        parent.kill()
        parent.communicate(timeout=20)  # the pipe closes only when every worker has gone


def test_an_absent_dask_scheduler_gets_a_message(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executor, "DASK_PATIENCE_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        workers = WorkersConfig(dask_scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}")
        with pytest.raises(HanyingError, match="No Dask scheduler answers"):
            map_shards(abs, [1], workers, "work")


def process_id(_):
    return os.getpid()


def test_kept_processes_serve_several_maps_and_then_end():
    with keeping_processes():
        used = {one for _ in range(3) for one in map_shards(process_id, range(8), TWO, "", True)}
    assert len(used) <= 2 and os.getpid() not in used
    assert not any(map(psutil.pid_exists, used))
