"""How a flow run tells Prefect what is happening: its log, its progress, and why it failed."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Any

from prefect import get_run_logger, tags
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.runtime import deployment as this_deployment
from prefect.states import Failed, State

from hanying.flows.pausing import leaving_when_paused
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.fetching.web import unattended
from hanying.pipeline.system.progress import Progress, progress_of

TAG = "hanying"
SECONDS_BETWEEN_BAR_UPDATES = 5
SECONDS_BETWEEN_PROGRESS_LINES = 30


def reported(work: Callable[[], State], progress_bars: bool = True) -> State:
    """Do a flow's work with Hanying's log relayed. A user's mistake fails the run with its message alone."""
    log = logging.getLogger("hanying")
    log.setLevel(logging.INFO)
    log.propagate = False  # a worker's console gets each line from the run's logger
    for name in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(name).addFilter(_is_no_traceback_of_a_mistake)
    relay = _Relay(_ProgressBars() if progress_bars else None)
    log.addHandler(relay)
    unattended.set(this_deployment.id is not None)
    try:
        with tags(TAG), leaving_when_paused():
            return work()
    except (HanyingError, OSError) as error:
        get_run_logger().error("%s", error)
        return Failed(message=str(error), data=HanyingError(str(error)))
    finally:
        log.removeHandler(relay)
        relay.close()


def _is_no_traceback_of_a_mistake(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HanyingError))


class _ProgressBars:
    """Updated from a thread of their own, so that a slow or absent server never holds up the work."""

    def __init__(self) -> None:
        self.latest: dict[str, Progress] = {}
        self.stopped = threading.Event()
        self.thread = threading.Thread(target=copy_context().run, args=(self._keep_updating,), daemon=True)
        self.thread.start()

    def _keep_updating(self) -> None:
        bars: dict[str, Any] = {}
        shown: dict[str, Progress] = {}
        stopped = False
        while not stopped:
            stopped = self.stopped.wait(SECONDS_BETWEEN_BAR_UPDATES)
            for task, progress in self.latest.copy().items():
                percent, description = 100 * min(progress.fraction, 1.0), f"{task} {progress.note}".strip()
                with suppress(Exception):  # the next round tries again
                    if task in bars and shown[task] != progress:
                        update_progress_artifact(bars[task], percent, description)
                    elif task not in bars and (percent < 100 or task == "train"):
                        bars[task] = create_progress_artifact(percent, description=description)
                    shown[task] = progress

    def close(self) -> None:
        self.stopped.set()
        self.thread.join(SECONDS_BETWEEN_BAR_UPDATES)


class _Relay(logging.Handler):
    def __init__(self, bars: _ProgressBars | None) -> None:
        super().__init__()
        self.bars = bars
        self.run_log = get_run_logger()
        self.context = copy_context()  # a stage's own threads do not know the run's server
        self.last_progress_at = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if progress := progress_of(record):
            if self.bars:
                self.bars.latest[progress.task] = progress
            if time.monotonic() - self.last_progress_at < SECONDS_BETWEEN_PROGRESS_LINES:
                return
            self.last_progress_at = time.monotonic()
        self.context.copy().run(self.run_log.log, record.levelno, "%s", record.getMessage())

    def close(self) -> None:
        if self.bars:
            self.bars.close()
        super().close()
