"""`hanying run`: the pipeline, by hand."""

import argparse
import json
import logging
import signal

from hanying.commands.options import add_config_options, config_from
from hanying.commands.summary import print_summary, run_as_json
from hanying.flows.environment import prepare_environment
from hanying.pipeline.config import Config
from hanying.pipeline.graph.declaration import STAGES
from hanying.pipeline.graph.plan import plan_run
from hanying.pipeline.graph.run import RunResult, reuse_run, run_pipeline, stages_to_run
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
    if args.dry_run:
        _print_plan(config, store, args)
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C: wait for training to save, and tidy up
    result = _carry_out(config, store, args)
    if result.promotion:
        set_default_name(store, config.name, config.lang)
    if not args.json:
        print_summary(config, result)
        return
    if result.promotion:
        log.info("promotion: %s", result.promotion.describe())
    print(json.dumps(run_as_json(result), ensure_ascii=False))


def _carry_out(config: Config, store: Store, args: argparse.Namespace) -> RunResult:
    if args.no_prefect:
        return run_pipeline(config, store, args.until, args.rerun)
    stages_to_run(config, args.until, args.rerun)  # refuse a mistake before a server is started for it
    if not args.rerun and (result := reuse_run(config, store, args.until)):
        return result
    prepare_environment()
    from hanying.flows.pipeline import run_by_hand
    from hanying.flows.setup import Setup

    return run_by_hand(Setup.from_arguments(args).frozen_as(config), args.until, args.rerun)


def _print_plan(config: Config, store: Store, args: argparse.Namespace) -> None:
    steps = plan_run(config, store, args.until, args.rerun)
    if args.json:
        stages = {
            s.stage: {"id": s.reused and s.reused.id, "cached": bool(s.reused), "reason": s.reason} for s in steps
        }
        print(json.dumps({"stages": stages}, ensure_ascii=False))
    else:
        for step in steps:
            print(f"{step.stage:<9} {step.reason} {step.reused.id if step.reused else ''}".rstrip())
