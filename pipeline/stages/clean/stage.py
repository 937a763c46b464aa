"""The clean stage: judge each shard, decide every pair's fate from hashes, then write the splits."""

import logging
import shutil
from collections import Counter, defaultdict
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import polars as pl

from hanying.pipeline.config.clean import NORMALISATION, CleanConfig, NormaliseConfig
from hanying.pipeline.config.workers import WorkersConfig
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.stages.clean import describe_counts
from hanying.pipeline.stages.clean.alignment.filter import Verdicts, find_misaligned
from hanying.pipeline.stages.clean.ancestors import Ancestors
from hanying.pipeline.stages.clean.overlap import HeldOut, seen_in_training
from hanying.pipeline.stages.clean.report import Edits, Tally, build_report, explain_losses, heavy_losses
from hanying.pipeline.stages.clean.script import choose_script, count_scripts_in_shard
from hanying.pipeline.stages.clean.shards import (
    Selection,
    Shard,
    find_leaks,
    judge_shard,
    write_rejected,
    write_selection,
)
from hanying.pipeline.stages.clean.split import FEWEST_PAIRS, Split, repeated_rows, split_corpus
from hanying.pipeline.stages.clean.supplied import (
    SET_NAMES,
    SuppliedSet,
    reserved_keys,
    shared_sentences,
    write_supplied,
)
from hanying.pipeline.store.artifact import Artifact, Figures
from hanying.pipeline.store.pair_files import SOURCES, TRAINING_SOURCES, count_pairs, source_files
from hanying.pipeline.system.executor import keeping_processes, map_shards, worker_count
from hanying.pipeline.system.files import write_json
from hanying.pipeline.text.languages import LANGUAGES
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
    verdicts = Verdicts()
    with keeping_processes():
        ledger, edits = _judge(shards, settings, config, workers, processes)
        if "misaligned" not in config.skip:
            verdicts = find_misaligned(shards, ledger["reason"].is_null(), config, workers, processes)
            ledger = ledger.with_columns(ledger["reason"].scatter(verdicts.misaligned, "misaligned"))
    ancestors = Ancestors.of(parent)
    split, borrowed = _split(ledger, supplied, ancestors, settings, config)
    del ledger
    if config.leaks == "contained" and len(split.rows["train"]):
        split = _without_leaks(split, shards, supplied + ancestors.held_out(), settings, workers)
        split = _without_learned(split, shards, ancestors)
    supplied += borrowed

    judged = [(shard, split.reasons.slice(shard.start, shard.size)) for shard in shards]
    tallies = map_shards(partial(write_rejected, out / "rejected"), judged, workers, "Writing rejected pairs")
    _refuse_empty_splits(split, tallies)
    lengths = map_shards(write_selection, _selections(split, shards, out), workers, "Writing kept pairs")
    write_supplied(supplied, out)
    shutil.rmtree(scratch)

    warnings = heavy_losses(tallies) + verdicts.warnings() + shared_sentences(supplied, settings)
    warnings += [text for one in supplied for text in one.warnings(settings["script"])]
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
    report = build_report(tallies, edits, dict(sizes), lengths)
    alignment = {"slips": verdicts.slips, "unjudged": verdicts.unjudged}
    write_json(out / "report.json", {**report, **alignment, "script": settings["script"], "warnings": warnings})
    write_json(out / NORMALISATION, settings)
    write_json(out / TRAINING_SOURCES, _training_sources(download))
    totals = {name: report[name] for name in ("read", "kept", "rejected", "by_rule", "changed", "by_step")}
    totals["unjudged"] = verdicts.unjudged
    log.info("clean: %s", describe_counts(totals))
    return {**totals, **sizes, "script": settings["script"]}


def _find_inputs(download: Artifact, scratch: Path) -> tuple[list[Shard], list[SuppliedSet]]:
    shards, supplied = list[Shard](), []
    listed = download.json_if_any(SOURCES)
    for source in download.manifest.figures["sources"]:
        paths = source_files(download.path.resolve(), source["role"], source["index"])
        if source["role"] == "train":
            files, start = listed[source["index"]]["files"] if listed else {source["name"]: source["pairs"]}, 0
            for path in paths:
                ends = {file: end - start for file, end in zip(files, accumulate(files.values()), strict=True)}
                before, size = sum(shard.size for shard in shards), count_pairs(path)
                shards.append(Shard(source["name"], path, scratch / f"{path.stem}.arrow", before, size, -start, ends))
                start += size
        elif paths:
            supplied.append(SuppliedSet.read(source["name"], source["role"], paths))
    if not shards:
        raise HanyingError("There are no training pairs. Name a corpus with --corpus or data.train.")
    return shards, supplied


def _training_sources(download: Artifact) -> list[Figures]:
    listed = download.json_if_any(SOURCES)
    return [
        {"name": one["name"], "kind": "real", "given": listed and listed[one["index"]].get("given")}
        for one in download.manifest.figures["sources"]
        if one["role"] == "train"
    ]


def _resolve(config: NormaliseConfig, shards: list[Shard], workers: WorkersConfig) -> Settings:
    if config.script != "auto":
        return config.model_dump()
    counts = map_shards(count_scripts_in_shard, [shard.as_read for shard in shards], workers, "Finding the script")
    return {**config.model_dump(), "script": choose_script(sum(counts, Counter()))}


def _judge(
    shards: list[Shard], settings: Settings, config: CleanConfig, workers: WorkersConfig, processes: bool
) -> tuple[pl.DataFrame, dict[str, Edits]]:
    """The ledger, with every reason that needs no learning, and what was changed in each source."""
    judged = map_shards(partial(judge_shard, config, settings), shards, workers, "Cleaning", processes)
    edits = defaultdict[str, Edits](Edits)
    for shard, (_, own) in zip(shards, judged, strict=True):
        edits[shard.source] += own
    ledger = pl.concat(part for part, _ in judged)
    if "duplicate" not in config.skip:
        repeated = repeated_rows(ledger["pair_key"], ledger["reason"].is_null())
        ledger = ledger.with_columns(ledger["reason"].scatter(repeated, "duplicate"))
    return ledger.drop("pair_key"), edits


def _without_leaks(
    split: Split, shards: list[Shard], given: list[SuppliedSet], settings: Settings, workers: WorkersConfig
) -> Split:
    """Hashes have found the equal sentences. This finds them inside longer lines, and spelled a little otherwise."""
    held_out = [
        shard.copy_of(own)
        for name, rows in split.rows.items()
        if name != "train"
        for shard, own in _by_shard(rows, shards)
    ]
    if not held_out and not given:
        return split
    sought = HeldOut.of(pl.concat([*held_out, *(one.pairs for one in given)], how="diagonal").rechunk(), settings)
    found = pl.concat(map_shards(partial(find_leaks, sought), shards, workers, "Finding leaks"))
    leaks = split.rows["train"].is_in(found.implode())
    reasons = split.reasons.scatter(split.rows["train"].filter(leaks), "leak")
    return Split(reasons, split.rows | {"train": split.rows["train"].filter(~leaks)})


def _without_learned(split: Split, shards: list[Shard], ancestors: Ancestors) -> Split:
    """Likewise for a held-out sentence that an ancestor saw inside a longer line."""
    reasons, rows = split.reasons, dict(split.rows)
    for name in (name for name in SET_NAMES if ancestors.corpora and len(rows.get(name, ()))):
        pairs = pl.concat(shard.copy_of(own) for shard, own in _by_shard(rows[name], shards)).select(LANGUAGES)
        seen, ordered = seen_in_training(pairs, ancestors.corpora), rows[name].sort()
        if not seen.all():  # then its overlap is reported instead
            reasons, rows[name] = reasons.scatter(ordered.filter(seen), "leak"), ordered.filter(~seen)
    return Split(reasons, rows)


def _by_shard(rows: pl.Series, shards: list[Shard]) -> list[tuple[Shard, pl.Series]]:
    """Rows of the ledger as rows of the shards."""
    rows = rows.sort()
    cuts = [*rows.search_sorted(pl.Series([shard.start for shard in shards], dtype=rows.dtype)), len(rows)]
    return [
        (shard, rows[low:high] - shard.start)
        for shard, (low, high) in zip(shards, pairwise(cuts), strict=True)
        if high > low
    ]


def _split(
    ledger: pl.DataFrame, supplied: list[SuppliedSet], ancestors: Ancestors, settings: Settings, config: CleanConfig
) -> tuple[Split, list[SuppliedSet]]:
    """The split, and the parent's sets that stand in where too little is new to it."""
    wanted = [role for role in SET_NAMES if not any(one.role == role for one in supplied)]
    inherited = ancestors.held_out()
    learned = ancestors.trained_on(ledger) if wanted else pl.repeat(False, len(ledger), eager=True)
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


def _selections(split: Split, shards: list[Shard], out: Path) -> list[Selection]:
    """Training files are cut by the count of kept pairs, so their bytes do not depend on how the corpus arrived."""
    train = split.rows["train"]
    selections = [
        Selection(out / "train" / f"{index:05d}.parquet", _by_shard(train.slice(start, PAIRS_PER_FILE), shards))
        for index, start in enumerate(range(0, len(train), PAIRS_PER_FILE))
    ]
    held_out = [
        Selection(out / name / "held-out.parquet", _by_shard(rows, shards))
        for name, rows in split.rows.items()
        if name != "train"
    ]
    return selections + held_out
