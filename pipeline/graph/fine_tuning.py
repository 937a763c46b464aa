"""What a fine-tuned model takes over from its parent."""

from pathlib import Path

from hanying.pipeline.config import Config
from hanying.pipeline.config.clean import NormaliseConfig
from hanying.pipeline.config.model import ModelConfig
from hanying.pipeline.config.vocab import EncodeConfig, VocabConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import PARENT
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.names import locate_model
from hanying.pipeline.translate.bundle import VOCAB, WEIGHTS, read_bundle, trained_version


def inherit_from_parent(config: Config, store: Store) -> Config:
    """Pin `train.init_from` to a bundle, and give the config that bundle's normalisation, vocabulary and shape."""
    if config.train.init_from is None:
        return config
    folder = locate_model(store, str(config.train.init_from), config.lang)
    parent = read_bundle(folder)
    if not (folder / WEIGHTS).is_file():
        raise HanyingError(f"train.init_from needs a bundle, and {folder} has no {WEIGHTS}.")
    if parent.lang != config.lang:
        raise HanyingError(f"train.init_from names a {parent.lang} model. Add --lang {parent.lang}.")
    shape = {field: getattr(parent.shape, field) for field in ModelConfig.model_fields if field != "dropout"}
    return config.model_copy(
        update={
            "clean": config.clean.model_copy(update={"normalise": NormaliseConfig(**parent.normalisation)}),
            "vocab": VocabConfig(reuse=folder / VOCAB),
            "encode": EncodeConfig(max_length=parent.shape.max_length),
            "model": config.model.model_copy(update=shape),
            "train": config.train.model_copy(update={"init_from": folder}),
        }
    )


def referenced_models(config: Config, store: Store) -> dict[str, Artifact]:
    """The stored models that a pinned config names, by the source of the slots that they fill."""
    parent = config.train.init_from and trained_version(Path(config.train.init_from), store)
    return {PARENT: parent} if parent else {}
