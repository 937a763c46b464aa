"""Launching the ranks for a run: start them, pass on what they say, and leave none behind."""

import logging
import os
import queue
import re
import socket
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from importlib import resources

import psutil

from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.job import Job
from hanying.pipeline.graph.launching.handover import LOST_RANK, PUBLISHED, Handover, parse_record
from hanying.pipeline.stages.train.stopping import SECONDS_TO_SAVE
from hanying.pipeline.store import Artifact
from hanying.pipeline.system.allocator import TUNABLES_FOR_TENSORS
from hanying.pipeline.system.hardware import has_gpu_driver, usable_cores

log = logging.getLogger(__name__)


def launch_training(job: Job, superseded: Artifact | None) -> tuple[Artifact, bool]:
    """Returns the trained version, and whether another run had built it."""
    gpus = _visible_gpus(job.config.train)
    processes = job.config.train.processes or gpus or 1
    if processes > gpus > 0:
        raise HanyingError(
            f"train.processes is {processes}, but {gpus} GPUs are visible. For CPU ranks, set train.device=cpu."
        )
    environment = (
        os.environ | Handover(job, superseded.id if superseded else None, processes, os.getpid()).as_environment()
    )
    if processes > 1 and not gpus:
        environment |= {"ACCELERATE_USE_CPU": "true"}
        environment.setdefault("OMP_NUM_THREADS", str(max(1, usable_cores() // processes)))
    if not gpus:
        environment.setdefault("GLIBC_TUNABLES", TUNABLES_FOR_TENSORS)
    launch = _Launch(_command(processes), environment)
    try:
        launch.relay_until_exit()
    finally:
        launch.stop()
    artifact = job.current()
    if artifact is None or artifact == superseded:
        raise HanyingError(launch.cause_of_failure())
    return artifact, not launch.published


def _visible_gpus(config: TrainConfig) -> int:
    """Asked in a process of its own, or this one would hold torch in memory all through the training."""
    if config.device == "cpu" or not has_gpu_driver():
        return 0
    question = "import os, torch; print(torch.cuda.device_count(), flush=True); os._exit(0)"
    answer = subprocess.run([sys.executable, "-P", "-c", question], capture_output=True, check=False).stdout.split()
    return int(answer[-1]) if answer else 0  # the rank will say why torch does not load


def _command(processes: int) -> list[str]:
    python = [sys.executable, "-P", "-m"]  # -P keeps the user's own modules from shadowing a library's
    if processes == 1:
        return [*python, "hanying.train"]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # A config file of our own keeps the user's default Accelerate config from filling in anything.
    launch_file = resources.files("hanying.configs") / "accelerate" / "one-node.yaml"
    return [
        *[*python, "accelerate.commands.launch", "--config_file", str(launch_file), "--num_processes", str(processes)],
        *["--main_process_ip", "127.0.0.1", "--main_process_port", str(port), "--no_python", *python, "hanying.train"],
    ]


class _Launch:
    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self.process = psutil.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        self.published = False
        self.errors: list[str] = []
        self.other_output: deque[str] = deque(maxlen=200)
        self.lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def _read(self) -> None:
        with self.process.stdout as output:
            for line in output:
                self.lines.put(line)

    def relay_until_exit(self, seconds: float = float("inf")) -> None:
        """The pipe closes when the launcher and every rank are gone. Ranks whose launcher died leave by themselves."""
        deadline = time.monotonic() + seconds
        while (self.reader.is_alive() or not self.lines.empty()) and time.monotonic() < deadline:
            with suppress(queue.Empty):
                self._relay(self.lines.get(timeout=0.1).decode(errors="replace"))

    def _relay(self, line: str) -> None:
        if (record := parse_record(line)) is None:
            self.other_output.append(line)
            return
        level, message, progress = record
        if level >= logging.ERROR:
            self.errors.append(message.removeprefix("error: "))
        elif message == PUBLISHED:
            self.published = True
        else:
            log.log(level, "%s", message, extra={"progress": progress})

    def stop(self) -> None:
        """Ask for a save, wait for it, and then kill whatever is left."""
        family: list[psutil.Process] = [self.process]
        try:
            if self.reader.is_alive():
                with suppress(psutil.NoSuchProcess):
                    family += self.process.children(recursive=True)
                    if sys.platform != "win32":  # there it would kill, and Ctrl-C has reached the ranks by itself
                        self.process.terminate()
                self.relay_until_exit(SECONDS_TO_SAVE)
                for message in self.errors[:1]:
                    log.info("train: %s", message)
            else:
                psutil.wait_procs(family, timeout=SECONDS_TO_SAVE)
        finally:
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self.status = self.process.wait()

    def cause_of_failure(self) -> str:
        """The ranks' own account if there is one, since the launcher reports any failure as status 1."""
        output = "".join(self.other_output)
        if self.status == -9 or re.search(r"exitcode\s*: -9\b", output):
            return (
                "A training process was killed (SIGKILL). The system does that when memory runs out: if nobody else "
                "did, lower train.micro_batch_tokens. The same command resumes from the last checkpoint."
            )
        if causes := [error for error in self.errors if not error.startswith(LOST_RANK)]:
            return causes[0]
        return "\n".join([f"Training ended with status {self.status}.", *self.errors[:1], *output.splitlines()[-30:]])
