"""Training's measurements, written to metrics.jsonl and for TensorBoard."""

import json
import math
from contextlib import suppress
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from hanying.pipeline.train.curves import METRICS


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
        self.board = SummaryWriter(str(folder / "tensorboard"), purge_step=resumed_step + 1, flush_secs=10)

    def write(self, step: int, seconds: float, **values: float) -> None:
        row = {name: float(f"{value:.7g}") if math.isfinite(value) else None for name, value in values.items()}
        with self.file.open("a", encoding="utf-8") as file:
            print(json.dumps({"step": step, "seconds": round(seconds, 2), **row}), file=file)
        for name, value in values.items():
            self.board.add_scalar(name, value, step)

    def close(self) -> None:
        self.board.close()
