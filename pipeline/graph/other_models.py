"""The models that a config names. Each is resolved once, at the start of a run."""

from pathlib import Path

from hanying.pipeline.config import Config
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import TEACHER
from hanying.pipeline.graph.fine_tuning import inherit_from_parent, where_it_began
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import OTHER_MODELS
from hanying.pipeline.text.languages import opposite
from hanying.pipeline.translate.bundle import read_bundle, trained_version
from hanying.pipeline.translate.locating import model_folder


def pinned(config: Config, store: Store) -> Config:
    """With a folder for each."""
    for setting, lang in (("teacher", config.lang), ("back_translator", opposite(config.lang))):
        if (model := getattr(config.train, setting)) is not None:
            folder = model_folder(store, str(model), lang)
            if setting == "teacher" and model == config.name:
                folder = where_it_began(config, store, folder, TEACHER)
            if (actual := read_bundle(folder).lang) != lang:
                raise HanyingError(f"train.{setting} has to translate {lang} here, and {model} translates {actual}.")
            config = config.with_training(**{setting: folder})
    return inherit_from_parent(config, store)


def referenced_models(config: Config, store: Store) -> dict[str, Artifact]:
    """The stored models that a pinned config names, by the source of the slots that they fill."""
    return {slot: model for slot, folder in named_models(config).items() if (model := trained_version(folder, store))}


def named_models(config: Config) -> dict[str, Path]:
    """A pinned config's folders, by slot."""
    return {slot: Path(model) for slot, setting in OTHER_MODELS.items() if (model := getattr(config.train, setting))}
