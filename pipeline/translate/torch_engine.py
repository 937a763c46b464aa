"""Translation with the PyTorch model itself, on a GPU if there is one."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch

from hanying.model.decoding import BATCH_TOKENS, CachedDecoder
from hanying.model.search import Hypothesis, Search, search_batch
from hanying.pipeline.bundle import load_transformer
from hanying.pipeline.translate.engine import cpu_workers, plan_batches, run_batches
from hanying.pipeline.translate.streamlining import streamlined

WIDTH_WORTH_THREADS = 512


class TorchEngine:
    name = "PyTorch"

    def __init__(self, folder: Path, bf16: bool) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model = load_transformer(folder).to(self.device)
        self.workers = cpu_workers() if self.device == "cpu" else 1
        bf16 = bf16 and torch.cpu._is_avx512_bf16_supported()  # elsewhere it would only be slower
        self.streamlined = streamlined(self.model, torch.bfloat16 if bf16 else torch.float32)

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        shape = self.model.shape
        batches = plan_batches(sources, search.beam, BATCH_TOKENS[self.device], self.workers)
        threads = max(1, self.workers // len(batches)) if shape.width >= WIDTH_WORTH_THREADS else 1

        def search_one(batch: list[list[int]]) -> list[list[Hypothesis]]:
            with _using_threads(threads):
                return search_batch(partial(CachedDecoder, self.streamlined), batch, search, shape.max_length)

        with _using_threads(threads):  # here too, so that the caller's number is the last to be put back
            return run_batches(search_one, sources, batches, self.workers)


@contextmanager
def _using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
