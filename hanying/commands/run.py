"""`hanying run`: the pipeline, by hand."""

import argparse
import json

from hanying.commands.options import add_config_options, config_from
from hanying.commands.summary import print_summary, run_as_json
from hanying.pipeline.graph import STAGES
from hanying.pipeline.plan import plan_run
from hanying.pipeline.run import run_pipeline
from hanying.pipeline.store import Store
from hanying.pipeline.store.names import set_default_name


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
        steps = plan_run(config, store, args.until, args.rerun)
        if args.json:
            stages = {
                s.stage: {"id": s.reused and s.reused.id, "cached": bool(s.reused), "reason": s.reason} for s in steps
            }
            print(json.dumps({"stages": stages}, ensure_ascii=False))
        else:
            for step in steps:
                print(f"{step.stage:<9} {step.reason} {step.reused.id if step.reused else ''}".rstrip())
        return
    result = run_pipeline(config, store, args.until, args.rerun)
    if "train" in result.stages:
        set_default_name(store, config.name, config.lang)
    if args.json:
        print(json.dumps(run_as_json(result), ensure_ascii=False))
    else:
        print_summary(config, result)
