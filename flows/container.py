"""`python -m hanying.flows.container COMMAND...` runs a worker as a container's main process.

A container ends with its main process, and a stopped worker leaves at once. This waits until a training has saved.
"""

import signal
import subprocess
import sys

from hanying.flows.processes import SECONDS_TO_SAVE_A_CHECKPOINT, stop_family

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    worker = subprocess.Popen(sys.argv[1:])
    try:
        sys.exit(worker.wait())
    except KeyboardInterrupt:
        stop_family(worker, SECONDS_TO_SAVE_A_CHECKPOINT)
