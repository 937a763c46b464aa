"""The artifact store: versioned, immutable stage outputs in plain folders."""

from hanying.pipeline.store.artifact import Artifact, Manifest
from hanying.pipeline.store.folders import Store

__all__ = ["Artifact", "Manifest", "Store"]
