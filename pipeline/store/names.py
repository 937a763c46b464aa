"""Names: which model each name and direction stands for, and which name commands use when given none."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store.artifact import Artifact
from hanying.pipeline.store.folders import Store
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.languages import DIRECTIONS, Direction


class Reign(NamedTuple):
    """One entry of a name's history."""

    model: Artifact
    how: Literal["judged", "by hand", "undone"]


def _pointer(store: Store, name: str, lang: Direction) -> Path:
    return store.root / "names" / f"{name}.{lang}.json"


def decisions_folder(store: Store, name: str, lang: Direction) -> Path:
    return store.root / "decisions" / f"{name}.{lang}"


def read_record(path: Path, *keys: str) -> dict[str, Any]:
    """One of the small files beside the versions, which must have these keys."""
    with suppress(ValueError):
        if isinstance(record := read_json(path), dict) and record.keys() >= set(keys):
            return record
    raise HanyingError(
        f"{path} is damaged. Restore it from a backup, or delete it. `hanying list train` shows the models, and "
        "`hanying promote ID` gives a name its model again."
    )


def promoted(store: Store, name: str, lang: Direction) -> Artifact | None:
    """The promoted train artifact, unless there is none or its folder was deleted."""
    pointer = _pointer(store, name, lang)
    if not pointer.is_file():
        return None
    artifact = Artifact(store.root / "train" / read_record(pointer, "id")["id"])
    return artifact if artifact.path.is_dir() else None


def history(store: Store, name: str, lang: Direction) -> list[Reign]:
    """Every promotion to a name, oldest first. Its models may have been deleted since."""
    if not (pointer := _pointer(store, name, lang)).is_file():
        return []
    record = read_record(pointer, "id")
    entries = record.get("history") or _history_from_decisions(store, name, lang, record["id"])
    return [Reign(Artifact(store.root / "train" / entry["id"]), entry["how"]) for entry in entries]


def _history_from_decisions(store: Store, name: str, lang: Direction, current: str) -> list[dict[str, Any]]:
    """Version 0.1.0 kept no history, but it follows from who won. Only a person can have chosen any other model."""
    files = decisions_folder(store, name, lang).glob("*.json")
    won = {file.name.partition(".")[0] for file in files if read_record(file, "won")["won"]}
    models = [model for model in store.versions("train") if model.id in won and model.is_readable]
    ids = [model.id for model in sorted(models, key=lambda model: model.manifest.created)]
    by_hand = [] if ids[-1:] == [current] else [{"id": current, "how": "by hand"}]
    return [{"id": one, "how": "judged"} for one in ids] + by_hand


def predecessors(store: Store, name: str, lang: Direction) -> list[Artifact]:
    """The stored models that undoing promotions would lead back to, the latest first."""
    line: list[Artifact] = []
    for model, how in history(store, name, lang):
        if how == "undone" and model in line:
            del line[line.index(model) + 1 :]
        else:
            line = [*(earlier for earlier in line if earlier != model), model]
    return [model for model in reversed(line[:-1]) if model.is_readable]


def set_promoted(store: Store, name: str, lang: Direction, reign: Reign) -> None:
    entries = [{"id": model.id, "how": how} for model, how in [*history(store, name, lang), reign]]
    write_json(_pointer(store, name, lang), {"id": reign.model.id, "history": entries})


def all_names(store: Store) -> list[tuple[str, Direction]]:
    names = sorted({pointer.stem.rpartition(".")[0] for pointer in store.root.glob("names/*.*.json")})
    return [(name, lang) for name in names for lang in DIRECTIONS if _pointer(store, name, lang).is_file()]


def all_promoted(store: Store) -> dict[tuple[str, Direction], Artifact]:
    return {name: model for name in all_names(store) if (model := promoted(store, *name))}


def default_name(store: Store) -> tuple[str, Direction] | None:
    """The name and direction of the last run by hand."""
    pointer = store.root / "names" / "default.json"
    if not pointer.is_file():
        return None
    default = read_record(pointer, "name", "lang")
    return default["name"], default["lang"]


def set_default_name(store: Store, name: str, lang: Direction) -> None:
    with suppress(HanyingError):  # a damaged record is replaced
        if default_name(store) == (name, lang):
            return
    write_json(store.root / "names" / "default.json", {"name": name, "lang": lang})


def find_version(store: Store, reference: str, lang: Direction | None = None) -> Artifact:
    """The promoted model of a name, in `lang` if it has one; or else the version that an id stands for."""
    default = default_name(store)
    models = (promoted(store, reference, one) for one in (lang, default and default[1], *DIRECTIONS) if one)
    return next(filter(None, models), None) or store.find(reference)


def locate_model(store: Store, model: str | None, lang: Direction | None = None) -> Path:
    """The bundle or export folder that MODEL stands for: a folder, a name, an id, or by default the last run's name.

    `lang` chooses between a name's two directions. It is for the caller to check against the folder's own direction.
    """
    if model is not None:
        for folder in (Path(model).expanduser(), Path(model).expanduser() / "model"):
            if (folder / "config.json").is_file():
                return folder.absolute()
    elif default := default_name(store):
        model = default[0]
    else:
        raise HanyingError(f"No run by hand has left a model in {store.root}. Try `hanying run`, or give --model.")
    try:
        artifact = find_version(store, model, lang)
    except HanyingError as error:
        raise HanyingError(f"{model} is not a model's folder or name. {error}") from error
    if artifact.stage == "export":
        folders = sorted(config.parent for config in artifact.path.glob("*/config.json"))
        if len(folders) > 1:
            raise HanyingError(f"{model} holds several exports. Give one of {', '.join(map(str, folders))}.")
        return folders[0]
    if artifact.stage == "evaluate":
        artifact = store.find(artifact.manifest.inputs["train"])
    if artifact.stage != "train":
        raise HanyingError(f"{model} is a {artifact.stage} artifact, not a model. `hanying list` shows the models.")
    return artifact.path / "model"
