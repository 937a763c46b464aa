"""The kind of text that a fine-tuned model's parent knew, on which forgetting shows."""

import polars as pl

from hanying.pipeline.stages.synthesise.everyday import everyday_pairs
from hanying.pipeline.store import Artifact
from hanying.pipeline.store.lineage import own_versions
from hanying.pipeline.store.pair_files import read_shard, split_files


def earlier_domain(model: Artifact, split: str) -> pl.DataFrame:
    """The parent's own set, or everyday sentences if the store does not have it."""
    parent = model.inputs.get("parent")
    if not parent or not (clean := own_versions(parent).get("clean")):
        return everyday_pairs()[split]
    clean.check(split)
    return read_shard(split_files(clean.path, split)[0])
