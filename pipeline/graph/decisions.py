"""What was decided when a model last met its name's current one."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from hanying.pipeline.store import Artifact, Store
from hanying.pipeline.store.names import decisions_folder, read_record
from hanying.pipeline.system.files import write_json
from hanying.pipeline.text.languages import Direction

Ground = Literal["first", "by hand", "too few", "own set", "earlier set", "forgetting", "shrinkage"]


@dataclass(frozen=True)
class Decision:
    won: bool
    ground: Ground
    reason: str
    against: str | None = None
    sentences: int = 0
    comparison: dict[str, Any] | None = None


FIRST = Decision(True, "first", "it was the first model of that name")
BY_HAND = Decision(True, "by hand", "it was chosen by hand")


def read_decision(store: Store, name: str, lang: Direction, model: Artifact) -> Decision | None:
    if not (file := _file(store, name, lang, model)).is_file():
        return None
    record = read_record(file, "won", "reason")
    ground = "own set" if record.get("comparison") else "first" if record["won"] else "too few"  # 0.1.0 had no others
    record.setdefault("ground", ground)
    return Decision(**record)


def write_decision(store: Store, name: str, lang: Direction, model: Artifact, decision: Decision) -> None:
    write_json(_file(store, name, lang, model), asdict(decision))


def _file(store: Store, name: str, lang: Direction, model: Artifact) -> Path:
    # A deleted model's id can be used again, so the weights are part of the name.
    return decisions_folder(store, name, lang) / f"{model.id}.{model.digest('model')[:12]}.json"
