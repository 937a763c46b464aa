"""`hanying translate`: one text, standard input line for line, or a prompt on a terminal."""

import argparse
import contextlib
import gc
import io
import json
import logging
import sys
from collections.abc import Iterable, Iterator
from typing import cast

from hanying.commands.options import add_beam_option, add_model_options, typed_text
from hanying.pipeline.translate.engines.engine import DEVICES
from hanying.pipeline.translate.lines import lines_as_they_come
from hanying.pipeline.translate.translator import Translator

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument(
        "--src", type=typed_text, metavar="TEXT", help="the text to translate (default: standard input)"
    )
    add_beam_option(parser)
    parser.add_argument("--device", choices=DEVICES, help="where to translate (default: the GPUs, if there are any)")
    parser.add_argument("--bf16", action="store_true", help="faster on a CPU that has bf16; some close calls change")
    parser.add_argument(
        "--n-best", type=int, metavar="N", help="for each line, print a JSON list of its N best translations and scores"
    )


def run(args: argparse.Namespace) -> None:
    with _no_garbage_collection():
        translator = Translator(args.model, args.lang, args.beam, bf16=args.bf16, device=args.device)
    log.info("model: %s (%s, %s)", translator.folder, translator.bundle.lang, translator.engine.name)
    batches: Iterable[list[str]]
    if args.src is not None:
        batches = [args.src.split("\n")]
    elif sys.stdin.isatty():
        batches = _prompt(translator.source)
    else:
        batches = lines_as_they_come(cast(io.BufferedReader, sys.stdin.buffer), translator.engine.bulk)
    for lines in batches:
        if args.n_best is None:
            answers = translator.translate_batch(lines)
        else:
            answers = [
                json.dumps([{"text": text, "score": round(score, 4)} for text, score in best], ensure_ascii=False)
                for best in translator.n_best_batch(lines, args.n_best)
            ]
        print("\n".join(answers), flush=True)


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Searching torch's modules for garbage, as they load and again on exit, would take a fifth of a cold start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _prompt(language: str) -> Iterator[list[str]]:
    log.info("Type a line to translate it. %s ends.", "Ctrl-Z, Enter" if sys.platform == "win32" else "Ctrl-D")
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  (importing it gives input() history and editing)
    with contextlib.suppress(EOFError):
        while True:
            yield [input(f"{language}> " if sys.stdout.isatty() else "")]
    print(file=sys.stderr)
