"""Translation with the PyTorch model itself, on a GPU if there is one."""

from functools import partial
from pathlib import Path

import torch

from hanying.model.decoding import BATCH_TOKENS, CachedDecoder
from hanying.model.search import Hypothesis, Search, search_all
from hanying.pipeline.bundle import load_transformer


class TorchEngine:
    name = "PyTorch"

    def __init__(self, folder: Path) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.model = load_transformer(folder).to(self.device)

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        start = partial(CachedDecoder, self.model)
        return search_all(start, sources, search, self.model.shape.max_length, BATCH_TOKENS[self.device])
