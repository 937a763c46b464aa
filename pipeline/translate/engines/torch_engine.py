"""Translation with the PyTorch model itself, on a GPU if there is one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from hanying.model.decoding import BATCH_TOKENS, CachedDecoder
from hanying.model.search import Decoder, Hypothesis, Search, search_batch
from hanying.pipeline.system.hardware import has_fast
from hanying.pipeline.translate.bundle import load_transformer
from hanying.pipeline.translate.engines.batches import (
    WIDTH_WORTH_THREADS,
    cpu_workers,
    deal_batches,
    plan_batches,
    run_batches,
)
from hanying.pipeline.translate.engines.screening import Screen
from hanying.pipeline.translate.engines.streamlining import streamlined
from hanying.pipeline.translate.engines.table_decoder import TableDecoder, Tables

TABLE_TOKENS = 6144


class TorchEngine:
    name = "PyTorch"

    def __init__(self, folder: Path, bf16: bool) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model = load_transformer(folder).to(self.device)
        self.workers = cpu_workers() if self.device == "cpu" else 1
        bf16 = bf16 and has_fast("bf16")  # elsewhere it would only be slower
        self.streamlined = streamlined(self.model, torch.bfloat16 if bf16 else torch.float32)
        self.tables = Tables(self.model.shape)

    @cached_property
    def screen(self) -> Screen | None:
        return Screen(self.model.generator.linear.weight.data) if has_fast("int8") else None

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        shape, on_cpu = self.model.shape, self.device == "cpu"
        if on_cpu:
            batches = deal_batches(sources, search.beam, TABLE_TOKENS, self.workers)
        else:
            batches = plan_batches(sources, search.beam, BATCH_TOKENS[self.device], self.workers)
        threads = max(1, self.workers // len(batches)) if shape.width >= WIDTH_WORTH_THREADS else 1

        def search_one(batch: list[list[int]]) -> list[list[Hypothesis]]:
            decoder: Callable[[np.ndarray], Decoder] = partial(CachedDecoder, self.streamlined)
            if on_cpu and len(batch) > 1:  # one sentence has no padding, and little to reorder
                screen = self.screen if search.is_greedy else None
                decoder = partial(TableDecoder, self.streamlined, self.tables, screen)
            with _using_threads(threads):
                return search_batch(decoder, batch, search, shape.max_length)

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
