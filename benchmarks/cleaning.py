"""Cleaning speed beside OpusFilter: whole commands, from two raw files to the finished output.

python benchmarks/cleaning.py [--pairs 2000000] [--only rules alignment]
"""

import argparse
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import yaml
from built_corpus import WORK, built_corpus, real_pairs, timed, timed_stage
from misalignment import rejected_in, shifted, write_aligned
from peers import peer_environment

from hanying.pipeline.config.clean import NormaliseConfig

JOBS = 2

# OpusFilter's rules, as Hanying's settings. Hanying still holds out two sets, removes leaks and writes what it rejects.
EQUIVALENT = {
    "normalise": {**dict.fromkeys(NormaliseConfig.model_fields, False), "script": "keep"},
    "skip": ["untranslated", "mojibake", "repetition", "numbers", "wrong_language", "misaligned"],
    "leaks": "equal",
    "max_zh_characters": 200,
    "max_en_words": 100,
    "max_word_characters": 40,
    "min_han_share": 0.5,
    "min_latin_share": 0.9,
}
FILTERS = [
    {"LengthFilter": {"unit": ["char", "word"], "min_length": [1, 1], "max_length": [200, 100]}},
    {"LengthRatioFilter": {"unit": ["char", "word"], "threshold": 4}},
    {"LongWordFilter": {"threshold": [1000, 40]}},
    {"HtmlTagFilter": {}},
    {"CharacterScoreFilter": {"scripts": ["Han", "Latin"], "thresholds": [0.5, 0.9]}},
]


def run_opusfilter(
    corpus: list[Path], folder: Path, more_steps: dict | None = None, chunk: int = 100_000
) -> tuple[float, int]:
    spaced, filtered, final = ([f"{stem}.zh", f"{stem}.en"] for stem in ("spaced", "filtered", "final"))
    steps = {
        "preprocess": {
            "inputs": list(map(str, corpus)),
            "outputs": spaced,
            "preprocessors": [{"WhitespaceNormalizer": {}}],
        },
        "filter": {"inputs": list(spaced), "outputs": filtered, "filters": FILTERS},
        "remove_duplicates": {"inputs": list(filtered), "outputs": final},
        **(more_steps or {}),
    }
    config = {
        "common": {"output_directory": str(folder), "chunksize": chunk},
        "steps": [{"type": kind, "parameters": parameters} for kind, parameters in steps.items()],
    }
    (folder / "opusfilter.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    program = peer_environment("opusfilter") / "opusfilter"
    timing = timed([program, "--overwrite", "--n-jobs", JOBS, folder / "opusfilter.yaml"])
    with (folder / final[0]).open("rb") as kept:
        return timing.seconds, sum(1 for _ in kept)


def run_hanying(corpus: list[Path], store: Path, settings: dict) -> tuple[float, int]:
    options = [word for key, value in settings.items() for word in ("--set", f"clean.{key}={json.dumps(value)}")]
    timing, manifest = timed_stage(corpus, store, "clean", ["--set", f"workers.count={JOBS}", *options])
    shutil.rmtree(store)  # so that the next run reads the raw files too
    return timing.seconds, manifest["figures"]["kept"]


def compare_rules(pairs: int, folder: Path, with_peer: bool) -> None:
    corpus = built_corpus(pairs)
    results = {f"OpusFilter, {JOBS} jobs": run_opusfilter(corpus, folder)} if with_peer else {}
    results["Hanying, equivalent rules"] = run_hanying(corpus, folder / "store", EQUIVALENT)
    results["Hanying, all defaults"] = run_hanying(corpus, folder / "store", {})
    baseline, _ = next(iter(results.values()))
    print(f"{pairs:,} pairs, {sum(path.stat().st_size for path in corpus) / 1e6:,.0f} MB\n")
    print("| | Seconds | Pairs/s | Ratio | Kept |\n|---|---|---|---|---|")
    for system, (seconds, kept) in results.items():
        print(
            f"| {system} | {seconds:.1f} | {pairs / seconds:,.0f} | {baseline / seconds:.1f}x | {kept:,} |", flush=True
        )


def compare_alignment(folder: Path) -> None:
    """eflomal has no threshold of its own. It is told the truth, and may lose as many good pairs as Hanying did."""
    pairs, wrong = shifted(real_pairs("mixed/train"))
    corpus = write_aligned(pairs, folder)
    timing, _ = timed_stage(corpus, folder / "store", "clean", ["--set", f"workers.count={JOBS}"])
    ours = rejected_in(folder / "store", len(pairs))

    aligner = {"WordAlignFilter": {"src_tokenizer": ["jieba", "zh"], "tgt_tokenizer": ["moses", "en"]}}
    scoring = {"inputs": ["final.zh", "final.en"], "output": "scores.jsonl", "filters": [aligner], "n_jobs": 1}
    seconds, _ = run_opusfilter(corpus, folder, {"score": scoring}, chunk=len(pairs))
    kept = zip(
        *((folder / f"final.{side}").read_text(encoding="utf-8").split("\n") for side in ("zh", "en")), strict=True
    )
    found = dict(zip(kept, pl.read_ndjson(folder / "scores.jsonl")["WordAlignFilter"].to_list(), strict=False))
    scores = np.array(
        [found.get((" ".join(zh.split()), " ".join(en.split())), [np.nan] * 2) for zh, en in pairs.rows()]
    )
    by_rules = np.isnan(scores[:, 0])  # the good pairs that its other rules lose are not held against it
    ways = (scores.max(axis=1), scores.mean(axis=1), *scores.T)
    bars = ((way, np.nanquantile(way[~wrong], 1 - ours[~wrong].mean())) for way in ways)
    theirs = max((by_rules | (way > bar) for way, bar in bars), key=lambda rejected: rejected[wrong].mean())

    print(f"\n{len(pairs):,} pairs of the mixed corpus, 30% of them with their neighbour's English\n")
    print("| | Seconds | Ratio | Caught | Good pairs lost |\n|---|---|---|---|---|")
    for system, taken, rejected in (
        ("OpusFilter with eflomal", seconds, theirs),
        ("Hanying, all defaults", timing.seconds, ours),
    ):
        shares = f"{rejected[wrong].mean():.1%} | {rejected[~wrong].mean():.1%}"
        print(f"| {system} | {taken:.1f} | {seconds / taken:.1f}x | {shares} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=2_000_000)
    parser.add_argument("--only", nargs="+", choices=["rules", "alignment"], default=["rules", "alignment"])
    parser.add_argument("--no-peer", action="store_true", help="time Hanying's rules alone")
    args = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=WORK) as name:
        if "rules" in args.only:
            compare_rules(args.pairs, Path(name), not args.no_peer)
        if "alignment" in args.only and not args.no_peer:
            compare_alignment(Path(name))


if __name__ == "__main__":
    main()
