"""A corpus of any size, built from the real ones in ../shared/data, and one timed `hanying run`."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import psutil

WORK = Path(__file__).resolve().parent / "work"
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
SHORT = "tatoeba/cmn-eng.zip"
MANUAL = "python-docs/python-docs-zh-cn.tar.gz"
OTHERS = (MANUAL, "tico19/all.en-zh.tmx.zip")
PAIRS_AT_ONCE = 500_000


def built_corpus(pairs: int) -> list[Path]:
    """Two aligned files of distinct pairs, kept for the next call.

    Each pair is a real one from any corpus, as read, followed by a Tatoeba pair; no two are made of the same two.
    """
    folder = WORK / f"corpus-{pairs}"
    paths = [folder / "in.zh", folder / "in.en"]
    if (folder / "complete").exists():
        return paths
    folder.mkdir(parents=True, exist_ok=True)
    seconds = real_pairs(SHORT)
    firsts = pl.concat([seconds, *map(real_pairs, OTHERS)]).sample(fraction=1, shuffle=True, seed=0)
    with paths[0].open("wb") as zh, paths[1].open("wb") as en:
        for start in range(0, pairs, PAIRS_AT_ONCE):
            index = pl.int_range(start, min(start + PAIRS_AT_ONCE, pairs), eager=True)
            first, lap = index % len(firsts), index // len(firsts)
            one, two = firsts[first], seconds[(first * 7919 + lap) % len(seconds)]
            for file, lines in ((zh, one["zh"] + two["zh"]), (en, one["en"] + " " + two["en"])):
                file.write((lines + "\n").str.join("").cast(pl.Binary).item())
    (folder / "complete").touch()
    return paths


def real_pairs(name: str) -> pl.DataFrame:
    command = [sys.executable, "-m", "hanying", "preview", DATA / name, "--all", "--json"]
    pairs = pl.read_ndjson(subprocess.check_output(command)).select("zh", "en").drop_nulls()
    return pairs.select(pl.all().str.replace_all(r"[\r\n]+", " ")).unique(maintain_order=True)


@dataclass(frozen=True)
class Timing:
    seconds: float
    cpu_seconds: float
    peak_gb: float  # resident memory, summed over the process tree
    output: bytes
    log: bytes


def timed(command: list[object], cwd: Path = WORK, env: dict[str, str] | None = None) -> Timing:
    output, log = (WORK / f"{name}-{os.getpid()}" for name in ("output", "log"))
    if hasattr(os, "sync"):
        os.sync()  # else this command would wait for the last one's files to reach the disk
    started, before, peak = time.perf_counter(), os.times(), 0
    with output.open("wb") as stdout, log.open("wb") as stderr:
        process = psutil.Popen(list(map(str, command)), cwd=cwd, env=env, stdout=stdout, stderr=stderr)
        while process.poll() is None:
            peak = max(peak, _tree_memory(process))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)  # looking more often would take a share of a core
    seconds, after = time.perf_counter() - started, os.times()
    printed, logged = output.read_bytes(), log.read_bytes()
    for file in (output, log):
        file.unlink()
    if process.returncode:
        sys.exit(logged.decode(errors="replace"))
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Timing(seconds, cpu, peak / 1e9, printed, logged)


def _tree_memory(process: psutil.Process) -> int:
    try:
        return sum(member.memory_info().rss for member in (process, *process.children(recursive=True)))
    except psutil.Error:  # one ended meanwhile
        return 0


def timed_stage(corpus: list[Path], store: Path, stage: str, options: list[str]) -> tuple[Timing, dict]:
    """Run the pipeline up to `stage` in a new process. Returns its timing and that stage's manifest."""
    sources = [word for path in corpus for word in ("--corpus", path)]
    command = [sys.executable, "-m", "hanying", "run", *sources, "--until", stage, "--no-prefect", "--json", *options]
    timing = timed(command, env={**os.environ, "HANYING_ARTIFACTS": str(store)})
    folder = Path(json.loads(timing.output)["stages"][stage]["path"])
    return timing, json.loads((folder / "manifest.json").read_bytes())
