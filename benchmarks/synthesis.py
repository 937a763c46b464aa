"""What synthetic pairs are worth, each beside the same training time without them. Run nothing else meanwhile.

    python benchmarks/synthesis.py back-translation [--minutes 4]
    python benchmarks/synthesis.py fine-tuning --model ID [--minutes 1]
    python benchmarks/synthesis.py distillation --model ID [--minutes 5]

ID is a zh2en model that was trained on the split, in the default store, which these runs then use too.
"""

import argparse
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from built_corpus import DATA, MANUAL, WORK
from splits import FEW_PAIRS, TATOEBA, data_folder, run_hanying, run_with

from hanying import Translator
from hanying.pipeline.sources.readers.text import read_lines
from hanying.pipeline.stages.export.stage import export_model
from hanying.pipeline.store import Store
from hanying.pipeline.text.scoring import bleu
from hanying.pipeline.translate.bundle import read_bundle
from hanying.pipeline.translate.translator import find_model

ROUNDS = 5


def report(label: str, result: dict) -> None:
    scores = (
        f"{name} {score['bleu']:.1f}" + (f" (before {score['before']['bleu']:.1f})" if "before" in score else "")
        for name, score in result["scores"].items()
    )
    print(f"{label}: {', '.join(scores)}", flush=True)


def back_translation(args: argparse.Namespace) -> None:
    few, text = data_folder("few"), WORK / "the-rest.txt"
    text.write_text("\n".join(read_lines(TATOEBA / "train.en")[FEW_PAIRS:]), encoding="utf-8")
    for name, options in {"monolingual": ["--monolingual", text], "alone": []}.items():
        if name in args.only or not args.only:
            report(name, run_hanying(args.store, few, *options, *settings(args, name))[1])


def fine_tuning(args: argparse.Namespace) -> None:
    rate = 0.275 / read_bundle(find_model(args.model, "zh2en")).shape.width  # that of 0.1.0, twice today's
    plain = ["--set", "train.replay=0", "--set", "vocab.extend=false", "--set", f"train.learning_rate={rate:.2g}"]
    for name, options in {"replay": [], "plain": plain}.items():
        if name in args.only or not args.only:
            parent = ["--set", f"train.init_from={args.model}"]
            report(name, run_with(args.store, "--corpus", DATA / MANUAL, *parent, *options, *settings(args, name))[1])


def distillation(args: argparse.Namespace) -> None:
    def model_of(result: dict) -> Path:
        return Path(result["stages"]["train"]["path"], "model")

    models = {"teacher": find_model(args.model, "zh2en")}
    distilled = run_hanying(args.store, TATOEBA, "--set", f"train.teacher={args.model}", *settings(args, "student"))[1]
    shape = read_bundle(model_of(distilled)).shape
    sizes = ("encoder_layers", "decoder_layers", "width", "heads", "feed_forward")
    same_shape = [word for size in sizes for word in ("--set", f"model.{size}={getattr(shape, size)}")]
    untaught = run_hanying(args.store, TATOEBA, *same_shape, *settings(args, "untaught"))[1]
    compare_exports(models | {"student": model_of(distilled), "untaught": model_of(untaught)})


def compare_exports(models: dict[str, Path]) -> None:
    """In int8 at beam 5, from text to text. They take turns, and the median round counts."""
    sets = {split: [read_lines(TATOEBA / f"{split}.{side}") for side in ("zh", "en")] for split in ("valid", "test")}
    with TemporaryDirectory() as scratch:
        for name, folder in models.items():
            export_model(folder, "ctranslate2", True, Path(scratch, name))
        translators = {name: Translator(Path(scratch, name)) for name in models}
        speeds = {name: [] for name in models}
        for name, translator in list(translators.items()) * ROUNDS:
            started = time.perf_counter()
            speeds[name].append(len(translator.translate_batch(sets["valid"][0])) / (time.perf_counter() - started))
        for name, translator in translators.items():
            scores = (
                f"{split} {bleu(translator.translate_batch(zh), [en], 'en'):.1f}" for split, (zh, en) in sets.items()
            )
            print(f"{name}, int8: {', '.join(scores)}, {statistics.median(speeds[name]):,.0f} sentences a second")


def settings(args: argparse.Namespace, name: str) -> list[str]:
    return ["--set", f"name={name}-{args.minutes:g}", "--set", f"train.max_minutes={args.minutes}"]


def main() -> None:
    runs = {
        "back-translation": (back_translation, 4),
        "fine-tuning": (fine_tuning, 1),
        "distillation": (distillation, 5),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run", choices=runs)
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--model")
    parser.add_argument("--only", nargs="*", default=[], help="of monolingual, alone, replay and plain")
    args = parser.parse_args()
    if args.run != "back-translation" and not args.model:
        parser.error("give --model")
    run, minutes = runs[args.run]
    args.minutes, args.store = args.minutes or minutes, str(Store.default().root)
    run(args)


if __name__ == "__main__":
    main()
