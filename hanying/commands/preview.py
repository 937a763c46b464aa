"""`hanying preview`: a source's pairs as they are read, before any cleaning."""

import argparse
import json
import logging
import sys
from typing import get_args

from hanying.commands.console import printable
from hanying.pipeline.config.data import ROLE_NAMES, Format

log = logging.getLogger(__name__)

FIRST_PAIRS = 10
MOST_LINES_NAMED = 5
OPTIONS = ("format", "zh_column", "en_column", "encoding")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a file, folder, glob or URL")
    parser.add_argument("--all", action="store_true", help=f"show every pair, not the first {FIRST_PAIRS}")
    parser.add_argument("--json", action="store_true", help='print {"zh": ..., "en": ...}, one pair a line')
    parser.add_argument("--format", choices=get_args(Format), help="try this as the source's `format`")
    parser.add_argument("--zh-column", metavar="COLUMN", help="try this name or number as the source's `zh_column`")
    parser.add_argument("--en-column", metavar="COLUMN", help="the same for `en_column`")
    parser.add_argument("--encoding", help="the same for `encoding`")


def run(args: argparse.Namespace) -> None:
    from hanying.pipeline.sources.corpora import is_whole, open_paths

    options = {option: getattr(args, option) for option in OPTIONS}
    with open_paths([{"path": path, **options} for path in args.paths], "train") as corpora:
        for corpus in corpora:
            shown, incomplete, lines = 0, 0, list[int]()
            for batch in corpus.rows():
                pairs = batch.filter(is_whole())[: None if args.all else FIRST_PAIRS - shown]
                rows = pairs.select("line", "zh", "en").iter_rows()
                sys.stdout.writelines(
                    _as_json(zh, en) if args.json else _as_text(line, zh, en) for line, zh, en in rows
                )
                shown += len(pairs)
                one_sided = batch.filter(~is_whole(), batch["problem"].is_null())["line"]
                incomplete += len(one_sided)
                lines += one_sided[: MOST_LINES_NAMED - len(lines)].to_list()
                if shown == FIRST_PAIRS and not args.all:
                    log.info("%s: the first %d pairs; --all shows the rest", corpus.name, shown)
                    break
            else:
                log.info("%s: %s pairs", corpus.name, f"{shown:,}")
            if incomplete:
                places = ", ".join(map(str, lines))
                log.warning("%s: %d row(s) with one side empty, at line %s", corpus.name, incomplete, places)
            for other in corpus.held_out:
                log.info("%s: %s is %s data, and is not shown", corpus.name, other.file_names, ROLE_NAMES[other.role])


def _as_json(chinese: str, english: str) -> str:
    return printable(json.dumps({"zh": chinese, "en": english}, ensure_ascii=False)) + "\n"


def _as_text(line: int, chinese: str, english: str) -> str:
    return f"{line:>7}  zh  {printable(chinese)}\n{'':>7}  en  {printable(english)}\n"
