"""Command-line options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store import Store
from hanying.pipeline.text.languages import DIRECTIONS

if TYPE_CHECKING:
    from hanying.pipeline.config import Config


def add_config_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", nargs="?", metavar="CONFIG", help="a YAML file or a shipped recipe's name")
    purposes = {
        "--corpus": "to train on",
        "--valid": "to validate on",
        "--test": "to score on",
        "--monolingual": "of text in the target language, to back-translate",
    }
    for flag, purpose in purposes.items():
        parser.add_argument(
            flag, action="extend", nargs="+", default=[], metavar="PATH", help=f"a file, folder, glob or URL {purpose}"
        )
    parser.add_argument(
        "--lang", choices=[*DIRECTIONS, "both"], help="the direction to train (default: the config's, or zh2en)"
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="override a setting, as in train.max_minutes=10"
    )


def config_from(args: argparse.Namespace) -> Config:
    # Translating from an export must not need pydantic.
    from hanying.pipeline.config.load import load_config
    from hanying.pipeline.graph.naming import settle_name

    config = load_config(args.config, args.corpus, args.valid, args.test, args.lang, args.set, args.monolingual)
    return settle_name(config, Store.default(), getattr(args, "dry_run", False))


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help="a name, an id, a bundle folder or an export folder (default: the last run's)")
    parser.add_argument("--lang", choices=DIRECTIONS, help="the direction (default: the text's, or the model's)")


def add_reference_options(parser: argparse.ArgumentParser) -> None:
    purposes = {"--glossary": "terms and their translations", "--memory": "translations to use as they are"}
    for flag, purpose in purposes.items():
        parser.add_argument(flag, action="append", metavar="FILE", help=f"{purpose}, in any format of a corpus")


def add_beam_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--beam", type=int, default=5, metavar="N", help="the beam size; 1 is greedy (default: 5)")


def page_path(out: str | Path) -> Path:
    if (path := Path(out).expanduser()).suffix.lower() not in (".html", ".htm"):
        raise HanyingError(f"--out must end in .html for a browser to open it, and {path} does not.")
    return path


def typed_text(argument: str) -> str:
    """Bytes that the locale cannot read are taken for UTF-8. Left as they are, they would be dropped in silence."""
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise argparse.ArgumentTypeError("the text is neither in UTF-8 nor in the locale's encoding") from None
