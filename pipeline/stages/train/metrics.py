"""Training's measurements, written to metrics.jsonl and for TensorBoard."""

import json
import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from hanying.pipeline.store.curves import METRICS


class Metrics:
    def __init__(self, folder: Path, resumed_step: int) -> None:
        """Rows after `resumed_step` are dropped, since those updates will be taken again."""
        self.file = folder / METRICS
        with self.file.open("a+b") as file:
            file.seek(0)
            kept = 0
            with suppress(ValueError):  # a kill can cut the last line short
                for line in file:
                    if not line.endswith(b"\n") or json.loads(line)["step"] > resumed_step:
                        break
                    kept += len(line)
            file.truncate(kept)
        self.events = folder / "tensorboard" / f"events.out.tfevents.{time.time():.6f}"
        self.events.parent.mkdir(exist_ok=True)
        self._add_event(0, file_version="brain.Event:2")
        self._add_event(resumed_step + 1, session_log={"status": SessionLog.START})  # hides earlier runs' later steps

    def write(self, step: int, seconds: float, **values: float) -> None:
        row = {name: float(f"{value:.7g}") if math.isfinite(value) else None for name, value in values.items()}
        with self.file.open("a", encoding="utf-8") as file:
            print(json.dumps({"step": step, "seconds": round(seconds, 2), **row}), file=file)
        self._add_event(step, summary={"value": [{"tag": name, "simple_value": one} for name, one in values.items()]})

    def _add_event(self, step: int, **content: Any) -> None:
        with self.events.open("ab") as file:  # SummaryWriter would take the path for UTF-8, whatever the locale
            RecordWriter(file).write(Event(wall_time=time.time(), step=step, **content).SerializeToString())
