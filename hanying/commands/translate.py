"""`hanying translate`: files and folders, one text, standard input line for line, or a prompt on a terminal."""

import argparse
import contextlib
import gc
import io
import json
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from hanying.commands.options import add_beam_option, add_model_options, add_reference_options, typed_text
from hanying.commands.review import review
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.system.progress import report_progress
from hanying.pipeline.translate.engines.engine import DEVICES
from hanying.pipeline.translate.files import FileJob
from hanying.pipeline.translate.lines import lines_as_they_come
from hanying.pipeline.translate.translator import Translator

log = logging.getLogger(__name__)

FEWEST_LINES_FOR_PROGRESS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="a file or a folder, which keeps its format"
    )
    parser.add_argument("--out", metavar="PATH", help="the file or folder to write (default: standard output)")
    parser.add_argument("--in-place", action="store_true", help="overwrite each FILE with its translation")
    add_model_options(parser)
    add_reference_options(parser)
    parser.add_argument(
        "--src", type=typed_text, metavar="TEXT", help="the text to translate (default: standard input)"
    )
    add_beam_option(parser)
    parser.add_argument("--device", choices=DEVICES, help="where to translate (default: the GPUs, if there are any)")
    parser.add_argument("--bf16", action="store_true", help="faster on a CPU that has bf16; some close calls change")
    as_json = parser.add_mutually_exclusive_group()
    as_json.add_argument(
        "--json", action="store_true", help="for each line, print its text, origin, confidence and flags"
    )
    as_json.add_argument(
        "--n-best", type=int, metavar="N", help="for each line, print a JSON list of its N best translations and scores"
    )


def run(args: argparse.Namespace) -> None:
    _check(args)
    job = FileJob([path.expanduser() for path in args.files], args.out, args.in_place) if args.files else None
    with _no_garbage_collection():
        options = {option: getattr(args, option) for option in ("bf16", "device", "glossary", "memory")}
        translator = Translator(args.model, args.lang, args.beam, **options)
    if job:
        _translate_files(job, _named(translator.suited_to(job.texts)), args)
    elif args.src is not None:
        _print_lines(_named(translator.suited_to([args.src])), args.src.split("\n"), args)
    elif sys.stdin.isatty():
        _named(translator)
        for line in _prompt(translator.source):
            _print_lines(translator, [line], args)
    else:
        _translate_stream(translator, args)


def _check(args: argparse.Namespace) -> None:
    if args.out is not None:
        is_folder = args.out.endswith(("/", os.sep)) and len(args.files) == 1 and not args.files[0].is_dir()
        args.out = Path(args.out, args.files[0].name if is_folder else "").expanduser()
    if args.files and (args.src is not None or args.n_best is not None):
        raise HanyingError("--src and --n-best are for lines of text. Leave them out with a FILE.")
    if not args.files and (args.out or args.in_place):
        raise HanyingError("--out and --in-place need a FILE. To save other translations, end the command with > PATH.")
    if args.out and args.in_place:
        raise HanyingError("Give --out or --in-place, not both.")
    if not args.files and args.src is None and sys.stdin is None:
        raise HanyingError("Standard input is closed. Give a FILE, or a text after --src.")
    is_printable = len(args.files) == 1 and args.files[0].suffix.lower() not in (".docx", ".xlsx", ".xlsm")
    if args.files and not (args.out or args.in_place or args.json or (is_printable and not args.files[0].is_dir())):
        raise HanyingError("Only one text file can be printed. Give --out PATH.")


def _named(translator: Translator) -> Translator:
    log.info("model: %s (%s, %s)", translator.folder, translator.bundle.lang, translator.engine.name)
    return translator


def _translate_files(job: FileJob, translator: Translator, args: argparse.Namespace) -> None:
    passages = job.translate(translator.assess, translator.engine.bulk)
    job.write(translator.target)
    if args.json:
        sys.stdout.writelines(f"{_as_json(passage._asdict())}\n" for passage in passages)
    elif not (args.out or args.in_place):
        sys.stdout.buffer.write(job.content(job.tasks[0], translator.target))
    log.info("%s", review(passages))


def _translate_stream(translator: Translator, args: argparse.Namespace) -> None:
    """The first lines that are in a language choose the direction. It is an error if no line was for the model."""
    stream = cast(io.BufferedReader, sys.stdin.buffer)
    size = stream.seekable() and os.fstat(stream.fileno()).st_size
    chosen, problem, done = None, None, 0
    for lines in lines_as_they_come(stream, translator.engine.bulk):
        if chosen is None and (chosen := translator.directed_at(lines)):
            problem = chosen.wrong_direction(lines) if translator.follows_text else None
            _named(chosen)
        _print_lines(chosen or translator, lines, args)
        problem = problem if chosen and problem and chosen.copies(lines) else None
        done += len(lines)
        if not sys.stdout.isatty() and done >= FEWEST_LINES_FOR_PROGRESS:  # a pipe's length is unknown
            report_progress("Translating", min(stream.tell() / size, 0.999) if size else 0, f"{done:,} lines")
    report_progress("Translating", 1)
    if problem:
        raise HanyingError(problem)


def _print_lines(translator: Translator, lines: list[str], args: argparse.Namespace) -> None:
    if args.json:
        answers = [_as_json(translation._asdict()) for translation in translator.assess(lines)]
    elif args.n_best is None:
        answers = translator.translate_batch(lines)
    else:
        ranked = translator.n_best_batch(lines, args.n_best)
        answers = [_as_json([{"text": text, "score": round(score, 4)} for text, score in best]) for best in ranked]
    print("\n".join(answers), flush=True)


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Searching torch's modules for garbage, as they load and again on exit, would take a fifth of a cold start."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _prompt(language: str) -> Iterator[str]:
    log.info("Type a line to translate it. %s ends.", "Ctrl-Z, Enter" if sys.platform == "win32" else "Ctrl-D")
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  (importing it gives input() history and editing)
    with contextlib.suppress(EOFError):
        while True:
            yield input(f"{language}> " if sys.stdout.isatty() else "")
    print(file=sys.stderr)
