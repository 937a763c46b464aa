"""`accelerate launch -m hanying.train [CONFIG]`: the train stage alone, on the ranks of the user's own launch."""

import argparse
import logging
import os
from concurrent.futures import ThreadPoolExecutor

import psutil

from hanying.commands.console import ConsoleHandler, run_command
from hanying.commands.options import add_config_options, config_from
from hanying.pipeline.config import Config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.directions import with_back_translator
from hanying.pipeline.graph.job import Job
from hanying.pipeline.graph.launching.handover import PUBLISHED, Handover, RecordSender
from hanying.pipeline.graph.other_models import pinned, referenced_models
from hanying.pipeline.graph.plan import Step, plan_run, trained_before
from hanying.pipeline.graph.promotion import promote_if_first
from hanying.pipeline.graph.run import run_pipeline
from hanying.pipeline.stages.train.stopping import exit_when_orphaned
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.claims import claim_name
from hanying.pipeline.store.names import set_default_name

log = logging.getLogger("hanying.train")

# Read as torch loads. By default its idle threads spin for milliseconds, on cores that have other work.
BRIEF_SPINNING = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0"}


def main() -> None:
    for name, value in BRIEF_SPINNING.items():
        os.environ.setdefault(name, value)
    handover = Handover.from_environment()
    handler = RecordSender() if handover else ConsoleHandler()
    if int(os.environ.get("RANK", 0)):
        handler.setLevel(logging.ERROR)  # rank 0 speaks for all
    run_command(lambda: _train_for_a_run(handover) if handover else _train_by_hand(), handler)


def _train_for_a_run(handover: Handover) -> None:
    exit_when_orphaned(handover.parent)
    from hanying.pipeline.graph.launching.rank import run_rank

    if run_rank(handover.job, handover.superseded, handover.processes):
        log.info(PUBLISHED)


def _train_by_hand() -> None:
    parser = argparse.ArgumentParser(prog="accelerate launch [its flags] -m hanying.train", description=__doc__)
    add_config_options(parser)
    store = Store.default()
    config = config_from(parser.parse_args())
    if config.both_directions:
        raise HanyingError("A launch trains one direction. Launch once with --lang zh2en, and once with --lang en2zh.")
    config = pinned(config, store)
    launched = "RANK" in os.environ or "ACCELERATE_MIXED_PRECISION" in os.environ
    if launched:
        exit_when_orphaned(os.getppid())
    if config.data.monolingual:
        clean = run_pipeline(config, store, until="clean").stages["clean"].artifact
        config = with_back_translator(config, store, clean, lambda reverse: _back_translator(reverse, store, clean))
    with ThreadPoolExecutor(1) as thread:  # a large corpus is hashed while torch loads
        steps = thread.submit(plan_run, config, store, until="encode")
        from hanying.pipeline.graph.launching.rank import run_rank
    versions = _encoded_data(config, store, steps.result()) | referenced_models(config, store)
    job = Job(STAGES["train"], config, store, STAGES["train"].fill(versions))
    expected = config.train.processes or (_processes_asked_of_launcher() if launched else None)
    with claim_name(store, config.name, config.lang) as claim:
        claim.use(*job.inputs.values())
        published = run_rank(job, None, expected)
    if not int(os.environ.get("RANK", 0)) and (model := job.current()):
        promote_if_first(store, config, model)
        set_default_name(store, config.name, config.lang)
        log.info("train: %s, %s, in %s", model.id, "built" if published else "cached", model.path)
        log.info("To score it, and promote it if it is better, give `hanying run` the same arguments.")


def _back_translator(reverse: Config, store: Store, clean: Artifact) -> Artifact:
    if not (model := trained_before(reverse, store, clean)):
        raise HanyingError(
            f"Back-translation needs a model for {reverse.lang}, and a launch trains only one model. "
            "First give `hanying run` the same arguments and `--until encode`, or set train.back_translator."
        )
    return model


def _encoded_data(config: Config, store: Store, steps: list[Step]) -> dict[str, Artifact]:
    """Data that is there is taken with no network. Else one rank builds each stage as the rest wait on its lock.

    This happens before the ranks join, so no collective is waiting meanwhile.
    """
    found = {step.stage: step.reused for step in steps if step.reused}
    if len(found) == len(steps):
        return found
    return {stage: outcome.artifact for stage, outcome in run_pipeline(config, store, until="encode").stages.items()}


def _processes_asked_of_launcher() -> int | None:
    """`--cpu --num_processes 2` silently starts one process, and only the launcher's command line shows it."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--num_processes", "--num-processes", type=int)
    return parser.parse_known_args(psutil.Process(os.getppid()).cmdline())[0].num_processes


if __name__ == "__main__":
    main()
