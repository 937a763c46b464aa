"""`python -m hanying.flows.tether PID MODULE ARGS...` runs a module, and stops it if process PID dies first."""

import runpy
import signal
import sys

from hanying.pipeline.system.orphans import when_orphaned

if __name__ == "__main__":
    when_orphaned(int(sys.argv[1]), lambda: signal.raise_signal(signal.SIGTERM))
    sys.argv = sys.argv[2:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
