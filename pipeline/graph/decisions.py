"""What was decided when a model last met its name's current one."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hanying.pipeline.config import Config
from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.names import decisions_folder, read_record
from hanying.pipeline.system.files import write_json


@dataclass(frozen=True)
class Decision:
    won: bool
    reason: str
    against: str | None = None
    sentences: int = 0
    comparison: dict[str, Any] | None = None


def read_decision(store: Store, config: Config, model: Artifact) -> Decision | None:
    file = _file(store, config, model)
    return Decision(**read_record(file, "won", "reason")) if file.is_file() else None


def write_decision(store: Store, config: Config, model: Artifact, decision: Decision) -> None:
    write_json(_file(store, config, model), asdict(decision))


def _file(store: Store, config: Config, model: Artifact) -> Path:
    # A deleted model's id can be used again, so the weights are part of the name.
    return decisions_folder(store, config.name, config.lang) / f"{model.id}.{model.digest('model')[:12]}.json"
