"""Training speed beside Eole, at equal shape, vocabulary, batch and dropout. Run nothing else meanwhile.

python benchmarks/throughput.py [--shapes small] [--lang en2zh] [--data mixed] [--released CHECKOUT] [--busy]
"""

import argparse
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import torch
from built_corpus import WORK, Timing
from eole_runs import NATIVE_BF16, EoleRecipe, steady_tokens_per_second, subword_models, train_eole
from splits import add_data_options, run_hanying

from hanying.pipeline.stages.train.costs import flops_per_token
from hanying.pipeline.store import Artifact
from hanying.pipeline.text.languages import source_and_target
from hanying.pipeline.translate.bundle import read_bundle

HERE = Path(__file__).resolve().parent
HELD_OUT_PAIRS = 10

type Measured = tuple[float, Timing]  # target tokens a second, and the whole command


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


def ours(args: argparse.Namespace, options: list[object], store: Path, checkout: Path | None = None) -> Measured:
    timing, result = run_hanying(str(store), args.data, *options, "--rerun", "train", checkout=checkout)
    return result["stages"]["train"]["tokens_per_second"], timing


def beside_a_busy_process(measure: Callable[[], Measured]) -> Measured:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
        try:
            return measure()
        finally:
            neighbour.kill()


def eole(args: argparse.Namespace, recipe: EoleRecipe, pieces: dict[str, bytes]) -> Measured:
    timing, _ = train_eole("throughput", recipe, pieces, args.data, args.lang)
    speed, batch = steady_tokens_per_second(timing)
    print(f"  Eole's updates hold {batch:.0f} tokens", file=sys.stderr)
    return speed, timing


def throughput(args: argparse.Namespace, name: str, folder: Path) -> None:
    """The systems take turns, so that a slow spell of the machine falls on them all."""
    options = [
        HERE / f"{name}.yaml",
        "--lang",
        args.lang,
        "--set",
        f"train.max_steps={args.updates}",
        "--until",
        "train",
    ]
    _, result = run_hanying(str(folder / "ours"), args.data, *options, "--set", "train.max_steps=1")
    train, encode = (Artifact(Path(result["stages"][stage]["path"])) for stage in ("train", "encode"))
    bundle, counts = read_bundle(train.path / "model"), encode.manifest.figures
    recipe = EoleRecipe.like(
        bundle.shape, padded_batch=args.eole_batch, steps=args.updates, validations=0, report_every=4
    )
    systems = {"Hanying": partial(ours, args, options, folder / "ours")}
    if args.released:
        systems["released"] = partial(ours, args, options, folder / "released", args.released.resolve())
    if args.busy:
        systems["beside a busy process"] = partial(beside_a_busy_process, systems["Hanying"])
    systems["Eole"] = partial(eole, args, recipe, subword_models(train.path / "model"))
    rounds = [{system: measure() for system, measure in systems.items()} for _ in range(args.rounds)]

    source, target = (counts[f"{language}_tokens"] + counts["pairs"] for language in source_and_target(args.lang))
    ceiling, shortlisted = matrix_multiply_ceiling(), replace(bundle.shape, target_vocab=len(bundle.shortlist))
    print(f"\n{name}: the ceiling is {ceiling / 1e9:.0f} GFLOP/s in {'bf16' if NATIVE_BF16 else 'float32'}")
    for system in systems:
        speed, shape = median(each[system][0] for each in rounds), bundle.shape if system == "Eole" else shortlisted
        ratios = sorted(each["Hanying"][0] / each[system][0] for each in rounds)
        print(
            f"  {system}: {speed:.0f} target tokens/s, {speed * flops_per_token(shape, source / target) / ceiling:.0%} "
            f"of the ceiling, scoring {shape.target_vocab} pieces, {rounds[-1][system][1].peak_gb:.2f} GB; "
            f"Hanying is {median(ratios):.2f}x ({ratios[0]:.2f} to {ratios[-1]:.2f})",
            flush=True,
        )


def with_short_sets(data: Path, folder: Path) -> Path:
    """A model this young writes to its length limit, so a whole validation would take longer than the training."""
    shutil.copytree(data, folder, copy_function=shutil.copyfile)
    for file in (*folder.glob("valid.*"), *folder.glob("test.*")):
        file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:HELD_OUT_PAIRS]))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_data_options(parser)
    parser.add_argument("--shapes", nargs="+", choices=["narrow", "small", "base"], default=["small", "base"])
    parser.add_argument("--eole-batch", type=int, default=2350, help="with padding, for 2,000 real target tokens")
    parser.add_argument("--released", type=Path, help="also time the code in this checkout")
    parser.add_argument("--busy", action="store_true", help="also time Hanying beside a process that keeps a core busy")
    parser.add_argument("--updates", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=3, help="the median counts")
    args = parser.parse_args()
    with TemporaryDirectory(dir=WORK) as folder:
        args.data = with_short_sets(args.data, Path(folder, "data"))
        for name in args.shapes:
            throughput(args, name, Path(folder, name))


if __name__ == "__main__":
    main()
