"""When a rank stops: on SIGTERM, on Ctrl-C, or when the process that launched it is gone."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hanying.pipeline.system.orphans import when_orphaned

SECONDS_TO_SAVE = 20  # less than the 30 s after which Prefect and torchrun kill

stop_request = threading.Event()
_has_work_to_save = threading.Event()


@contextmanager
def saving_on_stop() -> Iterator[None]:
    """Within this, a stop only sets `stop_request`, and the training loop saves before it ends."""
    earlier = {
        number: signal.signal(number, lambda *_: stop_request.set()) for number in (signal.SIGTERM, signal.SIGINT)
    }
    _has_work_to_save.set()
    try:
        yield
    finally:
        _has_work_to_save.clear()
        for number, handler in earlier.items():
            signal.signal(number, handler)


def exit_when_orphaned(ancestor: int) -> None:
    def stop() -> None:
        stop_request.set()
        if _has_work_to_save.is_set():
            time.sleep(SECONDS_TO_SAVE)
        os._exit(1)

    when_orphaned(ancestor, stop)
