"""What every command does with the console: UTF-8 output, logs and progress on stderr, errors without tracebacks."""

import io
import json
import logging
import os
import re
import sys
import time
from collections.abc import Callable
from typing import NoReturn

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.progress import Progress, format_duration, progress_of

BAR_WIDTH = 24
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
SECONDS_BETWEEN_PLAIN_LINES = 30


class ConsoleHandler(logging.Handler):
    """Draws progress as a bar on a terminal, and as an occasional plain line in a log."""

    def __init__(self) -> None:
        super().__init__()
        self.on_terminal = sys.stderr.isatty()
        self.first_seen: dict[str, tuple[float, float]] = {}
        self.last_line_at = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        progress = progress_of(record)
        if progress is None:
            prefix = "warning: " if record.levelno == logging.WARNING else ""
            self.write(f"{prefix}{record.getMessage()}\n")
        elif progress.fraction >= 1:
            self.first_seen.pop(progress.task, None)
            self.write("")
        elif self.on_terminal:
            bar = ("━" * int(progress.fraction * BAR_WIDTH)).ljust(BAR_WIDTH, "·")
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            self.write(f"{progress.task} {bar} {self.describe(progress)}"[: width - 1])
        else:
            line = f"{progress.task}: {self.describe(progress)}\n"
            if time.monotonic() - self.last_line_at >= SECONDS_BETWEEN_PLAIN_LINES:
                self.write(line)

    def describe(self, progress: Progress) -> str:
        now = time.monotonic()
        started, first_fraction = self.first_seen.setdefault(progress.task, (now, progress.fraction))
        parts = [f"{progress.fraction:.0%}"] if progress.fraction or not progress.note else []
        if (gained := progress.fraction - first_fraction) > 0:
            parts.append(f"{format_duration((now - started) / gained * (1 - progress.fraction))} left")
        return ", ".join(filter(None, [*parts, progress.note]))

    def write(self, text: str) -> None:
        erase_bar = "\r\033[K" if self.on_terminal else ""
        print(erase_bar + text, end="", file=sys.stderr, flush=True)
        self.last_line_at = time.monotonic()


def run_command(command: Callable[[], int | None], handler: logging.Handler | None = None) -> NoReturn:
    """Run a command and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            shows_chinese = stream.isatty() and "中".encode(stream.encoding, "ignore")  # such as a GBK terminal
            stream.reconfigure(encoding=stream.encoding if shows_chinese else "utf-8", errors="backslashreplace")
    log = logging.getLogger("hanying")
    log.setLevel(logging.INFO)
    log.addHandler(handler or ConsoleHandler())
    log.propagate = False
    try:
        status = command() or 0
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # else Python complains again on exit
        status = 141
    except (HanyingError, OSError) as error:
        log.error("error: %s", error)
        status = 1
    except KeyboardInterrupt:
        log.error("interrupted")
        status = 130
    sys.exit(status)


def printable(text: str) -> str:
    """A text stays on its line, and cannot steer the terminal."""
    return UNPRINTABLE.sub(lambda match: json.dumps(match[0])[1:-1].replace("\x7f", r"\u007f"), text)
