"""Translation with a CTranslate2 export, which brings its own search."""

import math
import os
from functools import cached_property, partial
from itertools import repeat
from pathlib import Path
from typing import Any

import ctranslate2

from hanying.model.search import LENGTH_PENALTY, Hypothesis, Search, length_limit
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.translate.bundle import Bundle, read_pieces
from hanying.pipeline.translate.engines.batches import cpu_workers, plan_batches, run_batches

BATCH_TOKENS = 1024


class CTranslate2Engine:
    name, device, bulk = "CTranslate2", "cpu", 1

    def __init__(self, folder: Path, bundle: Bundle) -> None:
        self.folder, self.max_length, self.workers = folder, bundle.shape.max_length, cpu_workers()
        self.source_pieces, self.target_pieces = read_pieces(folder, bundle)
        self.target_ids = {piece: index for index, piece in enumerate(self.target_pieces)}
        self.side_by_side = self._load(inter_threads=self.workers, intra_threads=1)

    @cached_property
    def alone(self) -> Any:
        """For a batch that has every core to itself. int8 products are too short to gain from more than one."""
        if self.workers == 1 or self.side_by_side.compute_type != "float32":
            return self.side_by_side
        return self._load(inter_threads=1, intra_threads=self.workers)

    def _load(self, **threads: int) -> Any:
        try:
            return ctranslate2.Translator(os.fsencode(self.folder), **threads)
        except (RuntimeError, ValueError, MemoryError) as error:
            raise HanyingError(f"The CTranslate2 model in {self.folder} is damaged: {error}") from error

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        batches = plan_batches(sources, search.beam, BATCH_TOKENS, self.workers)
        translator = self.alone if len(batches) == 1 else self.side_by_side
        return run_batches(partial(self._search_batch, translator, search), sources, batches, self.workers)

    def _search_batch(self, translator: Any, search: Search, sources: list[list[int]]) -> list[list[Hypothesis]]:
        limits = [length_limit(len(ids), self.max_length) for ids in sources]
        results = translator.translate_batch(
            [[self.source_pieces[index] for index in ids] for ids in sources],
            beam_size=search.beam,
            num_hypotheses=search.n_best,
            return_scores=search.scored,
            length_penalty=LENGTH_PENALTY,
            max_input_length=0,
            min_decoding_length=1,
            max_decoding_length=max(limits),
            suppress_sequences=[[self.target_pieces[index]] for index in search.banned],
        )
        found = [self._hypotheses(result) for result in results]
        for index, limit in enumerate(limits):
            # A batch has only one length limit. A sentence that passed its own is cut there, or searched again alone.
            if any(len(hypothesis.ids) > limit for hypothesis in found[index]):
                cut = [Hypothesis(found[index][0].ids[:limit], math.nan)]
                found[index] = cut if search.is_greedy else self._search_batch(translator, search, [sources[index]])[0]
        return found

    def _hypotheses(self, result: Any) -> list[Hypothesis]:
        return [
            Hypothesis([self.target_ids[piece] for piece in pieces], score)
            for pieces, score in zip(result.hypotheses, result.scores or repeat(math.nan), strict=False)
        ]
