"""What passes between a run and the ranks that it launches: the job going down, and log records coming up."""

import json
import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hanying.pipeline.config import Config
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.job import Job
from hanying.pipeline.graph.other_models import named_models
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import OTHER_MODELS
from hanying.pipeline.system.progress import Progress, progress_of

JOB_VARIABLE = "HANYING_TRAIN_JOB"
RECORD_MARK = "hanying-record "
LOST_RANK = "Training lost contact with another rank"
PUBLISHED = "published"


@dataclass(frozen=True)
class Handover:
    job: Job
    superseded: str | None  # the id of the version that a forced rerun is to follow
    processes: int
    parent: int  # a process id

    def as_environment(self) -> dict[str, str]:
        job = self.job
        fields = {
            "config": job.config.model_dump(
                mode="json", include={"name", *(name.partition(".")[0] for name in job.stage.sections)}
            ),
            "store": str(job.store.root),
            "inputs": {slot: str(artifact.path) for slot, artifact in job.inputs.items()},
            "rest": [self.superseded, self.processes, self.parent],
        }
        return {JOB_VARIABLE: json.dumps(fields)}

    @classmethod
    def from_environment(cls) -> Handover | None:
        if JOB_VARIABLE not in os.environ:
            return None
        fields = json.loads(os.environ[JOB_VARIABLE])
        config = Config.model_validate(fields["config"])
        # As a path, a model enters the key by its content, as it did for the run.
        config = config.with_training(**{OTHER_MODELS[slot]: folder for slot, folder in named_models(config).items()})
        inputs = {slot: Artifact(Path(path)) for slot, path in fields["inputs"].items()}
        return cls(Job(STAGES["train"], config, Store(Path(fields["store"])), inputs), *fields["rest"])


class RecordSender(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        line = RECORD_MARK + json.dumps([record.levelno, record.getMessage(), progress_of(record)]) + "\n"
        with suppress(OSError):  # the parent may be dead while this rank still has a checkpoint to save
            os.write(1, line.encode())


def parse_record(line: str) -> tuple[int, str, Progress | None] | None:
    """The level, message and progress of a line that RecordSender wrote; None for any other output."""
    try:
        level, message, progress = json.loads(line.partition(RECORD_MARK)[2])
    except ValueError:
        return None
    return level, message, progress and Progress(*progress)
