"""Time and peak memory of each data stage as the corpus grows.

    python benchmarks/scale.py [--pairs 2500000 25000000] [--vocab sentencepiece jieba] [--stages vocab encode]

The corpus and the store stay in benchmarks/work, so a later call can time some stages without building the others.
25M pairs need about 35 GB of disk.
"""

import argparse
import json

from built_corpus import WORK, built_corpus, timed_stage

STAGES = ("download", "clean", "vocab", "encode")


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
        runs += [(stage, kind, f"{stage}, {kind}") for kind in args.vocab for stage in STAGES[2:]]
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


if __name__ == "__main__":
    main()
