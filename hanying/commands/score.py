"""`hanying score`: sacreBLEU's BLEU and chrF for a file of translations."""

import argparse
import json
import re
from typing import Any

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.sources.readers.columns import share_in
from hanying.pipeline.sources.readers.text import read_lines
from hanying.pipeline.text.languages import DIRECTIONS, LANGUAGE_NAMES, Direction, source_and_target
from hanying.pipeline.text.normalise.script import script_of_most
from hanying.pipeline.text.scoring import compare, score

SUBWORD_MARK = re.compile(r"\S@@( |$)|(^| )\u2581|@-@")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--hyp", required=True, metavar="FILE", help="the translations, one a line")
    parser.add_argument(
        "--ref", required=True, action="extend", nargs="+", metavar="FILE", help="one or more files of references"
    )
    parser.add_argument("--lang", required=True, choices=DIRECTIONS, help="the direction that was translated")
    parser.add_argument("--baseline", metavar="FILE", help="another system's translations, to test the difference")
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")


def run(args: argparse.Namespace) -> None:
    files = _read_aligned([args.hyp, *args.ref, *filter(None, [args.baseline])])
    for path in args.ref:
        _check_language(path, files[path], args.lang)
    references, (_, target) = [files[path] for path in args.ref], source_and_target(args.lang)
    for path, lines in files.items():
        _check_detokenised(path, lines)
    if target == "zh":
        _check_one_script(files)
    scores = score(files[args.hyp], references, target)
    if args.baseline:
        scores["comparison"] = compare(files[args.baseline], files[args.hyp], references, target)
    if args.json:
        print(json.dumps(scores))
        return
    print(f"{describe_scores(scores)}\n{scores['signature']}")
    if test := scores.get("comparison"):
        print(f"Against the baseline's BLEU {test['baseline_bleu']:.2f}: {test['verdict']} (p = {test['p_value']:.3f})")


def describe_scores(scores: dict[str, Any]) -> str:
    return f"BLEU {scores['bleu']:.2f} ± {scores['bleu_interval']:.2f}   chrF {scores['chrf']:.2f}"


def _read_aligned(paths: list[str]) -> dict[str, list[str]]:
    """Each file's lines. Blank lines at the end do not count, unless the other files have text beside them."""
    files = {path: read_lines(path) for path in paths}
    filled = {
        path: max((number for number, line in enumerate(lines, 1) if line.strip()), default=0)
        for path, lines in files.items()
    }
    count = max(filled.values())
    if any(len(lines) < count for lines in files.values()):
        counts = ", but ".join(f"{path} has {min(len(lines), count):,} lines" for path, lines in files.items())
        raise HanyingError(f"{counts}. Each needs one line for each sentence, in the same order.")
    return {path: lines[:count] for path, lines in files.items()}


def _check_language(path: str, lines: list[str], lang: Direction) -> None:
    """The other language's tokenizer would give a score that means nothing."""
    source, target = source_and_target(lang)
    if share_in(source, lines) > 0.9:
        raise HanyingError(
            f"{path} holds {LANGUAGE_NAMES[source]}, but references for {lang} are in {LANGUAGE_NAMES[target]}. "
            f"Give the other file, or --lang {target}2{source}."
        )


def _check_detokenised(path: str, lines: list[str]) -> None:
    marked = [number for number, line in enumerate(lines, 1) if SUBWORD_MARK.search(line)]
    if len(marked) > len(lines) / 50:
        raise HanyingError(
            f"{path} has subword marks (@@ or \u2581) in {len(marked):,} lines, the first being line {marked[0]}. "
            "BLEU would count pieces instead of words. Join the pieces into plain text first."
        )


def _check_one_script(files: dict[str, list[str]]) -> None:
    paths = {script_of_most(lines): path for path, lines in files.items()}
    if "simplified" in paths and "traditional" in paths:
        raise HanyingError(
            f"{paths['simplified']} is in simplified characters, and {paths['traditional']} in traditional ones, so "
            "even a perfect translation would score little. Convert one of them, for example with OpenCC."
        )
