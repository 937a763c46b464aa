"""One rank's life: join the others, train under rank 0's lock, publish, and name the cause of any failure."""

import logging
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.job import Job
from hanying.pipeline.graph.launching.handover import LOST_RANK
from hanying.pipeline.graph.provenance import provenance_of
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.trainer import CHECKPOINTS
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.folders import takes
from hanying.pipeline.system.allocator import keep_freed_memory
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.translate.card import write_card

log = logging.getLogger(__name__)

SUMMARY = "summary.json"


def run_rank(job: Job, superseded: str | None, expected_ranks: int | None) -> Artifact | None:
    """Returns what rank 0 published. A current version other than `superseded` means there is nothing to do."""
    keep_freed_memory()
    with _causes_named():
        ranks = Ranks(job.config.train)
        _check_group(job, ranks, expected_ranks)
        with _main_holds_lock(job, ranks):
            current = job.current()
            if ranks.from_main(current is not None and current.id != superseded):
                return None
            return _train_and_publish(job, ranks)


def _check_group(job: Job, ranks: Ranks, expected: int | None) -> None:
    if expected and ranks.count != expected:
        raise HanyingError(
            f"{expected} processes were asked for, but {ranks.count} joined. With `accelerate launch`, give "
            f"`--multi_gpu --num_processes {expected}`, on CPUs too: with `--cpu` it starts only one."
        )
    if len(set(ranks.gather(job.key))) > 1:
        raise HanyingError("The ranks disagree on the data or the settings. Give every node the same config and store.")


@contextmanager
def _main_holds_lock(job: Job, ranks: Ranks) -> Iterator[None]:
    lock = job.store.key_lock("train", job.key)
    # Asking again and again, together, keeps a long wait from tripping a collective's time-out.
    attempts = 0
    while not ranks.from_main(ranks.is_main and takes(lock)):
        if (attempts := attempts + 1) == 1:
            log.info("train: waiting for another run that is training the same model")
        time.sleep(0.5)
    try:
        yield
    finally:
        lock.release()


def _train_and_publish(job: Job, ranks: Ranks) -> Artifact | None:
    out = job.store.partial("train", job.key)
    # The summary marks training as over, so a kill after the checkpoints are removed loses nothing.
    if ranks.from_main(not (out / SUMMARY).exists()):
        if ranks.is_main:
            job.check_inputs()
        out.mkdir(parents=True, exist_ok=True)
        ranks.gather(None)
        figures = job.call(ranks=ranks)
        if ranks.is_main:
            write_card(out / "model", provenance_of(job, figures))
            write_json(out / SUMMARY, figures)
    elif ranks.is_main:
        figures = read_json(out / SUMMARY)
        figures["resumed_from"] = figures["steps"]
    artifact = None
    if ranks.is_main:
        shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
        artifact = job.publish(figures, figures["training_seconds"])
    ranks.gather(None)
    ranks.accelerator.end_training()
    return artifact


@contextmanager
def _causes_named() -> Iterator[None]:
    resume = "The last checkpoint is intact, and the same command resumes from it."
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, torch.OutOfMemoryError | MemoryError) or "allocate memory" in str(error):
            raise HanyingError(f"Training ran out of memory. Lower train.micro_batch_tokens. {resume}") from error
        if isinstance(error, torch.distributed.DistError) or re.search("gloo|NCCL|by peer", str(error)):
            raise HanyingError(f"{LOST_RANK} ({str(error).splitlines()[0]}). {resume}") from error
        raise
    except OSError as error:
        raise HanyingError(f"Training could not read or write its files: {error}. {resume}") from error
