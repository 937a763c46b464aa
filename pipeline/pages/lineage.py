"""The artifacts that a model came from, as far as the store still has them."""

from contextlib import suppress
from typing import NamedTuple

from hanying.pipeline.errors import HanyingError
from hanying.pipeline.graph import STAGES
from hanying.pipeline.store import Artifact, Manifest


class Ancestor(NamedTuple):
    stage: str
    id: str
    manifest: Manifest | None  # None if its folder is gone


def lineage(*artifacts: Artifact) -> list[Ancestor]:
    """These artifacts and all that went into them, in the order of the stages."""
    found: dict[Artifact, Manifest | None] = {}
    waiting = list(artifacts)
    while waiting:
        if (artifact := waiting.pop(0)) in found:
            continue
        found[artifact] = None
        with suppress(HanyingError):
            found[artifact] = artifact.manifest
            waiting += [Artifact(artifact.path.parents[1] / s / id) for s, id in artifact.manifest.inputs.items()]
    ancestors = [Ancestor(artifact.stage, artifact.id, manifest) for artifact, manifest in found.items()]
    return sorted(ancestors, key=lambda ancestor: list(STAGES).index(ancestor.stage))
