"""The server and worker processes that Hanying starts, none of which outlives it."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

LAST_LINES_SHOWN = 5
SECONDS_TO_SAVE_A_CHECKPOINT = 45
# Elsewhere than on Windows, UTF-8 mode would also change what the paths in a deployment mean.
UTF8_OUTPUT = {"PYTHONUTF8": "1"} if os.name == "nt" else {"PYTHONIOENCODING": "utf-8"}


def is_alive(process: psutil.Process) -> bool:
    """In a container with no init, an orphan that has ended stays a zombie."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@dataclass
class Service:
    """A Python module in a process of its own, with its output in a file."""

    title: str
    arguments: list[str]
    environment: dict[str, str]
    log_file: Path
    process: subprocess.Popen[bytes] | None = field(default=None, init=False)

    def start(self) -> None:
        self.log_file.parent.mkdir(parents=True, exist_ok=True)
        with self.log_file.open("ab") as output:
            self.process = subprocess.Popen(
                # -P: a file of the user's in the working folder must not shadow a library.
                [sys.executable, "-P", "-m", "hanying.flows.tether", str(os.getpid()), *self.arguments],
                env={**os.environ, **UTF8_OUTPUT, **self.environment},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl+C is for the owner, which stops things in order
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )

    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def last_words(self) -> str:
        lines = self.log_file.read_text(encoding="utf-8", errors="replace").strip().splitlines()
        return "\n".join([f"The end of {self.log_file}:", *lines[-LAST_LINES_SHOWN:]])

    def stop(self, grace_seconds: float) -> None:
        """Stop it and all that it started."""
        if self.process is not None:
            stop_family(self.process, grace_seconds)


def stop_family(process: subprocess.Popen[bytes], grace_seconds: float) -> None:
    """Ask a process and all that it started to stop, wait for the last of them, and then kill what is left."""
    if process.poll() is not None:
        return
    root = psutil.Process(process.pid)
    family = [root, *root.children(recursive=True)]
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for member in family:
            with suppress(psutil.NoSuchProcess):
                stop(member)
        deadline = time.monotonic() + grace_seconds
        while (family := list(filter(is_alive, family))) and time.monotonic() < deadline:
            time.sleep(0.05)
    process.wait()
