"""Time and peak memory of each data stage, and of the start of training, as the corpus grows.

    python benchmarks/scale.py [--pairs 2500000 25000000] [--vocab sentencepiece jieba] [--stages vocab encode]

The corpus and the store stay in benchmarks/work, so a later call can time some stages without building the others.
25M pairs need about 35 GB of disk.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from subprocess import DEVNULL

import psutil
from built_corpus import WORK, built_corpus, timed_stage

STAGES = ("download", "clean", "vocab", "encode", "train")


def first_update(corpus: list[Path], store: Path) -> tuple[float, float]:
    """Seconds from the start of a training process to its first update's end, and its most private memory in GB."""
    command = [sys.executable, "-m", "hanying.train", "--corpus", *corpus, "--set", f"seed={int(time.time())}"]
    earlier = set(store.glob("train/*/metrics.jsonl"))
    started, private = time.perf_counter(), 0
    rank = psutil.Popen(command, env=os.environ | {"HANYING_ARTIFACTS": str(store)}, stderr=DEVNULL)
    while not any(file.stat().st_size for file in set(store.glob("train/*/metrics.jsonl")) - earlier):
        if rank.poll() is not None:
            sys.exit("Training failed.")
        memory = rank.memory_info()
        private = max(private, memory.rss - memory.shared)  # the mapped corpus is shared
        time.sleep(0.05)
    seconds = time.perf_counter() - started
    rank.kill()
    return seconds, private / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, nargs="+", default=[2_500_000, 25_000_000])
    parser.add_argument("--vocab", nargs="+", choices=["sentencepiece", "jieba"], default=["sentencepiece"])
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    args = parser.parse_args()
    print("| Pairs | Stage | Seconds | Seconds per 1M pairs | Cores busy | Peak GB |\n|---|---|---|---|---|---|")
    for pairs in args.pairs:
        corpus, store = built_corpus(pairs), WORK / f"store-{pairs}"
        runs = [(stage, args.vocab[0], stage) for stage in STAGES[:2]]
        runs += [(stage, kind, f"{stage}, {kind}") for kind in args.vocab for stage in STAGES[2:4]]
        for stage, kind, label in runs:
            if stage not in args.stages:
                continue
            timing, _ = timed_stage(corpus, store, stage, ["--rerun", stage, "--set", f"vocab.kind={kind}"])
            # Every command first hashes the raw files, which counts once, as part of download.
            seconds = timing.seconds if stage == "download" else json.loads(timing.output)["stages"][stage]["seconds"]
            print(
                f"| {pairs:,} | {label} | {seconds:.1f} | {seconds / pairs * 1e6:.1f} "
                f"| {timing.cpu_seconds / timing.seconds:.1f} | {timing.peak_gb:.2f} |",
                flush=True,
            )
        if "train" in args.stages:
            seconds, private = first_update(corpus, store)
            print(f"| {pairs:,} | train, to its first update | {seconds:.1f} | | | {private:.2f} private |", flush=True)


if __name__ == "__main__":
    main()
