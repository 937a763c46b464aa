"""The synthesise stage. Its output is laid out as clean's training split is, and it goes on from its last shard."""

import logging
from collections import Counter
from pathlib import Path

import polars as pl

from hanying.pipeline.config.clean import NORMALISATION, CleanConfig
from hanying.pipeline.sources.fetching.fetch import FetchedSource
from hanying.pipeline.stages.clean.ancestors import Ancestors
from hanying.pipeline.stages.clean.overlap import HeldOut
from hanying.pipeline.stages.synthesise.everyday import everyday_pairs
from hanying.pipeline.stages.synthesise.shards import ShardWriter
from hanying.pipeline.stages.synthesise.tasks import Planner
from hanying.pipeline.store.artifact import Artifact, Figures
from hanying.pipeline.store.pair_files import (
    TRAINING_SOURCES,
    read_shard,
    split_files,
)
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.system.progress import report_progress
from hanying.pipeline.text.languages import Direction, source_and_target

log = logging.getLogger(__name__)

TRANSLATED_AT_ONCE, COPIED_AT_ONCE = 20_000, 250_000


def synthesise(
    lang: Direction,
    config: CleanConfig,
    monolingual: tuple[FetchedSource, ...],
    reverse: Path | None,
    teacher: Path | None,
    replayed: Path | None,
    clean: Artifact,
    parent: Artifact | None,
    out: Path,
) -> Figures:
    settings = read_json(clean.path / NORMALISATION)
    planner = Planner(*source_and_target(lang), clean, settings)
    tasks = [
        task
        for n, text in enumerate(monolingual)
        for task in planner.from_text(f"monolingual.{n}", text, reverse, teacher)
    ]
    tasks += planner.from_teacher(teacher) if teacher else ()
    tasks += planner.from_parent(replayed, parent) if replayed else ()
    tasks = [task for task in tasks if len(task.texts)]
    writer = ShardWriter(config, _held_out(clean, parent, replayed, settings), out)

    sources: list[Figures] = []
    done, total = 0, sum(len(task.texts) for task in tasks)
    for task in tasks:
        name = task.name + f" {len(sources) + 1}" * any(one["name"] == task.name for one in sources)
        fates = Counter[str]()
        for number, texts in enumerate(task.texts.iter_slices(TRANSLATED_AT_ONCE if task.model else COPIED_AT_ONCE)):
            report_progress("synthesise", done / total, name)
            fates += writer.shard(f"{len(sources):03d}-{number:05d}", name, task, texts)
            done += len(texts)
        described = {"name": name, "kind": task.kind, "given": task.given, "licence": task.licence}
        sources.append(described | {"pairs": fates.pop("kept", 0), "rejected": dict(sorted(fates.items()))})
        log.info("synthesise: %s pairs from %s; %s rejected", f"{sources[-1]['pairs']:,}", name, f"{fates.total():,}")
    report_progress("synthesise", 1)
    for draft in out.rglob(".*.tmp"):
        draft.unlink()
    write_json(out / NORMALISATION, settings)
    write_json(out / TRAINING_SOURCES, [{key: one[key] for key in ("name", "kind", "given")} for one in sources])
    return {"pairs": sum(one["pairs"] for one in sources), "sources": sources}


def _held_out(clean: Artifact, parent: Artifact | None, replayed: Path | None, settings: Figures) -> HeldOut:
    """All that this model, or one before it, is validated or tested on."""
    sets = [read_shard(file) for split in ("valid", "test") for file in split_files(clean.path, split)]
    inherited = [one.pairs for one in Ancestors.of(parent).held_out()]
    if replayed and not inherited:
        inherited = [everyday_pairs()[split] for split in ("valid", "test")]
    return HeldOut.of(pl.concat(sets + inherited, how="diagonal").rechunk(), settings)
