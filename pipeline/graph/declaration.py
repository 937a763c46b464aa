"""The stage graph, declared once. The command line, the flows, the deployments and --dry-run derive from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from hanying.pipeline.store import Artifact

if TYPE_CHECKING:
    from hanying.pipeline.config import Config

PARENT = "parent"  # the model that `train.init_from` names, if the store has it
PROMOTED = "promoted"  # the model that the run's name stands for, once its own has been judged


class Slot(NamedTuple):
    source: str  # an earlier stage, PARENT or PROMOTED
    parts: tuple[str, ...]  # the files and folders that it reads, which enter its key; with none, it is only recorded

    @property
    def stage(self) -> str:
        return "train" if self.source in (PARENT, PROMOTED) else self.source


@dataclass(frozen=True)
class Stage:
    """Its work is `NAME(*sections, *slots, out)` in `stages/NAME/stage.py`, which returns its headline figures."""

    name: str
    summary: str
    revision: int  # raise it when the same settings and inputs come to give other bytes
    sections: tuple[str, ...] = ()  # the fields of Config that it is given, which enter its key
    slots: dict[str, Slot] = field(default_factory=dict)
    pool: Literal["data_pool", "train_pool"] = "data_pool"
    launcher: str | None = None  # it starts other processes, which call the function and publish
    only_if: Callable[[Config], object] = lambda _: True
    otherwise: str = ""  # what to set, for someone who asks for the stage all the same

    @property
    def needs(self) -> dict[str, str]:
        """The slots that the run has to fill, and the stage that fills each."""
        return {name: slot.stage for name, slot in self.slots.items() if slot.source != PARENT}

    def fill(self, versions: Mapping[str, Artifact]) -> dict[str, Artifact]:
        """Its inputs by slot, from a run's versions by source."""
        sources = self.needs | {name: slot.source for name, slot in self.slots.items() if slot.source in versions}
        return {name: versions[source] for name, source in sources.items() if source in versions}


STAGES = {
    stage.name: stage
    for stage in (
        Stage(
            "download",
            "Fetch the sources and read their pairs.",
            revision=3,
            sections=("data",),
        ),
        Stage(
            "clean",
            "Normalise, filter and deduplicate the pairs, and hold out validation and test sets.",
            revision=4,
            sections=("clean", "workers"),
            slots={
                "download": Slot("download", ("train", "valid", "test", "sources.json")),
                "parent": Slot(PARENT, ("model",)),
            },
        ),
        Stage(
            "vocab",
            "Learn the vocabularies from the training split.",
            revision=2,
            sections=("vocab", "workers"),
            slots={"clean": Slot("clean", ("train",))},
        ),
        Stage(
            "encode",
            "Turn the training and validation pairs into token ids.",
            revision=3,
            sections=("encode", "workers"),
            slots={
                "clean": Slot("clean", ("train", "valid", "origins/train", "normalisation.json")),
                "vocab": Slot("vocab", (".",)),
            },
        ),
        Stage(
            "train",
            "Train the Transformer, and keep its best weights as a bundle.",
            revision=5,
            sections=("lang", "seed", "model", "train"),
            slots={"encode": Slot("encode", (".",)), "vocab": Slot("vocab", (".",)), "parent": Slot(PARENT, ())},
            pool="train_pool",
            launcher="hanying.pipeline.graph.launching.launch:launch_training",
        ),
        Stage(
            "evaluate",
            "Translate the validation and test sets, and score them.",
            revision=3,
            sections=("evaluate",),
            slots={
                "train": Slot("train", ("model",)),
                "clean": Slot("clean", ("valid", "test", "origins/valid", "origins/test")),
            },
            pool="train_pool",
        ),
        Stage(
            "export",
            "Export the promoted model, and check each export against it.",
            revision=3,
            sections=("export",),
            slots={"train": Slot(PROMOTED, ("model",))},
            pool="train_pool",
            only_if=lambda config: config.export.formats,
            otherwise="This config exports nothing. Add, for example, --set export.formats=[onnx].",
        ),
    )
}
