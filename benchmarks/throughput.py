"""Training speed beside Eole, at equal shape, vocabulary, batch and dropout. Run nothing else meanwhile.

python benchmarks/throughput.py [--shapes small] [--lang en2zh] [--data mixed] [--released CHECKOUT] [--busy]
"""

import argparse
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from built_corpus import WORK
from eole_runs import NATIVE_BF16, EoleRecipe, steady_tokens_per_second, subword_models, train_eole
from splits import add_data_options, run_hanying

from hanying.pipeline.stages.train.costs import flops_per_token
from hanying.pipeline.store import Artifact
from hanying.pipeline.text.languages import source_and_target
from hanying.pipeline.translate.bundle import read_bundle

HERE = Path(__file__).resolve().parent


def matrix_multiply_ceiling() -> float:
    """The best FLOP/s over a few seconds of the base model's largest product, by torch or by numpy."""
    x, weight = (
        torch.randn(shape, dtype=torch.bfloat16 if NATIVE_BF16 else torch.float32)
        for shape in ((2000, 512), (2048, 512))
    )
    products, best = [partial(torch.mm, x, weight.T, out=x @ weight.T)], float("inf")
    if not NATIVE_BF16:
        products.append(partial(np.matmul, x.numpy(), weight.numpy().T, out=(x @ weight.T).numpy()))
    for product in (one for one in products for _ in range(20)):
        started = time.perf_counter()
        for _ in range(5):
            product()
        best = min(best, (time.perf_counter() - started) / 5)
    return 2 * 2000 * 512 * 2048 / best


def speed_of(args: argparse.Namespace, options: list[object], checkout: Path | None = None) -> float:
    with TemporaryDirectory(dir=WORK) as store:
        _, result = run_hanying(store, args.data, *options, "train", checkout=checkout)
    return result["stages"]["train"]["tokens_per_second"]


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
            bundle = read_bundle(train.path / "model")
            pieces = subword_models(train.path / "model")
        if args.released:
            speed = speed_of(args, options, args.released.resolve())
            ratio = ours["tokens_per_second"] / speed
            print(f"\n{name}: Hanying is {ratio:.2f}x the released code's {speed:.0f} tokens/s")
        if args.busy:
            with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
                try:
                    speed = speed_of(args, options)
                finally:
                    neighbour.kill()
            print(
                f"\n{name}: beside a busy process, Hanying keeps {speed / ours['tokens_per_second']:.0%} of its speed"
            )
        recipe = EoleRecipe.like(
            bundle.shape, padded_batch=args.eole_batch, steps=ours["steps"], validations=0, report_every=4
        )
        eole_timing, _ = train_eole(name, recipe, pieces, args.data, args.lang)
        eole_speed, eole_batch = steady_tokens_per_second(eole_timing)
        source, target = (counts[f"{language}_tokens"] + counts["pairs"] for language in source_and_target(args.lang))
        shortlisted = replace(bundle.shape, target_vocab=len(bundle.shortlist))
        ratio = ours["tokens_per_second"] / eole_speed
        print(f"\n{name}: Hanying is {ratio:.2f}x Eole ({eole_batch:.0f} tokens an update)")
        for system, speed, timing, shape in (
            ("Hanying", ours["tokens_per_second"], our_timing, shortlisted),
            ("Eole", eole_speed, eole_timing, bundle.shape),
        ):
            share = speed * flops_per_token(shape, source / target) / ceiling
            work = f"{share:.0%} of the ceiling, scoring {shape.target_vocab} pieces"
            print(f"  {system:8} {speed:6.0f} target tokens/s ({work}), {timing.peak_gb:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_data_options(parser)
    parser.add_argument("--shapes", nargs="+", choices=["narrow", "small", "base"], default=["small", "base"])
    parser.add_argument("--eole-batch", type=int, default=2350, help="with padding, for 2,000 real target tokens")
    parser.add_argument("--released", type=Path, help="also time the code in this checkout")
    parser.add_argument("--busy", action="store_true", help="also time Hanying beside a process that keeps a core busy")
    throughput(parser.parse_args())


if __name__ == "__main__":
    main()
