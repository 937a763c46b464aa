"""Translation with a CTranslate2 export, which brings its own search."""

import math
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import ctranslate2

from hanying.model.search import LENGTH_PENALTY, Hypothesis, Search, length_limit
from hanying.pipeline.bundle import Bundle
from hanying.pipeline.errors import HanyingError
from hanying.pipeline.translate.engine import cpu_workers, plan_batches, read_pieces, run_batches

BATCH_TOKENS = 2048


class CTranslate2Engine:
    name = "CTranslate2"

    def __init__(self, folder: Path, bundle: Bundle) -> None:
        self.max_length, self.workers = bundle.shape.max_length, cpu_workers()
        self.source_pieces, self.target_pieces = read_pieces(folder, bundle)
        self.target_ids = {piece: index for index, piece in enumerate(self.target_pieces)}
        try:
            self.translator = ctranslate2.Translator(str(folder), inter_threads=self.workers, intra_threads=1)
        except (RuntimeError, ValueError, MemoryError) as error:
            raise HanyingError(f"The CTranslate2 model in {folder} is damaged: {error}") from error

    def search(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        batches = plan_batches(sources, search.beam, BATCH_TOKENS, self.workers)
        return run_batches(partial(self._search_batch, search=search), sources, batches, self.workers)

    def _search_batch(self, sources: list[list[int]], search: Search) -> list[list[Hypothesis]]:
        limits = [length_limit(len(ids), self.max_length) for ids in sources]
        results = self.translator.translate_batch(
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
                found[index] = cut if search.is_greedy else self._search_batch([sources[index]], search)[0]
        return found

    def _hypotheses(self, result: Any) -> list[Hypothesis]:
        return [
            Hypothesis([self.target_ids[piece] for piece in pieces], score)
            for pieces, score in zip(result.hypotheses, result.scores or repeat(math.nan), strict=False)
        ]
