"""How versions are related: what each was built from, and what was built from a model."""

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.languages import DIRECTIONS, Direction
from hanying.pipeline.store.artifact import Artifact
from hanying.pipeline.store.folders import Store
from hanying.pipeline.store.names import default_name, promoted


def stored(store: Store, stage: str, artifact_id: str | None) -> Artifact | None:
    """The version with this id, unless it has been deleted or its manifest cannot be read."""
    version = Artifact(store.root / stage / str(artifact_id))
    try:
        return version if version.manifest else None
    except HanyingError:
        return None


def lineage(store: Store, artifact: Artifact) -> dict[str, Artifact]:
    """The artifact and all that it was built from and that is still stored, by stage. Direct inputs come first."""
    found = {artifact.stage: artifact}
    queue = [artifact]
    for version in queue:
        for stage, artifact_id in version.manifest.inputs.items():
            if stage not in found and (source := stored(store, stage, artifact_id)):
                found[stage] = source
                queue.append(source)
    return found


def ancestry(store: Store, model: Artifact) -> list[Artifact]:
    """The model, the one that it was fine-tuned from, and so on."""
    models = [model]
    while (parent := stored(store, "train", models[-1].manifest.figures.get("parent"))) and parent not in models:
        models.append(parent)
    return models


def training_data(store: Store, model: Artifact) -> list[Artifact | None]:
    """The clean versions behind a model and all that it was fine-tuned from, with None for any that is lost."""
    models = ancestry(store, model)
    corpora = [lineage(store, one).get("clean") for one in models]
    return [*corpora, None] if models[-1].manifest.figures.get("parent") else corpora


def built_from(store: Store, model: Artifact, stage: str) -> list[Artifact]:
    """The evaluations or exports of a model's weights, oldest first."""
    digest = model.digest("model")
    versions = [version for version in readable(store, stage) if version.manifest.reads.get("train/model") == digest]
    return sorted(versions, key=lambda version: version.manifest.created)


def readable(store: Store, stage: str = "*") -> list[Artifact]:
    """The versions whose manifest can be read. `verify` reports the others."""
    return [found for version in store.versions(stage) if (found := stored(store, version.stage, version.id))]


def direction_of(store: Store, artifact: Artifact) -> Direction | None:
    """None for the data stages, which both directions share."""
    model = artifact if artifact.stage == "train" else stored(store, "train", artifact.manifest.inputs.get("train"))
    return model.manifest.settings["lang"] if model else None


def find_version(store: Store, reference: str) -> Artifact:
    """The version that an id stands for, or the promoted model of a name."""
    default = default_name(store)
    for lang in (default and default[1], *DIRECTIONS):
        if lang and (model := promoted(store, reference, lang)):
            return model
    return store.find(reference)
