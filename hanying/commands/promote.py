"""`hanying promote`: override promotion, or undo it."""

import argparse

from hanying.pipeline.errors import HanyingError, suggest
from hanying.pipeline.graph.promotion import promote_by_hand
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import own_versions
from hanying.pipeline.store.names import all_names, default_name
from hanying.pipeline.text.languages import DIRECTIONS, Direction


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("id", nargs="?", metavar="ID", help="the id of a model, or of its evaluation")
    choice.add_argument("--previous", action="store_true", help="undo the last promotion; again, the one before")
    parser.add_argument("--name", help="the name (default: the one that ID was trained for, or the last run's)")
    parser.add_argument("--lang", choices=DIRECTIONS, help="with --previous, which of the name's directions")


def run(args: argparse.Namespace) -> None:
    store = Store.default()
    model = None if args.previous else _model(store, args.id)
    name, lang = _name_for(store, model, args) if model else _name_to_undo(store, args)
    model, replaced = promote_by_hand(store, name, lang, model)
    undo = f" It replaces {replaced.id}." if replaced and replaced != model else ""
    print(f"{model.id} is promoted as {name} ({lang}).{undo}")


def _model(store: Store, reference: str) -> Artifact:
    version = store.find(reference)
    if model := own_versions(version).get("train"):
        return model
    raise HanyingError(f"{version.id} is a {version.stage} artifact, not a model. Try `hanying list train`.")


def _name_for(store: Store, model: Artifact, args: argparse.Namespace) -> tuple[str, Direction]:
    name, lang = args.name or model.manifest.name, model.manifest.settings["lang"]
    if name not in (names := {model.manifest.name, *(known for known, _ in all_names(store))}):
        raise HanyingError(f"No run has used the name {name}. {suggest(name, names)}")
    if args.lang not in (None, lang):
        raise HanyingError(f"{model.id} translates {lang}, not {args.lang}.")
    return name, lang


def _name_to_undo(store: Store, args: argparse.Namespace) -> tuple[str, Direction]:
    known = all_names(store)
    fitting = [(name, lang) for name, lang in known if args.name in (None, name) and args.lang in (None, lang)]
    if len(fitting) > 1 and not args.name and (default := default_name(store)):
        fitting = [(name, lang) for name, lang in fitting if name == default[0]] or fitting
    if len(fitting) == 1:
        return fitting[0]
    if not known:
        raise HanyingError(f"Nothing has been promoted in {store.root}.")
    choices = ", ".join(f"--name {name} --lang {lang}" for name, lang in fitting or known)
    raise HanyingError(f"{'Which promotion?' if fitting else 'No promoted model fits.'} Give one of: {choices}.")
