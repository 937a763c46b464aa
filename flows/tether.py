"""`python -m hanying.flows.tether PID MODULE ARGS...` runs a module, and stops it if process PID dies first."""

import runpy
import signal
import sys
import threading
import time

import psutil

from hanying.flows.processes import is_alive


def _stop_after(owner: psutil.Process) -> None:
    while is_alive(owner):
        time.sleep(0.5)
    signal.raise_signal(signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_after, args=(psutil.Process(int(sys.argv[1])),), daemon=True).start()
    sys.argv = sys.argv[2:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
