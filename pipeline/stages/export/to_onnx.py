"""Traces the Transformer into two ONNX graphs: the encoder, and one cached step of the decoder."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.export import Dim

from hanying.model.attention import Memory
from hanying.model.cache import KeyValueCache
from hanying.model.shape import PAD, UNK
from hanying.model.tokens import Tokens
from hanying.model.transformer import Transformer
from hanying.pipeline.translate.bundle import ONNX_DECODER, ONNX_ENCODER

OPSET = 18


class Encoder(nn.Module):
    def __init__(self, model: Transformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, source: Tensor) -> list[Tensor]:
        tokens = Tokens.padded(source)
        return [x for memory in self.model.remember(self.model.encode(tokens), tokens) for x in memory]


class GrowingCache(KeyValueCache):
    """A graph cannot write into its inputs, so this one gives longer copies."""

    def __init__(self, key: Tensor, value: Tensor) -> None:
        self.key, self.value = key, value

    def extend(self, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        self.key, self.value = torch.cat([self.key, key], dim=2), torch.cat([self.value, value], dim=2)
        return self.key, self.value


class DecoderStep(nn.Module):
    def __init__(self, model: Transformer) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: Tensor, source: Tensor, memory: list[Tensor], past: list[Tensor]) -> list[Tensor]:
        memories = [Memory(key, value) for key, value in zip(memory[::2], memory[1::2], strict=True)]
        caches = [GrowingCache(key, value) for key, value in zip(past[::2], past[1::2], strict=True)]
        rows, mask = ids.reshape(-1, 1), (source != PAD)[:, None, None, :]
        newest = Tokens(rows[:, 0], torch.zeros_like(rows[:, 0]) + past[0].shape[2], torch.ones_like(rows), None)
        x = self.model.decode_step(newest, None, memories, mask, [*caches])
        return [self.model.generator(x), *(x for cache in caches for x in (cache.key, cache.value))]


def write_onnx(model: Transformer, out: Path) -> None:
    shape = model.shape
    names = {
        kind: [f"{kind}.{layer}.{part}" for layer in range(shape.decoder_layers) for part in ("key", "value")]
        for kind in ("memory", "past", "present")
    }
    # The example's sizes differ from each other and from 1, so that none is taken for a constant.
    sentences, beam, length, past_length = 2, 3, 7, 5
    source, ids = torch.full((sentences, length), UNK), torch.full((sentences, beam), UNK)
    memory = [torch.zeros(sentences, shape.heads, length, shape.width // shape.heads) for _ in names["memory"]]
    past = [torch.zeros(sentences * beam, shape.heads, past_length, shape.width // shape.heads) for _ in names["past"]]

    grid, heads = {0: Dim.DYNAMIC, 1: Dim.DYNAMIC}, [{0: Dim.DYNAMIC, 2: Dim.DYNAMIC}] * len(memory)
    _trace(Encoder(model), (source,), (grid,), ["source"], names["memory"], out / ONNX_ENCODER)
    _trace(
        DecoderStep(model),
        (ids, source, memory, past),
        (grid, grid, heads, heads),
        ["ids", "source", *names["memory"], *names["past"]],
        ["log_probabilities", *names["present"]],
        out / ONNX_DECODER,
    )


def _trace(
    module: nn.Module, example: tuple, dynamic: tuple, inputs: list[str], outputs: list[str], path: Path
) -> None:
    with _quiet():
        program = torch.onnx.export(
            module.eval(),
            example,
            dynamic_shapes=dynamic,
            input_names=inputs,
            output_names=outputs,
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.save(path)


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns of things that do not concern this model, such as torchvision's absence."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)
