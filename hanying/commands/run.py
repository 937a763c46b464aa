"""`hanying run`: the pipeline, by hand."""

import argparse
import json
import logging
import signal
from contextlib import ExitStack
from typing import Any

from hanying.commands.options import add_config_options, config_from
from hanying.commands.summary import print_summary, run_as_json
from hanying.flows.environment import prepare_environment
from hanying.pipeline.config import Config
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.directions import one_for_each_direction
from hanying.pipeline.graph.plan import plan_run
from hanying.pipeline.graph.run import RunResult, reuse_run, run_ahead, run_pipeline, stages_to_run
from hanying.pipeline.store import Store
from hanying.pipeline.store.names import set_default_name

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)
    parser.add_argument("--until", choices=STAGES, metavar="STAGE", help=f"stop after one of: {', '.join(STAGES)}")
    parser.add_argument("--rerun", choices=STAGES, metavar="STAGE", help="build this stage again, as a new attempt")
    parser.add_argument("--dry-run", action="store_true", help="say what would run, and why")
    parser.add_argument("--no-prefect", action="store_true", help="run the same stages with no Prefect server")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def run(args: argparse.Namespace) -> None:
    config, store = config_from(args), Store.default()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C: wait for training to save, and tidy up
    reports = {}
    with ExitStack() as servers:
        for one in one_for_each_direction(config, store):
            reports[one.lang] = _plan(one, store, args) if args.dry_run else _run(one, store, args, servers)
    if args.json:
        print(json.dumps(reports if config.both_directions else reports[config.lang], ensure_ascii=False))


def _run(config: Config, store: Store, args: argparse.Namespace, servers: ExitStack) -> dict[str, Any]:
    result = _carry_out(config, store, args, servers)
    if result.promotion:
        set_default_name(store, config.name, config.lang)
    if not args.json:
        print_summary(config, result)
    elif result.promotion:
        log.info("promotion: %s", result.promotion.describe())
    return run_as_json(result)


def _carry_out(config: Config, store: Store, args: argparse.Namespace, servers: ExitStack) -> RunResult:
    if args.no_prefect:
        return run_pipeline(config, store, args.until, args.rerun)
    stages_to_run(config, args.until, args.rerun)  # refuse a mistake before a server is started for it
    if not args.rerun and (result := reuse_run(config, store, args.until)):
        return result
    prepare_environment()
    from hanying.flows.servers import any_server

    ahead = []
    if starting := servers.enter_context(any_server()):  # the other direction finds it running
        ahead = run_ahead(config, store, args.until, args.rerun, is_time_up=starting.done)
    from hanying.flows.pipeline import run_by_hand
    from hanying.flows.setup import Setup

    if starting:
        starting.result()
    return run_by_hand(Setup.from_arguments(args).frozen_as(config), args.until, args.rerun, ahead)


def _plan(config: Config, store: Store, args: argparse.Namespace) -> dict[str, Any]:
    steps = plan_run(config, store, args.until, args.rerun)
    if not args.json:
        print(f"{config.name} ({config.lang})")
        for step in steps:
            print(f"{step.stage:<10} {step.reason} {step.reused.id if step.reused else ''}".rstrip())
    return {
        "stages": {
            s.stage: {"id": s.reused and s.reused.id, "cached": bool(s.reused), "reason": s.reason} for s in steps
        }
    }
