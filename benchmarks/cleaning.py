"""Cleaning speed beside OpusFilter: whole commands, from two raw files to the finished output.

python benchmarks/cleaning.py [--pairs 2000000]
"""

import argparse
import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from built_corpus import WORK, built_corpus, timed, timed_stage
from peers import peer_environment

JOBS = 2

# OpusFilter's rules, as Hanying's settings. Hanying still holds out two sets, removes leaks and writes what it rejects.
EQUIVALENT = {
    "normalise": {"script": "keep", "entities": False, "widths": False, "join_segmented": False, "punctuation": False},
    "skip": ["untranslated", "mojibake", "repetition", "numbers"],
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


def run_opusfilter(corpus: list[Path], folder: Path) -> tuple[float, int]:
    spaced, filtered, final = ([f"{stem}.zh", f"{stem}.en"] for stem in ("spaced", "filtered", "final"))
    steps = {
        "preprocess": {
            "inputs": list(map(str, corpus)),
            "outputs": spaced,
            "preprocessors": [{"WhitespaceNormalizer": {}}],
        },
        "filter": {"inputs": list(spaced), "outputs": filtered, "filters": FILTERS},
        "remove_duplicates": {"inputs": list(filtered), "outputs": final},
    }
    config = {
        "common": {"output_directory": str(folder)},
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=2_000_000)
    parser.add_argument("--no-peer", action="store_true", help="time Hanying alone")
    args = parser.parse_args()
    corpus = built_corpus(args.pairs)
    with TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        results = {} if args.no_peer else {f"OpusFilter, {JOBS} jobs": run_opusfilter(corpus, folder)}
        results["Hanying, equivalent rules"] = run_hanying(corpus, folder / "store", EQUIVALENT)
        results["Hanying, all defaults"] = run_hanying(corpus, folder / "store", {})
    baseline, _ = next(iter(results.values()))
    print(f"{args.pairs:,} pairs, {sum(path.stat().st_size for path in corpus) / 1e6:,.0f} MB\n")
    print("| | Seconds | Pairs/s | Ratio | Kept |\n|---|---|---|---|---|")
    for system, (seconds, kept) in results.items():
        print(f"| {system} | {seconds:.1f} | {args.pairs / seconds:,.0f} | {baseline / seconds:.1f}x | {kept:,} |")


if __name__ == "__main__":
    main()
