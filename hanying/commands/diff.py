"""`hanying diff`: two versions side by side."""

import argparse
import json
from dataclasses import asdict
from typing import Any

from hanying.commands.options import page_path
from hanying.commands.tables import print_table
from hanying.pipeline.graph.diff import diff_versions
from hanying.pipeline.store import Store
from hanying.pipeline.store.names import find_version


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="ID", help="the baseline: an id or its start, or a name")
    parser.add_argument("second", metavar="ID", help="the version to compare with it")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--out", metavar="PAGE.html", help="write a page that compares two models in detail")


def run(args: argparse.Namespace) -> None:
    store, out = Store.default(), args.out and page_path(args.out)
    first, second = find_version(store, args.first), find_version(store, args.second)
    if out:
        from hanying.pipeline.graph.comparison import compare_models
        from hanying.pipeline.pages.render import write_page

        write_page(out, compare_models(store, first, second))
        if not args.json:
            print(out)
            return
    difference = diff_versions(store, first, second)
    if args.json:
        print(json.dumps(asdict(difference), ensure_ascii=False))
        return
    versions = difference.versions.items()
    print_table("Versions", [(stage, old, "=" if old == new else "->", new) for stage, (old, new) in versions])
    for title, changes in (("Settings", difference.settings), ("Data", difference.data)):
        print_table(title, [(name, old, "->", new) for name, (old, new) in changes.items()] or [("the same",)])
    scores = [_score_row(name, score) for name, score in difference.scores.items()]
    print_table("BLEU", scores or [("not both have been evaluated",)])


def _score_row(name: str, score: dict[str, Any]) -> tuple[str | None, ...]:
    old, new = (None if bleu is None else f"{bleu:.2f}" for bleu in score["bleu"])
    if not (paired := score["paired"]):
        return name, old, "->", new, "no sentences in common, so these cannot be compared"
    test = (
        f"on {score['shared']:,} shared sentences {paired['baseline_bleu']:.2f} -> {paired['candidate_bleu']:.2f}: "
        f"{paired['verdict']} (paired bootstrap, p = {paired['p_value']:.3f})"
    )
    return name, old, "->", new, test
