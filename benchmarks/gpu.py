"""Checks and times the GPU path on made-up sentences, beside a tuned torch.nn.Transformer.

It needs only the training dependencies, and takes the CPU if there is no GPU:

    python benchmarks/gpu.py [--compile] [--precision fp16]
    accelerate launch --multi_gpu benchmarks/gpu.py     # the checks and Hanying's speed on all GPUs
"""

import argparse
import copy
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hanying.model.decoding import CachedDecoder
from hanying.model.embedding import sinusoids
from hanying.model.initialisation import initialise
from hanying.model.shape import EOS, PAD, SOS, Shape
from hanying.model.transformer import Transformer
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.encode.corpus import array_file
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.learner import Learner, Objective
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.updates import updates

DECODED_LENGTH = 30


def made_up_pairs(folder: Path, count: int, vocab: int) -> Pairs:
    """Lengths like those of news text, and words of a Zipf distribution."""
    random = np.random.default_rng(0)
    typical = random.lognormal(3.1, 0.55, count)
    for language in ("zh", "en"):
        lengths = (typical * random.lognormal(0, 0.15, count)).clip(1, 200).astype(int)
        np.save(array_file(folder, "train", language, "offsets"), np.concatenate([[0], lengths.cumsum()]))
        np.save(array_file(folder, "train", language, "ids"), 4 + random.zipf(1.3, lengths.sum()) % (vocab - 4))
    return Pairs.open(folder, "train", "zh2en")


class Baseline(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.words = nn.Embedding(shape.target_vocab, shape.width)
        nn.init.normal_(self.words.weight, std=shape.width**-0.5)
        self.positions = nn.Buffer(sinusoids(shape.max_length, shape.width))
        sizes = (shape.width, shape.heads, shape.encoder_layers, shape.decoder_layers, shape.feed_forward)
        self.core = nn.Transformer(*sizes, shape.dropout, batch_first=True, norm_first=True, bias=False)

    def embed(self, ids: Tensor) -> Tensor:
        return self.words(ids) * self.words.embedding_dim**0.5 + self.positions[: ids.shape[1]]

    def encode(self, source: Tensor) -> Tensor:
        return self.core.encoder(self.embed(source), src_key_padding_mask=source == PAD)

    def decode(self, target: Tensor, encoded: Tensor, source: Tensor) -> Tensor:
        causal = self.core.generate_square_subsequent_mask(target.shape[1], target.device)
        return self.core.decoder(
            self.embed(target), encoded, causal, memory_key_padding_mask=source == PAD, tgt_is_causal=True
        )


def padded(sentences: list[list[int]]) -> Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor(ids) for ids in sentences], batch_first=True)


def per_second(work: Callable[[], int], repeats: int, device: torch.device) -> float:
    """`work` returns how much it did. Its first calls only warm up."""
    synchronise = torch.get_device_module(device).synchronize
    for _ in range(repeats // 3 + 1):
        work()
    synchronise()
    started = time.perf_counter()
    done = sum(work() for _ in range(repeats))
    synchronise()
    return done / (time.perf_counter() - started)


def check_against_cpu(model: Transformer, pairs: Pairs, ranks: Ranks) -> None:
    batch, results = pairs.batch(np.arange(16)), []
    for device, precision in (
        (torch.device("cpu"), torch.autocast("cpu", enabled=False)),
        (ranks.device, ranks.accelerator.autocast()),
    ):
        objective = Objective(copy.deepcopy(model).to(device).eval(), smoothing=0.1)
        with precision:
            loss = objective(batch.to(device))
        loss.backward()
        results.append((loss.item(), torch.cat([weight.grad.flatten().cpu() for weight in objective.parameters()])))
    (expected_loss, expected), (loss, gradient) = results
    error = float((gradient - expected).norm() / expected.norm())
    assert abs(loss / expected_loss - 1) < 0.01 and error < 0.1, (loss, expected_loss, error)
    ranks.accelerator.print(f"ok: loss and gradient match float32 on the CPU (gradient off by {error:.1%})")


def time_hanying(learner: Learner, pairs: Pairs, args: argparse.Namespace) -> float:
    ranks, losses = learner.ranks, []
    stream = updates(pairs, args.tokens * ranks.count, seed=1, seen=0, ranks=ranks)

    def update() -> int:
        coming = next(stream)
        losses.append(learner.learn(coming, len(losses) + 1, 3e-4)[0] / coming.tokens)
        return coming.tokens

    speed = per_second(update, args.updates, ranks.device)
    assert losses[-1] < losses[0], "the loss did not fall"
    ranks.accelerator.print("ok: the loss falls")
    if ranks.device.type == "cuda":
        torch.cuda.set_sync_debug_mode("error")
        update()
        torch.cuda.set_sync_debug_mode("default")
        ranks.accelerator.print("ok: an update never waits for the GPU")
    return speed


def time_baseline(baseline: Baseline, pairs: Pairs, ranks: Ranks, args: argparse.Namespace) -> float:
    """Its batches are sorted by length, to pad little, and wait ready on the device."""
    optimizer = torch.optim.Adam(baseline.parameters(), 3e-4, (0.9, 0.98), 1e-9, fused=True)
    everything = np.concatenate(list(islice(pairs.draws(args.tokens, 1, 0), args.updates)))
    by_length = everything[np.lexsort((pairs.source.lengths(everything), pairs.target.lengths(everything)))]
    totals = pairs.target.lengths(by_length).cumsum()
    batches = []
    for indices in np.split(by_length, totals.searchsorted(np.arange(1, args.updates) * totals[-1] / args.updates)):
        source = padded([[*pairs.source[index], EOS] for index in indices]).to(ranks.device)
        target = padded([[SOS, *pairs.target[index], EOS] for index in indices]).to(ranks.device)
        batches.append((source, target, int(pairs.target.lengths(indices).sum())))
    stream = iter(batches * 3)

    def update() -> int:
        source, target, tokens = next(stream)
        with ranks.accelerator.autocast():
            logits = baseline.decode(target[:, :-1], baseline.encode(source), source) @ baseline.words.weight.T
            loss = F.cross_entropy(logits.flatten(0, 1), target[:, 1:].flatten(), ignore_index=PAD, label_smoothing=0.1)
        loss.backward()
        nn.utils.clip_grad_norm_(baseline.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return tokens

    return per_second(update, args.updates, ranks.device)


@torch.inference_mode()
def time_decoding(model: Transformer, baseline: Baseline, source: Tensor, ranks: Ranks) -> list[float]:
    """Greedy, for a fixed number of steps. torch.nn.Transformer has no cache, so it rereads the whole target."""

    def ours() -> int:
        decoder, ids = CachedDecoder(model, source.numpy()), np.full(len(source), SOS)
        for position in range(DECODED_LENGTH):
            ids = decoder.likeliest(ids, position, 1, [PAD], scored=False)[0][:, 0]
        return len(source)

    def theirs() -> int:
        ids = source.to(ranks.device)
        encoded, target = baseline.encode(ids), torch.full_like(ids[:, :1], SOS)
        for _ in range(DECODED_LENGTH):
            logits = baseline.decode(target, encoded, ids)[:, -1] @ baseline.words.weight.T
            target = torch.cat([target, logits.argmax(dim=1, keepdim=True)], dim=1)
        return len(source)

    with ranks.accelerator.autocast():
        return [per_second(work, 3, ranks.device) for work in (ours, theirs)]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tokens", type=int, default=25_000, help="target tokens an update, for each rank")
    parser.add_argument("--updates", type=int, default=30)
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--tiny", action="store_true", help="a toy shape instead of the base one, to try the script")
    args = parser.parse_args(arguments)
    config = TrainConfig(precision=args.precision, compile=args.compile)
    ranks = Ranks(config)
    shape = (
        Shape(100, 100, 2, 2, 32, 2, 64, share_embeddings=True)
        if args.tiny
        else Shape(32_000, 32_000, share_embeddings=True)
    )
    ranks.accelerator.print(f"{ranks.count} x {ranks.device_name} in {ranks.precision}, torch {torch.__version__}")
    torch.manual_seed(0)
    model = Transformer(shape)
    initialise(model)
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        pairs = made_up_pairs(Path(folder), args.tokens * args.updates * ranks.count // 10, shape.target_vocab)
        check_against_cpu(model, pairs, ranks)
        learner = Learner(model, config, 0.01, 0, ranks)
        ours = time_hanying(learner, pairs, args)
        ranks.accelerator.print(f"training: {ours:,.0f} target tokens/s")
        if ranks.count == 1:
            baseline = Baseline(shape).to(ranks.device)
            theirs = time_baseline(baseline, pairs, ranks, args)
            print(f"training: {ours / theirs:.2f}x torch.nn.Transformer's {theirs:,.0f}")
            source = padded([[*pairs.source[index][:DECODED_LENGTH], EOS] for index in range(args.tokens // 50)])
            ours, theirs = time_decoding(learner.averaged, baseline.eval(), source, ranks)
            print(f"decoding: {ours:,.0f} sentences/s, {ours / theirs:.2f}x torch.nn.Transformer's {theirs:,.0f}")
    ranks.accelerator.end_training()


if __name__ == "__main__":
    main()
