"""Translation with an ONNX export, on ONNX Runtime. docs/export.md describes the two graphs."""

from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from hanying.model.search import Hypothesis, Search, search_batch, take_top
from hanying.model.shape import PAD, Shape
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.translate.bundle import ONNX_DECODER, ONNX_ENCODER
from hanying.pipeline.translate.engines.batches import cpu_workers, plan_batches, run_batches

BATCH_TOKENS = 2048


class OnnxEngine:
    name, device = "ONNX Runtime", "cpu"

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
    def __init__(self, engine: OnnxEngine, padded: np.ndarray) -> None:
        self.engine = engine
        memory = engine.encoder.run(None, {"source": padded})
        self.of_sentences = {"source": padded, **dict(zip(engine.memory_names, memory, strict=True))}
        self.past = [memory[0][:, :, :0]] * len(engine.past_names)

    def step(self, ids: np.ndarray) -> np.ndarray:
        """Each row's newest token [N] -> the log-probabilities of its next [N, V]"""
        inputs = {
            "ids": ids.reshape(len(self.of_sentences["source"]), -1),
            **self.of_sentences,
            **dict(zip(self.engine.past_names, self.past, strict=True)),
        }
        log_probabilities, *self.past = self.engine.decoder.run(None, inputs)
        return log_probabilities

    def likeliest(
        self, ids: np.ndarray, position: int, count: int, banned: list[int], scored: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        return take_top(self.step(ids)[ids != PAD], count, banned)

    def keep(self, rows: np.ndarray, sentences: np.ndarray | None) -> None:
        self.past = [x.take(rows, axis=0) for x in self.past]
        if sentences is not None:
            self.of_sentences = {name: x.take(sentences, axis=0) for name, x in self.of_sentences.items()}


def _session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # no two steps have the same shapes
    try:
        return onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower class
        raise HanyingError(f"{path} is missing or damaged: {error}") from error
