"""The clean stage: judge each shard, decide every pair's fate from hashes, then write the splits."""

import logging
import shutil
from collections import Counter
from functools import partial
from itertools import accumulate
from pathlib import Path

import polars as pl

from hanying.pipeline.config.clean import CleanConfig, NormaliseConfig
from hanying.pipeline.config.workers import WorkersConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.clean import describe_counts
from hanying.pipeline.stages.clean.ancestors import Ancestors
from hanying.pipeline.stages.clean.report import Tally, build_report, explain_losses, heavy_losses
from hanying.pipeline.stages.clean.script import choose_script, count_scripts_in_shard
from hanying.pipeline.stages.clean.shards import Selection, Shard, judge_shard, write_rejected, write_selection
from hanying.pipeline.stages.clean.split import FEWEST_PAIRS, Split, split_corpus
from hanying.pipeline.stages.clean.supplied import SET_NAMES, SuppliedSet, reserved_keys, write_supplied
from hanying.pipeline.store.artifact import Artifact, Figures
from hanying.pipeline.store.pair_files import SOURCES, count_pairs, source_files
from hanying.pipeline.system.executor import map_shards, worker_count
from hanying.pipeline.system.files import read_json, write_json
from hanying.pipeline.text.normalise import Settings

log = logging.getLogger(__name__)

PAIRS_PER_FILE = 250_000
SHARDS_WORTH_A_PROCESS = 2  # with fewer for each worker, starting processes costs more than it saves


def clean(
    config: CleanConfig, workers: WorkersConfig, download: Artifact, parent: Artifact | None, out: Path
) -> Figures:
    out = out.resolve()
    scratch = out / "scratch"
    scratch.mkdir()
    shards, supplied = _find_inputs(download, scratch)
    settings = _resolve(config.normalise, shards, workers)

    processes = len(shards) >= SHARDS_WORTH_A_PROCESS * worker_count(workers)
    ledgers = map_shards(partial(judge_shard, config, settings), shards, workers, "Cleaning", processes)
    starts = [0, *accumulate(map(len, ledgers))]
    split, borrowed = _split(pl.concat(ledgers), supplied, Ancestors.of(parent), settings, config)
    supplied += borrowed
    del ledgers

    judged = [(shard, split.reasons[starts[index] : starts[index + 1]]) for index, shard in enumerate(shards)]
    tallies = map_shards(partial(write_rejected, out / "rejected"), judged, workers, "Writing rejected pairs")
    _refuse_empty_splits(split, tallies)
    lengths = map_shards(write_selection, _selections(split, shards, starts, out), workers, "Writing kept pairs")
    write_supplied(supplied, out)
    shutil.rmtree(scratch)

    warnings = heavy_losses(tallies) + [text for one in supplied for text in one.warnings(settings["script"])]
    warnings += [
        f"The parent has trained on nearly all of this corpus, so its own {SET_NAMES[one.role]} is used again. "
        f"To score the new data, give --{one.role}."
        for one in borrowed
    ]
    for warning in warnings:
        log.warning("%s", warning)
    sizes = Counter({name: len(split.rows.get(name, ())) for name in ("train", "valid", "test")})
    for one in supplied:
        sizes[one.role] += len(one.pairs)
        tallies.append(Tally(one.name, one.role, len(one.pairs)))
    report = build_report(tallies, dict(sizes), lengths)
    write_json(out / "report.json", {**report, "script": settings["script"], "warnings": warnings})
    write_json(out / "normalisation.json", settings)
    totals = {name: report[name] for name in ("read", "kept", "rejected", "by_rule")}
    log.info("clean: %s", describe_counts(totals))
    return {**totals, **sizes, "script": settings["script"]}


def _find_inputs(download: Artifact, scratch: Path) -> tuple[list[Shard], list[SuppliedSet]]:
    shards, supplied = [], []
    listed = read_json(download.path / SOURCES) if SOURCES in download.manifest.files else None
    for source in download.manifest.figures["sources"]:
        paths = source_files(download.path.resolve(), source["role"], source["index"])
        if source["role"] == "train":
            files, start = listed[source["index"]]["files"] if listed else {source["name"]: source["pairs"]}, 0
            for path in paths:
                ends = {file: end - start for file, end in zip(files, accumulate(files.values()), strict=True)}
                shards.append(Shard(source["name"], path, scratch / f"{path.stem}.arrow", ends))
                start += count_pairs(path)
        elif paths:
            supplied.append(SuppliedSet.read(source["name"], source["role"], paths))
    if not shards:
        raise HanyingError("There are no training pairs. Name a corpus with --corpus or data.train.")
    return shards, supplied


def _resolve(config: NormaliseConfig, shards: list[Shard], workers: WorkersConfig) -> Settings:
    if config.script != "auto":
        return config.model_dump()
    counts = map_shards(count_scripts_in_shard, [shard.as_read for shard in shards], workers, "Finding the script")
    return {**config.model_dump(), "script": choose_script(sum(counts, Counter()))}


def _split(
    ledger: pl.DataFrame, supplied: list[SuppliedSet], ancestors: Ancestors, settings: Settings, config: CleanConfig
) -> tuple[Split, list[SuppliedSet]]:
    """The split, and the parent's sets that stand in where too little is new to it."""
    wanted = [role for role in SET_NAMES if not any(one.role == role for one in supplied)]
    inherited = ancestors.held_out()
    learned = ancestors.trained_on(ledger) if wanted else pl.Series(dtype=pl.Boolean)
    reserved, barred = reserved_keys(supplied, settings), reserved_keys(inherited, settings)
    split = split_corpus(ledger, reserved, barred, wanted, learned, config)
    fewest = min(FEWEST_PAIRS, config.hold_out.max_pairs)
    lacking = [role for role in wanted if inherited and learned.any() and len(split.rows[role]) < fewest]
    if lacking:
        split = split_corpus(
            ledger, reserved, barred, [role for role in wanted if role not in lacking], learned, config
        )
    return split, [next(one for one in inherited if one.role == role) for role in lacking]


def _refuse_empty_splits(split: Split, tallies: list[Tally]) -> None:
    empty = [name for name, rows in split.rows.items() if rows.is_empty()]
    if not empty:
        return
    kept = split.reasons.null_count()
    lines = [explain_losses(tallies, "the corpus")] if kept < len(split.reasons) else []
    if not kept or list(split.rows) == ["train"]:
        lines.append("Nothing is left to train on.")
    else:
        lines.append(
            f"With {kept:,} usable pairs, the corpus is too small to train on and hold out a validation and a test "
            "set. Give it 50 or more distinct sentences, or give those sets with --valid and --test."
        )
    raise HanyingError("\n".join(lines))


def _selections(split: Split, shards: list[Shard], starts: list[int], out: Path) -> list[Selection]:
    """Training files are cut by the count of kept pairs, so their bytes do not depend on how the corpus arrived."""

    def select(path: Path, rows: pl.Series) -> Selection:
        rows = rows.sort()
        cuts = rows.search_sorted(pl.Series(starts, dtype=rows.dtype))
        parts = [(shard, rows[cuts[i] : cuts[i + 1]] - starts[i]) for i, shard in enumerate(shards)]
        return Selection(path, [(shard, own) for shard, own in parts if len(own)])

    train = split.rows["train"]
    selections = [
        select(out / "train" / f"{index:05d}.parquet", train.slice(start, PAIRS_PER_FILE))
        for index, start in enumerate(range(0, len(train), PAIRS_PER_FILE))
    ]
    held_out = [select(out / name / "held-out.parquet", rows) for name, rows in split.rows.items() if name != "train"]
    return selections + held_out
