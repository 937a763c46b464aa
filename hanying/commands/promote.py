"""`hanying promote`: override promotion, or roll it back."""

import argparse

from hanying.pipeline.errors import HanyingError, suggest
from hanying.pipeline.graph.promotion import promote_by_hand
from hanying.pipeline.store import Store
from hanying.pipeline.store.lineage import own_versions
from hanying.pipeline.store.names import all_promoted
from hanying.pipeline.store.verify import damage_in


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id of a model, or of its evaluation")
    parser.add_argument("--name", help="the name to promote it as (default: the one it was trained for)")


def run(args: argparse.Namespace) -> None:
    store = Store.default()
    version = store.find(args.id)
    model = own_versions(version).get("train")
    if model is None:
        raise HanyingError(f"{version.id} is a {version.stage} artifact, not a model. Try `hanying list train`.")
    if problems := damage_in(model):
        raise HanyingError(f"{model.path} is damaged: {problems[0]}.")
    name, lang = args.name or model.manifest.name, model.manifest.settings["lang"]
    names = {model.manifest.name, *(known for known, _ in all_promoted(store))}
    if name not in names:
        raise HanyingError(f"No run has used the name {name}. {suggest(name, names)}")
    previous = promote_by_hand(store, name, lang, model)
    undo = f" It replaces {previous.id}." if previous and previous != model else ""
    print(f"{model.id} is promoted as {name} ({lang}).{undo}")
