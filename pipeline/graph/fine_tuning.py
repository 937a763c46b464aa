"""What a fine-tuned model takes over from its parent."""

from pathlib import Path
from typing import Any

from hanying.pipeline.config import Config
from hanying.pipeline.config.clean import NormaliseConfig
from hanying.pipeline.config.model import ModelConfig
from hanying.pipeline.config.section import key_settings
from hanying.pipeline.config.vocab import EncodeConfig, VocabConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph.declaration import PARENT
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.lineage import lineage
from hanying.pipeline.store.names import history
from hanying.pipeline.system.files import read_json
from hanying.pipeline.text.tokenizers import DESCRIPTION
from hanying.pipeline.translate.bundle import VOCAB, WEIGHTS, Bundle, read_bundle, trained_version
from hanying.pipeline.translate.locating import model_folder


def inherit_from_parent(config: Config, store: Store) -> Config:
    """Pin `train.init_from` to a bundle, and give the config that bundle's normalisation, vocabulary and shape."""
    if config.train.init_from is None:
        return config
    folder = model_folder(store, str(config.train.init_from), config.lang)
    if config.train.init_from == config.name:
        folder = where_it_began(config, store, folder, PARENT)
    parent = read_bundle(folder)
    if not (folder / WEIGHTS).is_file():
        raise HanyingError(f"train.init_from needs a bundle, and {folder} has no {WEIGHTS}.")
    if parent.lang != config.lang:
        raise HanyingError(f"train.init_from names a {parent.lang} model. Add --lang {parent.lang}.")
    shape = {field: getattr(parent.shape, field) for field in ModelConfig.model_fields if field != "dropout"}
    _refuse_contradictions(config, _settings_of(folder, parent, shape, store))
    return config.model_copy(
        update={
            "clean": config.clean.model_copy(update={"normalise": NormaliseConfig(**parent.normalisation)}),
            "vocab": VocabConfig(reuse=folder / VOCAB, extend=config.vocab.extend is not False),
            "encode": EncodeConfig(max_length=parent.shape.max_length),
            "model": config.model.model_copy(update=shape),
            "train": config.train.model_copy(update={"init_from": folder}),
        }
    )


def where_it_began(config: Config, store: Store, folder: Path, slot: str) -> Path:
    """A name that learns from itself goes back to its first such model, or each night would build on the last."""
    reigning = {reign.model for reign in history(store, config.name, config.lang)}
    model = Artifact.around(folder)
    while model and (parent := model.inputs.get(slot)) in reigning and parent and parent.is_readable:
        model, folder = parent, parent.path / "model"
    return folder


def _settings_of(folder: Path, bundle: Bundle, shape: dict[str, Any], store: Store) -> dict[str, Any]:
    """The parent's value of each setting that it decides. Without its lineage, only a vocabulary's kind is known."""
    settings = {f"model.{name}": value for name, value in shape.items()}
    settings |= {f"clean.normalise.{name}": value for name, value in bundle.normalisation.items()}
    bundle.tokenizers(folder)  # names any damage to the vocabulary
    settings |= {f"vocab.{name}": read_json(folder / VOCAB / DESCRIPTION)[name] for name in ("kind", "joint")}
    model = trained_version(folder, store)
    vocabularies = (
        one.manifest.settings for one in lineage(*filter(None, [model])) if one.stage == "vocab" and one.is_readable
    )
    learned = next((one for one in vocabularies if "vocab.reuse" not in one), {})
    return learned | settings | {"encode.max_length": bundle.shape.max_length}


def _refuse_contradictions(config: Config, parents: dict[str, Any]) -> None:
    sections = {
        "model": config.model,
        "vocab": config.vocab,
        "encode": config.encode,
        "clean.normalise": config.clean.normalise,
    }
    given = {
        key: value
        for name, section in sections.items()
        for field in section.model_fields_set - {"dropout", "reuse", "extend"}
        for key, value in key_settings(getattr(section, field), f"{name}.{field}").items()
    }
    if clashes := sorted(key for key, value in given.items() if value not in ("auto", parents.get(key))):
        listed = "; ".join(f"{key} is {given[key]} here, and {parents.get(key, 'not known')} there" for key in clashes)
        raise HanyingError(
            f"A fine-tuned model keeps the shape, vocabulary and normalisation of train.init_from, but {listed}. "
            "Leave those settings out, or train from scratch."
        )
