"""Map a function over shards: on local threads, on local processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Protocol

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.allocator import keep_freed_memory
from hanying.pipeline.system.hardware import usable_cores
from hanying.pipeline.system.orphans import when_orphaned
from hanying.pipeline.system.progress import report_progress

log = logging.getLogger(__name__)


DASK_PATIENCE_SECONDS = 30
_kept: ContextVar[Callable[[int], Executor] | None] = ContextVar("kept", default=None)


class Workers(Protocol):
    @property
    def count(self) -> int | None: ...
    @property
    def dask_scheduler(self) -> str | None: ...


def worker_count(workers: Workers) -> int:
    return workers.count or usable_cores()


def map_shards[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: Workers,
    task: str,
    processes: bool = False,
) -> list[Result]:
    """The results in the order of `items`. Ask for `processes` when the work holds the interpreter's lock.

    The function, the items and the results must be picklable, and paths absolute.
    """
    items = list(items)
    if not items:
        return []
    if workers.dask_scheduler:
        pending = _on_dask(function, items, workers.dask_scheduler)
    else:
        pending = _on_this_machine(function, items, min(worker_count(workers), len(items)), processes)
    results = []
    with closing(pending):
        for result in pending:
            results.append(result)
            if len(items) > 1:
                report_progress(task, len(results) / len(items), f"{len(results)} of {len(items)} shards")
    return results


def _on_this_machine[Item, Result](
    function: Callable[[Item], Result], items: list[Item], count: int, processes: bool
) -> Generator[Result]:
    if count == 1:
        yield from map(function, items)
        return
    kept = _kept.get()
    pool = (kept or _process_pool)(count) if processes else ThreadPoolExecutor(count)
    try:
        yield from pool.map(function, items)
    except BrokenExecutor as error:
        raise HanyingError(
            f"One of {count} worker processes died, most likely for lack of memory. Try a lower workers.count."
        ) from error
    finally:
        if not (processes and kept):
            pool.shutdown(cancel_futures=True)


@contextmanager
def keeping_processes() -> Iterator[None]:
    """Within this, one map's worker processes serve the next too, which saves starting them."""
    with ExitStack() as at_end:

        @cache
        def pool_of(count: int) -> Executor:
            pool = _process_pool(count)
            at_end.callback(pool.shutdown, cancel_futures=True)
            return pool

        at_end.callback(_kept.reset, _kept.set(pool_of))
        yield


def _process_pool(count: int) -> Executor:
    """Spawned, because a forked copy of Polars' thread pool deadlocks."""
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker, (os.getpid(),))


def _start_worker(parent: int) -> None:
    """Keep to one core, leave Ctrl-C to the parent, and end with it even if it is killed outright."""
    os.environ["POLARS_MAX_THREADS"] = "1"
    keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    when_orphaned(parent, lambda: os._exit(1))


def _on_dask[Item, Result](function: Callable[[Item], Result], items: list[Item], address: str) -> Generator[Result]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise HanyingError("workers.dask_scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        client = Client(address, timeout=DASK_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HanyingError(
            f"No Dask scheduler answers at {address}. Start one, or unset workers.dask_scheduler to use this machine."
        ) from error
    with client:
        if not client.nthreads():
            log.warning("The Dask scheduler at %s has no workers yet; waiting for one.", address)
        # Bound first, or Dask would take a tuple or a list in an item for a part of its own graph.
        futures = [client.submit(partial(function, item), key=f"hanying-{uuid.uuid4().hex}") for item in items]
        try:
            for future in futures:
                yield future.result()
        except FileNotFoundError as error:
            raise HanyingError(f"A Dask worker cannot see the store; mount it at the same path: {error}") from error
        except KilledWorker as error:
            raise HanyingError(f"Dask workers died on a shard, most likely for lack of memory: {error}") from error
