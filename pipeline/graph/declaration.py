"""The stage graph, declared once. The command line, the flows, the deployments and --dry-run derive from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from hanying.pipeline.store import Artifact
from hanying.pipeline.store.lineage import OTHER_MODELS

if TYPE_CHECKING:
    from hanying.pipeline.config import Config

PARENT, TEACHER, REVERSE = OTHER_MODELS  # the models that the config names, if the store has them
PROMOTED = "promoted"  # the model that the run's name stands for, once its own has been judged


class Slot(NamedTuple):
    source: str  # an earlier stage, one of OTHER_MODELS, or PROMOTED
    parts: tuple[str, ...]  # the files and folders that it reads, which enter its key; with none, it is only recorded

    @property
    def stage(self) -> str:
        return "train" if self.source in (*OTHER_MODELS, PROMOTED) else self.source


@dataclass(frozen=True)
class Stage:
    """Its work is `NAME(*sections, *slots, out)` in `stages/NAME/stage.py`, which returns its headline figures."""

    name: str
    summary: str
    revision: int  # raise it when the same settings and inputs come to give other bytes
    sections: tuple[str, ...] = ()  # what it is given of Config, by dotted name; they enter its key
    slots: dict[str, Slot] = field(default_factory=dict)
    pool: Literal["data_pool", "train_pool"] = "data_pool"
    launcher: str | None = None  # it starts other processes, which call the function and publish
    only_if: Callable[[Config], object] = lambda _: True
    otherwise: str = ""  # what to set, for someone who asks for the stage all the same

    @property
    def reads(self) -> dict[str, str]:
        """The slots that a run fills, and the stage that fills each."""
        return {name: slot.stage for name, slot in self.slots.items() if slot.source not in OTHER_MODELS}

    def needs(self, config: Config) -> dict[str, str]:
        """The same, without those whose stage this config leaves out."""
        return {name: stage for name, stage in self.reads.items() if STAGES[stage].only_if(config)}

    def fill(self, versions: Mapping[str, Artifact]) -> dict[str, Artifact]:
        """Its inputs by slot, from a run's versions by source."""
        sources = self.reads | {name: slot.source for name, slot in self.slots.items() if slot.source in versions}
        return {name: versions[source] for name, source in sources.items() if source in versions}


STAGES = {
    stage.name: stage
    for stage in (
        Stage(
            "download",
            "Fetch the sources and read their pairs.",
            revision=5,
            sections=("data",),
        ),
        Stage(
            "clean",
            "Normalise, filter and deduplicate the pairs, and hold out validation and test sets.",
            revision=6,
            sections=("clean", "workers"),
            slots={
                "download": Slot("download", ("train", "valid", "test", "sources.json")),
                "parent": Slot(PARENT, ("model",)),
            },
        ),
        Stage(
            "synthesise",
            "Make more pairs: back-translate plain text, ask a teacher, and replay what a parent knew.",
            revision=2,
            sections=("lang", "clean", "data.monolingual", "train.back_translator", "train.teacher", "train.replayed"),
            slots={
                "clean": Slot("clean", ("train", "valid", "test", "normalisation.json")),
                "parent": Slot(PARENT, ("model",)),
                "teacher": Slot(TEACHER, ()),
                "reverse": Slot(REVERSE, ()),
            },
            pool="train_pool",
            only_if=lambda config: config.data.monolingual or config.train.teacher or config.train.replayed,
            otherwise="There is nothing to synthesise. Give --monolingual, train.teacher or train.init_from.",
        ),
        Stage(
            "vocab",
            "Learn the vocabularies from the training split.",
            revision=4,
            sections=("vocab", "workers"),
            slots={
                "clean": Slot("clean", ("train",)),
                "synthesise": Slot("synthesise", ("train", "origins/sources.json")),
            },
        ),
        Stage(
            "encode",
            "Turn the training and validation pairs into token ids.",
            revision=5,
            sections=("encode", "workers"),
            slots={
                "clean": Slot(
                    "clean", ("train", "valid", "origins/train", "origins/sources.json", "normalisation.json")
                ),
                "synthesise": Slot("synthesise", ("train", "origins")),
                "vocab": Slot("vocab", (".",)),
            },
        ),
        Stage(
            "train",
            "Train the Transformer, and keep its best weights as a bundle.",
            revision=7,
            sections=("lang", "seed", "model", "train", "data.weights"),
            slots={
                "encode": Slot("encode", (".",)),
                "vocab": Slot("vocab", (".",)),
                **{slot: Slot(slot, ()) for slot in OTHER_MODELS},
            },
            pool="train_pool",
            launcher="hanying.pipeline.graph.launching.launch:launch_training",
        ),
        Stage(
            "evaluate",
            "Translate the validation and test sets, and score them.",
            revision=4,
            sections=("evaluate", "train.init_from"),
            slots={
                "train": Slot("train", ("model",)),
                "clean": Slot("clean", ("valid", "test", "origins/valid", "origins/test")),
            },
            pool="train_pool",
        ),
        Stage(
            "export",
            "Export the promoted model, and check each export against it.",
            revision=4,
            sections=("export", "data.licences"),
            slots={"train": Slot(PROMOTED, ("model",))},
            pool="train_pool",
            only_if=lambda config: config.export.formats,
            otherwise="This config exports nothing. Add, for example, --set export.formats=[onnx].",
        ),
    )
}
