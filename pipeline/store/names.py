"""Names: which model each name and direction stands for, and which name commands use when given none."""

from pathlib import Path

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.store.artifact import Artifact
from hanying.pipeline.store.folders import Store
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.languages import DIRECTIONS, Direction


def _pointer(store: Store, name: str, lang: Direction) -> Path:
    return store.root / "names" / f"{name}.{lang}.json"


def promoted(store: Store, name: str, lang: Direction) -> Artifact | None:
    """The promoted train artifact, unless there is none or its folder was deleted."""
    pointer = _pointer(store, name, lang)
    if not pointer.is_file():
        return None
    artifact = Artifact(store.root / "train" / read_json(pointer)["id"])
    return artifact if artifact.path.is_dir() else None


def set_promoted(store: Store, name: str, lang: Direction, model: Artifact) -> None:
    write_json(_pointer(store, name, lang), {"id": model.id})


def all_promoted(store: Store) -> dict[tuple[str, Direction], Artifact]:
    names = sorted({pointer.stem.rpartition(".")[0] for pointer in store.root.glob("names/*.*.json")})
    return {(name, lang): model for name in names for lang in DIRECTIONS if (model := promoted(store, name, lang))}


def default_name(store: Store) -> tuple[str, Direction] | None:
    """The name and direction of the last run by hand."""
    pointer = store.root / "names" / "default.json"
    if not pointer.is_file():
        return None
    default = read_json(pointer)
    return default["name"], default["lang"]


def set_default_name(store: Store, name: str, lang: Direction) -> None:
    if default_name(store) != (name, lang):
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
