"""Time to a good model, beside Eole. Run nothing else meanwhile.

    python benchmarks/quality.py [RUN...] [--seconds S] [--seeds 3] [--lang en2zh] [--data few]

Hanying is given only the data and a time: that of Eole's reference recipe, or an eighth of it for the short runs.
`tuned-eole` takes the shape, vocabularies, dropout, batch and rate of the `adam` run before it, and the same time.
"""

import argparse
import shutil
from pathlib import Path

from built_corpus import WORK, Timing
from eole_runs import EoleRecipe, joint_pieces, train_eole, train_eole_like, translate_with_eole
from splits import add_data_options, run_hanying

from hanying.pipeline.sources.readers.text import read_lines
from hanying.pipeline.system.files import read_json
from hanying.pipeline.text.languages import source_and_target
from hanying.pipeline.text.scoring import score

STORE = WORK / "quality"
HANYING_RUNS = {"adam-short": ([], 1 / 8), "fast-short": (["fast"], 1 / 8), "adam": ([], 1), "fast": (["fast"], 1)}
RUNS = ["eole", *HANYING_RUNS, "tuned-eole"]


def report(label: str, seconds: float, scores: dict[str, dict]) -> None:
    figures = (
        f"{name} BLEU {s['bleu']:.1f} ± {s['bleu_interval']:.1f}, chrF {s['chrf']:.1f}" for name, s in scores.items()
    )
    print(f"{label}, {seconds:.0f} s: {'; '.join(figures)} ({scores['test']['signature']})", flush=True)


def report_eole(name: str, timing: Timing, model: Path, args: argparse.Namespace) -> None:
    source, target = source_and_target(args.lang)
    translations = {split: translate_with_eole(model, args.data / f"{split}.{source}") for split in ("valid", "test")}
    scores = {
        split: score(texts, [read_lines(args.data / f"{split}.{target}")], target)
        for split, texts in translations.items()
    }
    report(f"Eole, {name}", timing.seconds, scores)


def run_ours(name: str, seed: int, args: argparse.Namespace) -> Path:
    recipe, share = HANYING_RUNS[name]
    settings = {"name": f"{name}-{seed}-{args.data.name}", "seed": seed, "train.max_minutes": share * args.seconds / 60}
    flags = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    _, result = run_hanying(str(STORE), args.data, *recipe, "--lang", args.lang, *flags)
    trained = Path(result["stages"]["train"]["path"])
    report(f"Hanying, {name}, seed {seed}", read_json(trained / "manifest.json")["seconds"], result["scores"])
    return trained


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", nargs="*", metavar="RUN", default=RUNS, help=f"of {', '.join(RUNS)} (default: all)")
    parser.add_argument(
        "--seconds", type=float, help="the time of Eole's recipe on this machine, if `eole` is left out"
    )
    parser.add_argument("--seeds", type=int, default=1, help="for the short runs")
    parser.add_argument("--keep", action="store_true", help="reuse the models that earlier calls trained")
    add_data_options(parser)
    args = parser.parse_args()
    if set(args.runs) - set(RUNS) or ("eole" in args.runs) == bool(args.seconds):
        parser.error(f"choose from {', '.join(RUNS)}, and give either the run `eole` or --seconds")
    if not args.keep:
        shutil.rmtree(STORE, ignore_errors=True)
    if "eole" in args.runs:
        timing, model = train_eole("reference", EoleRecipe(), joint_pieces(args.data, 8000), args.data, args.lang)
        report_eole("reference", timing, model, args)
        args.seconds = timing.seconds
    for name in (name for name in args.runs if name in HANYING_RUNS):
        for seed in range(1, 1 + (args.seeds if name.endswith("short") else 1)):
            run_ours(name, seed, args)
    if "tuned-eole" in args.runs:
        ours = run_ours("adam", 1, args)  # found in the store, if it has just run
        report_eole("tuned", *train_eole_like("tuned", ours, args.data, args.lang, args.seconds), args)


if __name__ == "__main__":
    main()
