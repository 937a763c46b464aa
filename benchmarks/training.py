"""Training beside Eole: throughput at equal shape, and time to a given BLEU. Run nothing else meanwhile.

python benchmarks/training.py throughput
python benchmarks/training.py quality [--lang en2zh] [--seeds 3]
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from built_corpus import DATA, WORK, Timing, timed
from eole_runs import NATIVE_BF16, EoleRecipe, joint_pieces, steady_tokens_per_second, train_eole, translate_with_eole

from hanying.model.shape import Shape
from hanying.pipeline.bundle import read_bundle
from hanying.pipeline.languages import source_and_target
from hanying.pipeline.readers.text import read_lines
from hanying.pipeline.scoring import score
from hanying.pipeline.store import Artifact

HERE = Path(__file__).resolve().parent


def run_hanying(store: str, data: Path, *arguments: object) -> tuple[Timing, dict]:
    roles = {"--corpus": "train", "--valid": "valid", "--test": "test"}
    sources = [word for flag, split in roles.items() for word in (flag, data / f"{split}.zh")]
    command = [sys.executable, "-m", "hanying", "run", *arguments, *sources, "--no-prefect", "--json"]
    timing = timed(command, env=os.environ | {"HANYING_ARTIFACTS": store})
    return timing, json.loads(timing.output)


def matrix_multiply_ceiling() -> float:
    """The best FLOP/s over a few seconds of the base model's largest product."""
    x, weight = (
        torch.randn(shape, dtype=torch.bfloat16 if NATIVE_BF16 else torch.float32)
        for shape in ((2000, 512), (2048, 512))
    )
    out, best = x @ weight.T, float("inf")
    for _ in range(20):
        started = time.perf_counter()
        for _ in range(5):
            torch.mm(x, weight.T, out=out)
        best = min(best, (time.perf_counter() - started) / 5)
    return 2 * 2000 * 512 * 2048 / best


def flops_per_target_token(shape: Shape, source_tokens_per_target_token: float) -> float:
    """The linear layers' products alone, forwards and backwards."""
    square, feed_forward = shape.width**2, 2 * shape.width * shape.feed_forward
    source = shape.encoder_layers * (4 * square + feed_forward) + shape.decoder_layers * 2 * square
    target = shape.decoder_layers * (6 * square + feed_forward) + shape.width * shape.target_vocab
    return 6 * (source * source_tokens_per_target_token + target)


def throughput(args: argparse.Namespace) -> None:
    ceiling = matrix_multiply_ceiling()
    print(f"Matrix-multiply ceiling: {ceiling / 1e9:.0f} GFLOP/s in {'bf16' if NATIVE_BF16 else 'float32'}")
    for name in args.shapes:
        with TemporaryDirectory(dir=WORK) as store:
            options = [HERE / f"{name}.yaml", "--lang", args.lang, "--until"]
            run_hanying(store, args.data, *options, "encode")
            our_timing, result = run_hanying(store, args.data, *options, "train")
            train, encode = (Artifact(Path(result["stages"][stage]["path"])) for stage in ("train", "encode"))
            ours, counts = train.manifest.figures, encode.manifest.figures
            shape = read_bundle(train.path / "model").shape
            pieces = (train.path / "model" / "vocab" / "joint.model").read_bytes()
        sizes = {
            field: getattr(shape, field)
            for field in ("encoder_layers", "decoder_layers", "width", "heads", "feed_forward")
        }
        recipe = EoleRecipe(
            **sizes, attention_dropout=0, padded_batch=2350, steps=ours["steps"], validations=0, report_every=4
        )
        eole_timing, _ = train_eole(name, recipe, pieces, args.data, args.lang)
        eole_speed, eole_batch = steady_tokens_per_second(eole_timing)
        source, target = (counts[f"{language}_tokens"] + counts["pairs"] for language in source_and_target(args.lang))
        most = ceiling / flops_per_target_token(shape, source / target)
        ratio = ours["tokens_per_second"] / eole_speed
        print(f"\n{name}: Hanying is {ratio:.2f}x Eole ({eole_batch:.0f} tokens an update)")
        for system, speed, timing in (
            ("Hanying", ours["tokens_per_second"], our_timing),
            ("Eole", eole_speed, eole_timing),
        ):
            print(
                f"  {system:8} {speed:6.0f} target tokens/s, {speed / most:.0%} of the ceiling, {timing.peak_gb:.2f} GB"
            )


def quality(args: argparse.Namespace) -> None:
    source, target = source_and_target(args.lang)
    timing, model = train_eole("reference", EoleRecipe(), joint_pieces(args.data, 8000), args.data, args.lang)
    translations = translate_with_eole(model, args.data / f"test.{source}")
    eole = score(translations, [read_lines(args.data / f"test.{target}")], target)
    print(
        f"Eole: test BLEU {eole['bleu']:.1f}, chrF {eole['chrf']:.1f} in {timing.seconds:.0f} s ({eole['signature']})"
    )
    for label, recipe, share in (
        ("defaults", [], 1 / 3),
        ("fast", ["fast"], 1 / 6),
        ("defaults", [], 1),
        ("fast", ["fast"], 1),
    ):
        for seed in range(1, 1 + (args.seeds if share < 1 else 1)):
            settings = ["--set", f"train.max_minutes={share * timing.seconds / 60}", "--set", f"seed={seed}"]
            with TemporaryDirectory(dir=WORK) as store:
                ours = run_hanying(store, args.data, *recipe, "--lang", args.lang, *settings)[1]["scores"]["test"]
            print(
                f"{label}, {share:.0%} of that time, seed {seed}: BLEU {ours['bleu']:.1f}, chrF {ours['chrf']:.1f}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["throughput", "quality"])
    parser.add_argument(
        "--data",
        type=lambda path: Path(path).resolve(),
        default=DATA / "tatoeba" / "split",
        help="a folder of {train,valid,test}.{zh,en}",
    )
    parser.add_argument("--lang", choices=["zh2en", "en2zh"], default="zh2en")
    parser.add_argument("--shapes", nargs="+", choices=["small", "base"], default=["small", "base"])
    parser.add_argument("--seeds", type=int, default=1, help="for the short runs")
    args = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    {"throughput": throughput, "quality": quality}[args.what](args)


if __name__ == "__main__":
    main()
