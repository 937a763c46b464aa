"""The stage graph, declared once. The command line, the flows, the deployments and --dry-run derive from it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stage:
    """A stage's function is called as `function(*sections, *inputs, out)` and returns its headline figures.

    Functions are named, not imported, so that a cached stage loads none of its libraries.
    """

    name: str
    summary: str
    revision: int  # raise it when the same settings and inputs come to give other bytes
    function: str
    sections: tuple[str, ...]  # the fields of Config that it is given, which enter its key
    reads: dict[str, tuple[str, ...]] = field(default_factory=dict)  # input stage to the parts that enter its key


STAGES = {
    stage.name: stage
    for stage in (
        Stage(
            "download",
            "Fetch the sources and read their pairs.",
            revision=2,
            function="hanying.pipeline.download.stage:download",
            sections=("data",),
        ),
        Stage(
            "clean",
            "Normalise, filter and deduplicate the pairs, and hold out validation and test sets.",
            revision=2,
            function="hanying.pipeline.clean.stage:clean",
            sections=("clean", "workers"),
            reads={"download": ("train", "valid", "test")},
        ),
        Stage(
            "vocab",
            "Learn the vocabularies from the training split.",
            revision=1,
            function="hanying.pipeline.vocab.stage:learn_vocabulary",
            sections=("vocab", "workers"),
            reads={"clean": ("train",)},
        ),
        Stage(
            "encode",
            "Turn the training and validation pairs into token ids.",
            revision=1,
            function="hanying.pipeline.encode.stage:encode",
            sections=("encode", "workers"),
            reads={"clean": ("train", "valid", "normalisation.json"), "vocab": (".",)},
        ),
        Stage(
            "train",
            "Train the Transformer, and keep its best weights as a bundle.",
            revision=3,
            function="hanying.pipeline.train.stage:train",
            sections=("lang", "seed", "model", "train"),
            reads={"encode": (".",), "vocab": (".",)},
        ),
        Stage(
            "evaluate",
            "Translate the validation and test sets, and score them.",
            revision=1,
            function="hanying.pipeline.evaluate.stage:evaluate",
            sections=("evaluate",),
            reads={"train": ("model",), "clean": ("valid", "test")},
        ),
        Stage(
            "export",
            "Export the promoted model, and check each export against it.",
            revision=2,
            function="hanying.pipeline.export.stage:export",
            sections=("export",),
            reads={"train": ("model",)},
        ),
    )
}
