"""Work on threads that each have a core to themselves.

A library that spreads one product over all cores waits for the slowest each time, so one busy core stalls them all.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

_limit, _lock, _callers = ExitStack(), threading.Lock(), set[object]()


def side_by_side[T, R](work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    return _threads(workers, os.getpid()).map(work, items) if workers > 1 else map(work, items)


@cache
def _threads(count: int, process: int) -> ThreadPoolExecutor:
    """Kept, since each thread collects kernels and buffers of its own. A forked `process` inherits no threads."""
    return ThreadPoolExecutor(count, "hanying")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Meanwhile torch takes this many threads for each operation of this thread, and numpy one."""
    import torch

    before, caller = torch.get_num_threads(), object()
    with _lock:  # numpy's limit is the whole process's, so the last to leave lifts it
        if not _callers:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _callers.add(caller)
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
        with _lock:
            _callers.remove(caller)
            if not _callers:
                _limit.close()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
