"""`hanying inspect`: a page that shows what the model does with one sentence."""

import argparse
import logging
from pathlib import Path

from hanying.commands.options import add_beam_option, add_model_options, page_path, typed_text
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.pages.render import write_page
from hanying.pipeline.translate.bundle import export_format
from hanying.pipeline.translate.translator import Translator, find_model

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--src", type=typed_text, required=True, metavar="TEXT", help="the sentence to translate")
    add_model_options(parser)
    add_beam_option(parser)
    parser.add_argument(
        "--out", type=Path, default="inspect.html", metavar="PAGE.html", help="the page to write (default: %(default)s)"
    )


def run(args: argparse.Namespace) -> None:
    out = page_path(args.out)
    folder = find_model(args.model, args.lang)
    if export_format(folder):
        raise HanyingError(f"{folder} is an export, whose layers are hidden. Inspect the model that it came from.")
    translator = Translator(args.model, args.lang, args.beam).suited_to([args.src])
    log.info("model: %s (%s)", translator.folder, translator.bundle.lang)

    from hanying.pipeline.pages.inspection import inspect_page, inspect_sentence, sentences_of

    sentences = sentences_of(translator, args.src)
    if not sentences:
        raise HanyingError("--src has no words, so the model has nothing to translate. Give it a sentence.")
    if len(sentences) > 1:
        log.warning("The model translates this text in %d parts. The page shows the first.", len(sentences))
    page = inspect_page(translator, inspect_sentence(translator, sentences[0]), len(sentences))
    write_page(out, page)
    print(out)
