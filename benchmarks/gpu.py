"""Checks and times everything that runs on a GPU. Without one it takes the CPU, which only tries the script.

    python benchmarks/gpu.py [--corpus FOLDER [--released CHECKOUT]]
    accelerate launch --multi_gpu benchmarks/gpu.py     # the checks and Hanying's training speed on all GPUs

Training is timed on made-up sentences, beside a tuned torch.nn.Transformer. FOLDER has train, valid.tsv and test.tsv: a
model is trained on it with the defaults, scored, and timed as it translates, beside the code in CHECKOUT.
"""

import argparse
import copy
import json
import logging
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import torch
from torch_transformer import baseline_updates

from hanying.model.initialisation import initialise
from hanying.model.shape import Shape
from hanying.model.transformer import Transformer
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.encode.corpus import array_file
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.costs import flops_per_token
from hanying.pipeline.stages.train.learner import Learner
from hanying.pipeline.stages.train.objective import Objective
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.replay import SAMPLES, Plain, Replay, proven_replay
from hanying.pipeline.stages.train.sampler import Sampler
from hanying.pipeline.stages.train.updates import updates
from hanying.pipeline.store.pair_files import split_files

# Each with the target tokens in one rank's update.
SHAPES = {
    "base": (Shape(32_000, 32_000, share_embeddings=True), 25_000),
    "small": (Shape(8_000, 8_000, 3, 3, 256, 4, 1024, share_embeddings=True), 2_000),
    "small-8000": (Shape(8_000, 8_000, 3, 3, 256, 4, 1024, share_embeddings=True), 8_000),
    "toy": (Shape(100, 100, 1, 1, 32, 2, 64, share_embeddings=True), 300),
}


def made_up_pairs(folder: Path, count: int, vocab: int) -> Pairs:
    """Lengths like those of news text, and words of a Zipf distribution."""
    random = np.random.default_rng(0)
    typical = random.lognormal(3.1, 0.55, count)
    for language in ("zh", "en"):
        lengths = (typical * random.lognormal(0, 0.15, count)).clip(1, 200).astype(int)
        np.save(array_file(folder, "train", language, "offsets"), np.concatenate([[0], lengths.cumsum()]))
        np.save(array_file(folder, "train", language, "ids"), 4 + random.zipf(1.3, lengths.sum()) % (vocab - 4))
    return Pairs.open(folder, "train", "zh2en")


def per_second(work: Callable[[], int], repeats: int, device: torch.device) -> float:
    """`work` returns how much it did. A first round only warms up."""
    synchronise = torch.get_device_module(device).synchronize
    for _ in range(2):
        synchronise()
        started = time.perf_counter()
        done = sum(work() for _ in range(repeats))
    synchronise()
    return done / (time.perf_counter() - started)


def check_against_cpu(model: Transformer, pairs: Pairs, ranks: Ranks) -> None:
    results = []
    for device, precision in (
        ("cpu", torch.autocast("cpu", enabled=False)),
        (ranks.device, ranks.accelerator.autocast()),
    ):
        objective = Objective(copy.deepcopy(model).to(device).eval(), smoothing=0.1)
        with precision:
            loss = objective(pairs.take(np.arange(16)).batch(device))
        loss.backward()
        results.append((loss.item(), torch.cat([weight.grad.flatten().cpu() for weight in objective.parameters()])))
    (expected_loss, expected), (loss, gradient) = results
    error = float((gradient - expected).norm() / expected.norm())
    assert abs(loss / expected_loss - 1) < 0.01 and error < 0.1, (loss, expected_loss, error)
    ranks.accelerator.print(f"ok: loss and gradient match float32 on the CPU (gradient off by {error:.1%})")


def time_hanying(way: Plain, pairs: Pairs, tokens: int, repeats: int) -> float:
    """Drawing and packing each update is part of the time."""
    ranks, losses = way.learner.ranks, []
    stream = map(way.prepared, updates(Sampler(pairs), tokens * ranks.count, seed=1, seen=0, ranks=ranks))

    def update() -> int:
        coming = next(stream)
        losses.append(way.learn(coming, len(losses) + 1, 3e-4)[0] / coming.tokens)
        return coming.tokens

    with torch.compiler.set_stance("fail_on_recompile"):
        speed = per_second(update, repeats, ranks.device)
    first, last = np.sum(ranks.gather([float(losses[0]), float(losses[-1])]), axis=0)
    assert last < first, "the loss did not fall"
    assert len(set(ranks.gather(float(way.learner.all_weights.sum())))) == 1, "the ranks' weights differ"
    if ranks.device.type == "cuda":
        torch.cuda.set_sync_debug_mode("error")  # an update must never wait for the GPU
        update()
        torch.cuda.set_sync_debug_mode("default")
    return speed


def time_training(name: str, config: TrainConfig, ranks: Ranks, repeats: int, folder: Path) -> None:
    (shape, tokens), speeds = SHAPES[name], {}
    pairs = made_up_pairs(folder, tokens * max(repeats, 20) * ranks.count // 5, shape.target_vocab)
    torch.manual_seed(0)
    model = Transformer(shape)
    initialise(model)
    check_against_cpu(model, pairs, ranks)
    learner = Learner(copy.deepcopy(model), config, 0.01, 0, ranks)
    speeds["Hanying, plain"] = time_hanying(Plain(learner), pairs, tokens, repeats)
    if config.compile:
        learner = Learner(model, config, 0.01, 0, ranks)
        way = proven_replay(learner, list(islice(updates(Sampler(pairs), tokens * ranks.count, 1, 0, ranks), SAMPLES)))
        assert isinstance(way, Replay), "fixed shapes are not in use"
        speeds["Hanying"] = time_hanying(way, pairs, tokens, repeats)
    ours = speeds.get("Hanying", speeds["Hanying, plain"])
    for compiled in sorted({False, bool(config.compile)}) if ranks.count == 1 else ():
        update = baseline_updates(shape, pairs, ranks, tokens, repeats, compiled)
        speeds["nn.Transformer" + ", compiled" * compiled] = per_second(update, repeats, ranks.device)
    for system, speed in speeds.items():
        share = (
            f", {speed * flops_per_token(shape) / ranks.peak_flops / ranks.count:.0%} of the peak"
            if ranks.peak_flops
            else ""
        )
        ranks.accelerator.print(
            f"{name}: {system}: {speed:,.0f} target tokens/s{share}; Hanying is {ours / speed:.2f}x"
        )
    torch.compiler.reset()


def train_on_corpus(corpus: Path, minutes: float, store: Path) -> tuple[Path, list[str]]:
    """Returns the model, and sentences to translate."""
    data = ["--corpus", corpus / "train", "--valid", corpus / "valid.tsv", "--test", corpus / "test.tsv"]
    command = [sys.executable, "-m", "hanying", "run", *data, "--set", f"train.max_minutes={minutes}", "--no-prefect"]
    environment, started = os.environ | {"HANYING_ARTIFACTS": str(store)}, time.perf_counter()
    result = json.loads(
        subprocess.run([*command, "--json"], env=environment, check=True, stdout=subprocess.PIPE).stdout
    )
    print(f"{corpus.name}: {time.perf_counter() - started:.0f} s in all:", json.dumps(result["scores"]))
    clean, train = (Path(result["stages"][stage]["path"]) for stage in ("clean", "train"))
    sentences = pl.read_parquet(split_files(clean, "train"))["zh"]
    return train / "model", sentences.sample(min(20_000, len(sentences)), seed=0, shuffle=True).to_list()


def time_translating(model: Path, sentences: list[str], released: Path | None) -> None:
    """From text to text at beam 5, each version in a process of its own. The median of three rounds counts."""
    jobs = [{"system": "hanying", "model": str(model), "setting": {}, "beam": 5}]
    sizes = (len(sentences) // 20, len(sentences))
    jobs += [{"sentences": sentences[:size], "singles": 5} for size in sizes for _ in range(3)]
    found = {}
    for name, path in {"Hanying": os.environ.get("PYTHONPATH", ""), "released": released}.items():
        if path is not None:
            command = [sys.executable, "-P", Path(__file__).with_name("decoding_worker.py")]
            environment = os.environ | {"PYTHONPATH": f"{path}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"}
            asked = "".join(json.dumps(job) + "\n" for job in jobs)
            answers = subprocess.run(
                command, input=asked, env=environment, check=True, stdout=subprocess.PIPE, text=True
            )
            found[name] = [json.loads(line) for line in answers.stdout.splitlines()[1:]]
    for start, size in zip((0, 3), sizes, strict=True):
        speeds = {
            name: statistics.median(one["per_second"] for one in rounds[start : start + 3])
            for name, rounds in found.items()
        }
        for name, speed in speeds.items():
            same = statistics.mean(map(str.__eq__, *(found[one][start]["translations"] for one in (name, "Hanying"))))
            alone = statistics.median(one["latency_ms"] for one in found[name])
            print(
                f"beam 5, {size:,} sentences: {name}: {speed:,.0f} a second, {alone:.0f} ms for one; "
                f"Hanying is {speeds['Hanying'] / speed:.2f}x, and writes the same for {same:.1%}"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shapes", nargs="*", choices=SHAPES, default=["base", "small", "small-8000"])
    parser.add_argument("--updates", type=int, default=60)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--no-compile", action="store_true")
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--released", type=Path)
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hanying").setLevel(logging.INFO)
    config = TrainConfig(precision=args.precision, compile=not args.no_compile)
    ranks = Ranks(config)
    peak = f", {ranks.peak_flops / 1e12:.0f} TFLOP/s each" if ranks.peak_flops else ""
    ranks.accelerator.print(
        f"{ranks.count} x {ranks.device_name} in {ranks.precision}{peak}, torch {torch.__version__}"
    )
    for name in args.shapes:
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            time_training(name, config, ranks, args.updates, Path(folder))
    ranks.accelerator.end_training()
    if args.corpus and ranks.count == 1:
        with TemporaryDirectory() as store:
            time_translating(*train_on_corpus(args.corpus.resolve(), args.minutes, Path(store)), args.released)


if __name__ == "__main__":
    main()
