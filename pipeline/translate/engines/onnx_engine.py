"""Translation with an ONNX export, on ONNX Runtime. docs/export.md describes the two graphs."""

from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import onnxruntime

from hanying.model.search import Hypothesis, Search, search_batch, take_top
from hanying.model.shape import Shape
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.translate.bundle import ONNX_DECODER, ONNX_ENCODER
from hanying.pipeline.translate.engines.batches import cpu_workers, plan_batches, run_batches

BATCH_TOKENS = 2048


class OnnxEngine:
    name, device, bulk = "ONNX Runtime", "cpu", 1

    def __init__(self, folder: Path, shape: Shape) -> None:
        self.shape, self.workers = shape, cpu_workers()
        self.encoder, self.decoder = _session(folder / ONNX_ENCODER), _session(folder / ONNX_DECODER)
        self.memory_names = [output.name for output in self.encoder.get_outputs()]
        self.past_names = [given.name for given in self.decoder.get_inputs() if given.name.startswith("past")]

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        search_one = partial(search_batch, partial(OnnxDecoder, self), search=search, max_length=self.shape.max_length)
        batches = plan_batches(sources, search.beam, BATCH_TOKENS, self.workers)
        return run_batches(search_one, sources, batches, self.workers)


class OnnxDecoder:
    library: ModuleType = np
    device, look_every, idle_share = "cpu", 1, 0.0

    def __init__(self, engine: OnnxEngine, padded: np.ndarray) -> None:
        self.engine = engine
        memory = engine.encoder.run(None, {"source": padded})
        self.of_sentences = {"source": padded, **dict(zip(engine.memory_names, memory, strict=True))}
        self.past = [memory[0][:, :, :0]] * len(engine.past_names)
        self.rows = np.arange(len(padded))[:, None]  # where in self.past each hypothesis is

    def step(self, ids: np.ndarray) -> np.ndarray:
        """The newest tokens [B, K] -> the log-probabilities of the next [B * K, V]"""
        rows, self.rows = self.rows.ravel(), np.arange(ids.size).reshape(len(self.rows), -1)
        if not np.array_equal(rows, np.arange(len(self.past[0]))):
            self.past = [x.take(rows, axis=0) for x in self.past]
        inputs = {
            "ids": ids.reshape(len(self.of_sentences["source"]), -1),
            **self.of_sentences,
            **dict(zip(self.engine.past_names, self.past, strict=True)),
        }
        log_probabilities, *self.past = self.engine.decoder.run(None, inputs)
        return log_probabilities

    def likeliest(
        self, ids: np.ndarray, count: int, banned: tuple[int, ...], scored: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        columns, top = take_top(self.step(ids), count, banned)
        return columns.reshape(*ids.shape, count), top.reshape(*ids.shape, count)

    def follow(self, parents: np.ndarray) -> None:
        self.rows = np.take_along_axis(self.rows, parents, axis=1)

    def keep(self, sentences: np.ndarray) -> None:
        self.rows = self.rows[sentences]
        self.of_sentences = {name: x.take(sentences, axis=0) for name, x in self.of_sentences.items()}


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # no two steps have the same shapes
    try:
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower class
        raise HanyingError(f"{path} is missing or damaged: {error}") from error
