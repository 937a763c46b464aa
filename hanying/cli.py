"""The `hanying` command: picks a subcommand and loads only that one's module."""

import argparse
import sys
from importlib import import_module

from hanying import __version__
from hanying.commands.console import run_command

# Each name is a module in hanying.commands with `add_arguments(parser)` and `run(args)`.
COMMANDS = {
    "run": "take a corpus to a trained, scored model, reusing every stage that is up to date",
    "translate": "translate a text, or standard input line for line",
    "preview": "show how a corpus file is read",
    "score": "score translations against references with sacreBLEU",
    "evaluate": "score a trained model on new test data",
    "inspect": "write a page that shows what the model does with one sentence",
    "export": "export a model to ONNX or CTranslate2",
    "serve": "serve a translation page and an HTTP API",
    "list": "list the models and the artifacts in the store",
    "show": "show one artifact's settings, inputs and figures",
    "history": "show every model of a name, with its score and why it was or was not promoted",
    "diff": "compare the settings, data and scores of two versions",
    "verify": "check every stored file against its manifest",
    "gc": "remove old versions from the store",
    "promote": "make a model the one that its name stands for",
    "up": "start a Prefect server and a worker, and register the deployments",
    "deploy": "register the deployments with an existing Prefect server",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="hanying", description="Train and use Chinese-English translation models.")
    parser.suggest_on_error = True
    parser.add_argument("--version", action="version", version=f"hanying {__version__}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        subparser.suggest_on_error = True
        if sys.argv[1:2] == [name]:
            command = import_module(f"hanying.commands.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    args = parser.parse_args(sys.argv[1:] or ["--help"])
    run_command(lambda: args.run(args))
