"""Starting real trainings, and watching their processes."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from hanying.flows.processes import is_alive


def wait_for(condition, what, seconds=400, pause=0.3):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def alive(processes):
    return list(filter(is_alive, processes))


def family(process):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        return [root, *root.children(recursive=True)]
    return []


def kill_family(process):
    if process.poll() is None:
        for member in family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def start(module, *args, store, env=None):
    """`store` also marks the process and all its descendants, however they are later re-parented."""
    env = {
        **os.environ,
        "HANYING_ARTIFACTS": str(store),
        "OMP_NUM_THREADS": "1",
        **(env or {}),
    }
    command = [sys.executable, "-m", module, *map(str, args)]
    return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8")


def finish(process, check=True):
    output, errors = process.communicate(timeout=300)
    assert not check or process.returncode == 0, errors
    return output, errors


def processes_using(store):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get("HANYING_ARTIFACTS") == str(store):
                found.append(process)
    return found
