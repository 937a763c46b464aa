"""How versions are related: what each was built from, and what was built from a model."""

from hanying.pipeline.store.artifact import Artifact
from hanying.pipeline.store.folders import Store
from hanying.pipeline.text.languages import Direction

# The slots that lead out of a run, and the setting under `train` that names the model for each.
OTHER_MODELS = {"parent": "init_from", "teacher": "teacher", "reverse": "back_translator"}


def lineage(*roots: Artifact, parents: bool = True) -> list[Artifact]:
    """The roots and all that went into them, nearest first. One that is not readable ends its branch."""
    found, seen = list(dict.fromkeys(roots)), set(roots)
    for version in found:
        for slot, source in version.inputs.items() if version.is_readable else ():
            if source not in seen and (parents or slot not in OTHER_MODELS):
                found.append(source)
                seen.add(source)
    return found


def own_versions(artifact: Artifact) -> dict[str, Artifact]:
    """By stage, the stored versions of the run that built it."""
    return {one.stage: one for one in reversed(lineage(artifact, parents=False)) if one.is_readable}


def training_data(model: Artifact) -> list[Artifact | None]:
    """The clean and synthesise versions behind a model and every model that went into it. None is an unknown one."""
    corpora: list[Artifact | None] = []
    for one in (version for version in lineage(model) if version.stage == "train"):
        own = own_versions(one)
        corpora += [own.get("clean"), *filter(None, [own.get("synthesise")])]
        settings = one.manifest.settings if one.is_readable else {}
        corpora += [None for slot, key in OTHER_MODELS.items() if f"train.{key}" in settings and slot not in one.inputs]
    return corpora


def built_from(store: Store, model: Artifact, stage: str) -> list[Artifact]:
    """The evaluations or exports of a model's weights, oldest first."""
    digest = model.digest("model")
    versions = [version for version in readable(store, stage) if version.manifest.reads.get("train/model") == digest]
    return sorted(versions, key=lambda version: version.manifest.created)


def readable(store: Store, stage: str = "*") -> list[Artifact]:
    return [version for version in store.versions(stage) if version.is_readable]


def direction_of(artifact: Artifact) -> Direction | None:
    """None for the data stages, which both directions share."""
    model = artifact.inputs.get("train", artifact)
    return model.manifest.settings.get("lang") if model.is_readable else None
