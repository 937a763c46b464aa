"""Noticing that the process which started this one is gone. A child in a session of its own gets no signal."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def when_orphaned(ancestor: int, stop: Callable[[], object]) -> None:
    """Call `stop`, on a thread, once the chain of processes up to `ancestor` breaks."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while any(process.pid == ancestor for process in psutil.Process().parents()):
                time.sleep(0.25)
        stop()

    threading.Thread(target=watch, daemon=True).start()
