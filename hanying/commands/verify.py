"""`hanying verify`: find damage in the store."""

import argparse

from hanying.commands.tables import print_table
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store import Store
from hanying.pipeline.store.verify import damaged_records, verify_store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(args: argparse.Namespace) -> None:
    store = Store.default()
    if not store.root.is_dir():
        raise HanyingError(f"There is no store at {store.root}. Set HANYING_ARTIFACTS to its folder.")
    found = verify_store(store)
    damaged = {version: problems for version, problems in found.items() if problems}
    for version, problems in damaged.items():
        print_table(str(version.path), [(problem,) for problem in problems])
    records = damaged_records(store)
    print_table("Damaged records", [(path,) for path in records])
    if damaged:
        raise HanyingError(
            f"{len(damaged)} of {len(found)} versions are damaged. "
            "Restore those folders from a backup, or delete them and run again to rebuild them."
        )
    if records:
        raise HanyingError(
            f"{len(records)} of the records of names and promotions are damaged. Restore those files from a backup, "
            "or delete them and give each name its model again with `hanying promote ID`."
        )
    print(f"All {len(found)} versions in {store.root} match their manifests.")
