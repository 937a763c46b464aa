"""Small pieces for testing training without a corpus."""

import json

import numpy as np
import torch

from hanying.model.initialisation import initialise
from hanying.model.shape import Shape
from hanying.model.transformer import Transformer
from hanying.pipeline.stages.encode.corpus import array_file
from hanying.pipeline.stages.train.batches import Pairs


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


def tiny_model():
    torch.manual_seed(0)
    model = Transformer(
        Shape(30, 30, encoder_layers=2, decoder_layers=2, width=16, heads=2, feed_forward=32, dropout=0)
    )
    initialise(model)
    return model


def metric(train_folder, name):
    """Step to value."""
    rows = map(json.loads, (train_folder / "metrics.jsonl").read_text().splitlines())
    return {row["step"]: row[name] for row in rows if name in row}
