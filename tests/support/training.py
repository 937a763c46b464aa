"""Small pieces for testing training without a corpus."""

import json

import numpy as np
import torch

from hanying.model.initialisation import initialise
from hanying.model.shape import Shape
from hanying.model.transformer import Transformer
from hanying.pipeline.config.train import TrainConfig
from hanying.pipeline.stages.encode.corpus import array_file
from hanying.pipeline.stages.train.batches import Pairs
from hanying.pipeline.stages.train.learner import Learner
from hanying.pipeline.stages.train.ranks import Ranks
from hanying.pipeline.stages.train.updates import Update


def make_pairs(folder, sources, targets):
    for language, sentences in (("zh", sources), ("en", targets)):
        np.save(array_file(folder, "train", language, "ids"), np.concatenate(sentences).astype(np.uint16))
        np.save(array_file(folder, "train", language, "offsets"), np.cumsum([0, *map(len, sentences)]))
    return Pairs.open(folder, "train", "zh2en")


def random_pairs(folder, count):
    random = np.random.default_rng(0)
    lengths = random.integers(1, 13, count)
    sides = ([random.integers(4, 30, n + random.integers(3)) for n in lengths] for _ in range(2))
    return make_pairs(folder, *sides)


def tiny_model(dropout=0):
    torch.manual_seed(0)
    model = Transformer(
        Shape(30, 30, encoder_layers=2, decoder_layers=2, width=16, heads=2, feed_forward=32, dropout=dropout)
    )
    initialise(model)
    return model


def tiny_learner(dropout=0, consistency=0, **settings):
    config = TrainConfig(device="cpu", precision="float32", **settings)
    return Learner(tiny_model(dropout), config, 0.1, consistency, Ranks(config))


def whole_update(pairs):
    return Update(pairs, len(pairs), pairs.target.tokens, seed=0)


def run_out_of_memory(model, above_tokens, only_whole_grids=False):
    """As a GPU would, halfway through the backward pass of a larger batch."""

    def fail(_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    def watch(_module, inputs, output):
        if len(output) > above_tokens and not (only_whole_grids and inputs[1].cells is not None):
            output.register_hook(fail)

    model.encoder[0].register_forward_hook(watch)


def metric(train_folder, name):
    """Step to value."""
    rows = map(json.loads, (train_folder / "metrics.jsonl").read_text().splitlines())
    return {row["step"]: row[name] for row in rows if name in row}
