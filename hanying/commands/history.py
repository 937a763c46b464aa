"""`hanying history`: every model of a name, and how to go back to one."""

import argparse
import json
from dataclasses import asdict

from hanying.commands.options import page_path
from hanying.commands.tables import format_time
from hanying.pipeline.errors import HanyingError, suggest
from hanying.pipeline.graph.history import History, history_of
from hanying.pipeline.store import Store
from hanying.pipeline.store.lineage import readable
from hanying.pipeline.store.names import all_names, default_name
from hanying.pipeline.text.languages import DIRECTIONS, Direction


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="the name of the models (default: the last run's)")
    parser.add_argument("--lang", choices=DIRECTIONS, help="which of the name's directions")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--out", metavar="PAGE.html", help="write a page, with the scores over time")


def run(args: argparse.Namespace) -> None:
    store, out = Store.default(), args.out and page_path(args.out)
    history = history_of(store, *_name_and_direction(store, args.name, args.lang))
    if out:
        from hanying.pipeline.pages.history import history_page
        from hanying.pipeline.pages.render import write_page

        write_page(out, history_page(asdict(history)))
    if args.json:
        print(json.dumps(asdict(history), ensure_ascii=False))
    elif out:
        print(out)
    else:
        _print(history)


def _name_and_direction(store: Store, name: str | None, lang: Direction | None) -> tuple[str, Direction]:
    """The last run's comes first, then those with a promoted model."""
    trained = [(one.manifest.name, one.manifest.settings["lang"]) for one in readable(store, "train")]
    default, promoted = default_name(store), sorted(all_names(store), key=lambda one: one[1] != "zh2en")
    known = [*filter(None, [default]), *promoted, *trained]
    names = sorted({one for one, _ in known})
    if not names:
        raise HanyingError(f"{store.root} has no models yet. `hanying run` trains one.")
    if not name and not default and len(names) > 1:
        raise HanyingError(f"Which name? Give one of: {', '.join(names)}.")
    if (name := name or known[0][0]) not in names:
        raise HanyingError(f"No model has the name {name}. {suggest(name, names)}")
    if not (fitting := [one for one in known if one[0] == name and lang in (None, one[1])]):
        raise HanyingError(f"{name} has no {lang} model.")
    return fitting[0]


def _print(history: History) -> None:
    scored = f"BLEU on {history.sentences:,} validation sentences that none of them trained on"
    print(f"{history.name} ({history.lang}): {scored if history.sentences else 'no set is new to all of these'}\n")
    for model in history.models:
        row = model.as_row()
        print(f"{format_time(model.created)}  {model.id}  BLEU {row['BLEU']:>5}  {row['status']}")
        for head in ("what changed", "why")[not model.changes :]:
            print(f"    {head}: {row[head]}")
    print()
    if history.undo:
        print(f"To undo the last promotion: {history.undo}")
    print("To use any of them: hanying promote MODEL\nTo compare two: hanying diff MODEL MODEL --out diff.html")
