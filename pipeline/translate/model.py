"""A loaded model: its tokenizers and its engine. It turns one sentence into another, and knows nothing else of text."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hanying.model.search import Hypothesis, Search
from hanying.model.shape import EOS
from hanying.pipeline.errors import HanyingError, needs_libraries
from hanying.pipeline.text.languages import source_and_target
from hanying.pipeline.translate.bundle import check_model, read_bundle
from hanying.pipeline.translate.engines.engine import load_engine


class Output(NamedTuple):
    text: str
    ids: list[int]
    score: float


class Model:
    def __init__(self, folder: Path, bf16: bool = False, device: str | None = None) -> None:
        self.folder, self.bundle = folder, read_bundle(folder)
        check_model(folder)
        self.source, self.target = source_and_target(self.bundle.lang)
        self.room = self.bundle.shape.max_length - 1  # EOS takes a position
        self.engine = load_engine(folder, bf16, device)
        with needs_libraries(f"Translating with {folder}"):
            self.source_tokenizer, self.target_tokenizer = self.bundle.tokenizers(folder)

    def encode(self, texts: list[str]) -> list[list[int]]:
        return self.source_tokenizer.encode(texts) if texts else []

    def write(self, sources: list[list[int]], search: Search) -> list[list[Output]]:
        """Each source's translations, best first. Equal sources are searched once."""
        distinct = {tuple(ids): ids[: self.room] for ids in sources}
        found = self._search([*distinct.values()], search)
        outputs = {
            key: self._as_text(hypotheses) or self._insist_on_text(ids, search)
            for (key, ids), hypotheses in zip(distinct.items(), found, strict=True)
        }
        return [outputs[tuple(ids)] for ids in sources]

    def _search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        found = self.engine.search(sources, search) if sources else []
        if not all(found):
            raise HanyingError(f"The model in {self.folder} gives no probabilities: its weights are damaged.")
        return found

    def _as_text(self, hypotheses: list[Hypothesis]) -> list[Output]:
        texts = self.target_tokenizer.decode([hypothesis.ids for hypothesis in hypotheses])
        return [Output(text, *found) for text, found in zip(texts, hypotheses, strict=True) if text]

    def _insist_on_text(self, source: list[int], search: Search) -> list[Output]:
        """The model wrote only spaces or broken characters, so search again without them."""
        (hypotheses,) = self._search([source], replace(search, banned=(*search.banned, *self._blank_ids)))
        return self._as_text(hypotheses) or [Output("", *hypotheses[0])]

    @cached_property
    def _blank_ids(self) -> list[int]:
        texts = self.target_tokenizer.decode([[index] for index in range(self.target_tokenizer.size)])
        return [index for index, text in enumerate(texts) if not text and index != EOS]
