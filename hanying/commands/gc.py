"""`hanying gc`: show old versions, and delete them when told to."""

import argparse

from hanying.commands.tables import format_size, print_table
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store import Store
from hanying.pipeline.store.gc import collect_garbage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keep", type=int, default=3, metavar="N", help="versions to keep of each name's stages (default: 3)"
    )
    parser.add_argument("--name", help="leave other names' versions alone")
    parser.add_argument("--delete", "--yes", action="store_true", help="delete them; without this, only show them")


def run(args: argparse.Namespace) -> None:
    if args.keep < 0:
        raise HanyingError("--keep takes a number from 0 up.")
    store = Store.default()
    garbage = collect_garbage(store, args.keep, args.delete, args.name) if store.root.is_dir() else []
    if not garbage:
        print(f"Nothing to remove from {store.root}.")
        return
    rows = [
        (item.path.parent.name, item.path.name, item.name or "unfinished", format_size(item.size)) for item in garbage
    ]
    print_table("Deleted" if args.delete else "Would delete", rows)
    size = format_size(sum(item.size for item in garbage))
    print(f"Freed {size}." if args.delete else f"Nothing was deleted. Add --delete to free {size}.")
