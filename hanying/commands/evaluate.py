"""`hanying evaluate`: an existing model's scores on new test data, and how much of that data it trained on."""

import argparse
import json
import logging

from hanying.commands.options import add_beam_option, add_model_options
from hanying.commands.score import describe_scores
from hanying.pipeline.config.load import load_config
from hanying.pipeline.stages.evaluate.new_data import evaluate_new_data
from hanying.pipeline.store import Store
from hanying.pipeline.translate.translator import Translator

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument(
        "--test", required=True, action="extend", nargs="+", metavar="PATH", help="a file, folder, glob or URL"
    )
    add_beam_option(parser)
    parser.add_argument("--json", action="store_true", help="print each test set's scores in one JSON object")


def run(args: argparse.Namespace) -> None:
    data = load_config(test=args.test).data.model_copy(update={"train": (), "valid": ()})
    translator = Translator(args.model, args.lang, args.beam).fixed
    log.info("model: %s (%s, %s)", translator.folder, translator.bundle.lang, translator.engine.name)
    results = evaluate_new_data(translator, data, Store.default())
    if args.json:
        print(json.dumps({"scores": results}, ensure_ascii=False))
        return
    for name, scores in results.items():
        print(f"{name}: {scores['sentences']:,} pairs\n  {describe_scores(scores)}\n  {scores['signature']}")
        if scores["overlap"] is None:
            print("  Overlap with the training data: unknown, because that data is not in the store.")
        else:
            share = scores["overlap"] / scores["sentences"]
            print(f"  Overlap with the training data: {scores['overlap']:,} pairs ({share:.1%}).")
        if "without_overlap" in scores:
            print(f"  Without them: {describe_scores(scores['without_overlap'])}")
