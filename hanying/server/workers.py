"""A model that translates in processes of its own, which share no interpreter lock with the requests or each other."""

import gc
import logging
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from queue import LifoQueue
from typing import Any

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.translate.bundle import export_format, read_bundle
from hanying.pipeline.translate.engines.batches import WIDTH_WORTH_THREADS, cpu_workers
from hanying.pipeline.translate.translator import Translator

log = logging.getLogger(__name__)

type Task[T] = Callable[[Translator, list[str]], T]  # must be picklable

MOST_PROCESSES = 4  # each holds the whole model


class Workers:
    """Its processes end when it is dropped, or when the server ends in any way."""

    def __init__(self, folder: Path, options: dict[str, Any]) -> None:
        """`options` are the Translator's."""
        self.folder, self.bundle = folder, read_bundle(folder)
        # Threads that spend a small batch mostly in Python would only wait for each other.
        mostly_python = self.bundle.shape.width < WIDTH_WORTH_THREADS and export_format(folder) != "ctranslate2"
        count = min(MOST_PROCESSES, cpu_workers()) if mostly_python else 1
        start = partial(Worker, folder, options | {"lang": self.bundle.lang}, cpu_workers() // count)
        workers = [first := start()]
        if first.device == "cpu":
            with ThreadPoolExecutor() as threads:
                workers += threads.map(lambda _: start(), range(count - 1))
        self.count = len(workers)
        self.idle: LifoQueue[Worker] = LifoQueue()
        for worker in workers:
            self.idle.put(worker)

    def run[T](self, task: Task[T], texts: list[str]) -> T:
        worker = self.idle.get()
        try:
            return worker.run(task, texts)
        finally:
            self.idle.put(worker)


class Worker:
    """One process, which has shown that it can translate."""

    def __init__(self, folder: Path, options: dict[str, Any], threads: int) -> None:
        self.arguments = folder, options, threads
        self._start()

    def run[T](self, task: Task[T], texts: list[str]) -> T:
        try:
            return self._ask(task, texts)
        except WorkerDiedError as error:
            log.warning("%s Starting another.", error)
            self._start()
            return self._ask(task, texts)

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, theirs = context.Pipe()
        with theirs:
            context.Process(target=_work, args=(theirs, *self.arguments), daemon=True).start()
        self.device = self._ask(_try_out, [])

    def _ask[T](self, task: Task[T], texts: list[str]) -> T:
        try:
            self.connection.send((task, texts))
            answer: Any = self.connection.recv()
        except (EOFError, OSError) as error:
            raise WorkerDiedError("A process of the model died, most likely for lack of memory.") from error
        if isinstance(answer, Exception):
            raise answer
        return answer


class WorkerDiedError(HanyingError):
    pass


def _work(connection: Connection, folder: Path, options: dict[str, Any], threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server still answers the requests that it has
    os.environ["OMP_NUM_THREADS"] = str(threads)
    load = cache(partial(Translator, folder, **options))
    with suppress(EOFError, OSError):  # the other end is closed
        while True:
            task, texts = connection.recv()
            try:
                answer = task(load(), texts)
            except Exception as error:  # not every kind can be pickled
                is_ours = isinstance(error, HanyingError)
                answer = HanyingError(str(error)) if is_ours else RuntimeError(traceback.format_exc())
            connection.send(answer)


def _try_out(translator: Translator, _: list[str]) -> str:
    translator.translate("你好。" if translator.source == "zh" else "Hello.")  # also loads what is loaded lazily
    gc.freeze()  # else every full collection walks all of torch's objects, while requests wait
    return translator.engine.device
