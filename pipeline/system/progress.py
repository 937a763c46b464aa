"""Progress travels as log records, so that a terminal, a log file and the Prefect UI can each show it their own way."""

import logging
from typing import NamedTuple

log = logging.getLogger("hanying.progress")


class Progress(NamedTuple):
    task: str
    fraction: float
    note: str


def report_progress(task: str, fraction: float, note: str = "") -> None:
    """Say how far `task` has come. A fraction of 1 ends it."""
    log.info("%s: %.0f%% %s", task, 100 * fraction, note, extra={"progress": Progress(task, fraction, note)})


def progress_of(record: logging.LogRecord) -> Progress | None:
    return getattr(record, "progress", None)


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
